"""Pick a subcommand, run it, and turn a refusal into one line."""

import argparse
import io
import logging
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from rtsnn.cli.signals import unwind_on_signal
from rtsnn.errors import RtsnnError
from rtsnn.printing import printable, say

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
    "monitor": "learn what is normal, and print an alarm when a signal stops being so",
    "serve": "run a daemon in the foreground",
    "status": "show a daemon's streams, load and latency",
    "watch": "show a running stream live: input, output, gates, events and alarms",
    "keygen": "make a CURVE key pair",
    "install-units": "install the systemd units and their configuration",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"{self.prog}: {message}; see '{self.prog} --help'")
        self.exit(2)


def parse(words: Sequence[str]) -> tuple[ModuleType, argparse.Namespace]:
    name = words[0]
    if name not in COMMANDS:
        _parse_without_command(words)
    command = import_module(f"rtsnn.cli.{name.replace('-', '_')}")
    parser = _Parser(prog=f"rtsnn {name}", description=COMMANDS[name])
    command.add_arguments(parser)
    return command, parser.parse_args(words[1:])


def _parse_without_command(words: Sequence[str]) -> NoReturn:
    parser = _Parser(prog="rtsnn", description="A real-time spiking denoiser, classifier and monitor.")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if not parser.parse_args(words).version:
        parser.error("name a command first")
    from importlib.metadata import version

    print(f"rtsnn {version('rtsnn')}")
    parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    command, args = parse(words)
    if not getattr(args, "quiet", False):
        compiling = logging.getLogger("rtsnn.compiler.kernel")
        compiling.handlers, compiling.propagate = [logging.StreamHandler()], False
        compiling.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the locale
    warnings.formatwarning = lambda message, *_, **__: f"rtsnn {words[0]}: {printable(message)}\n"
    unwind_on_signal()
    try:
        command.run(args)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        sys.stdout = None  # or the interpreter fails again flushing it at exit
        return 128 + signal.SIGPIPE
    except (RtsnnError, OSError) as error:
        say("; ".join([f"rtsnn {words[0]}: {error}", *getattr(error, "__notes__", ())]))
        return 1
    return 0
