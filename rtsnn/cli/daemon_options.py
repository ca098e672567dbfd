"""Flags that say where a daemon is, and how long to wait for it."""

import argparse


def add_timeout_argument(group: argparse._ActionsContainer, default_s: float | None = None) -> None:
    group.add_argument(
        "--timeout-s", type=float, default=default_s, metavar="SECONDS", help="how long to wait for the daemon"
    )


def add_connect_argument(group: argparse._ActionsContainer, summary: str) -> None:
    """With no endpoint after it, `--connect` is the empty string."""
    group.add_argument("--connect", nargs="?", const="", type=_endpoint, metavar="ENDPOINT", help=summary)


def _endpoint(text: str) -> str:
    if text and "://" not in text:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not ipc://PATH or tcp://HOST:PORT (for the usual daemon, put --connect last)"
        )
    return text
