"""Pick a subcommand, run it, and turn a refusal into one line."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from rtsnn.errors import RtsnnError

# Each has a module of its name with `add_arguments(parser)` and `run(args)`; only the chosen one is imported.
COMMANDS = {
    "demo": "stream generated signals through the daemons and save a picture",
    "denoise": "clean sound files, tables, arrays or a pipe",
    "live": "clean the microphone into the speaker or a file",
    "train": "learn a classifier from labelled examples",
    "evaluate": "score a model on labelled examples",
    "classify": "label files with a model or a daemon",
    "teach": "add examples to a model or a running daemon",
    "listen": "print the events in a file, a pipe, the microphone or a stream",
    "serve": "run a daemon in the foreground",
    "status": "show a daemon's streams, load and latency",
    "watch": "show a running stream live: input, output, gates and events",
    "keygen": "make a CURVE key pair",
    "install-units": "install the systemd units and their configuration",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see '{self.prog} --help'\n")


def parse(words: Sequence[str]) -> tuple[ModuleType, argparse.Namespace]:
    parser = _Parser(prog="rtsnn", description="A real-time spiking denoiser and classifier.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if name == words[0]:
            command = import_module(f"rtsnn.cli.{name.replace('-', '_')}")
            command.add_arguments(subparser)
    args = parser.parse_args(words)
    return command, args


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    command, args = parse(words)
    if not getattr(args, "quiet", False):
        compiling = logging.getLogger("rtsnn.jit")
        compiling.handlers, compiling.propagate = [logging.StreamHandler()], False
        compiling.setLevel(logging.INFO)
    # Unwind on SIGTERM as on Ctrl-C, so that no partial output is left.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        command.run(args)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        sys.stdout = None  # or the interpreter fails again flushing it at exit
        return 128 + signal.SIGPIPE
    except (RtsnnError, OSError) as error:
        print(f"rtsnn {words[0]}: {error}", file=sys.stderr)
        return 1
    return 0
