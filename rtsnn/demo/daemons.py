"""Daemons that last as long as the demo."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rtsnn.errors import RtsnnError


@contextmanager
def starting(service: str, folder: Path, *flags: str) -> Iterator[subprocess.Popen[str]]:
    """Run `rtsnn serve` on a socket in `folder`, and stop it afterwards."""
    command = [sys.executable, "-m", "rtsnn", "serve", service, "--bind", endpoint(service, folder), *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            yield daemon
        finally:
            daemon.terminate()
            daemon.communicate()


def endpoint(service: str, folder: Path) -> str:
    return f"ipc://{folder}/{service}.sock"


def await_ready(daemon: subprocess.Popen[str]) -> None:
    line = ""
    for line in daemon.stderr or ():
        if "ready: " in line:
            return
    raise RtsnnError(f"a daemon stopped as it started: {line.strip()}")
