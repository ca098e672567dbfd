"""`rtsnn install-units`."""

import subprocess
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rtsnn.server.units import install_system, install_user

SYSTEMD_RUNNING = Path("/run/systemd/system")


def add_arguments(parser: ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--user", action="store_true", help="install for this user alone; needs no root")
    where.add_argument("--root", type=Path, metavar="DIR", help="install system units under DIR, as for an image")


def run(args: Namespace) -> None:
    layout = install_user() if args.user else install_system((args.root or Path("/")).resolve())
    systemctl = ["systemctl", "--user"] if args.user else ["systemctl"]
    if not args.root and SYSTEMD_RUNNING.is_dir():
        subprocess.run([*systemctl, "daemon-reload"])  # it prints its own complaint, and the files are in place
    print(f"units          {layout.units}")
    print(f"configuration  {layout.config} (existing files are never replaced)")
    print(f"model          {layout.models}")
    print(f"Start the daemons:  {' '.join(systemctl)} enable --now rtsnn-denoiser rtsnn-classifier")
    if args.user:
        print("Keep them running after you log out:  loginctl enable-linger")
    else:
        print("Let a user in, from their next login:  usermod -aG rtsnn NAME")
