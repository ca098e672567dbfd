"""`rtsnn keygen`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rtsnn.protocol.keys import create_pair, load_public


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", type=Path, metavar="NAME", help="writes NAME.key (public) and NAME.key_secret")


def run(args: Namespace) -> None:
    public, secret = create_pair(args.name)
    print(f"wrote {public}, which you hand out, and {secret}, which stays here; the public key is", file=sys.stderr)
    print(load_public(public).decode())
