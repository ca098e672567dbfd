"""Files that appear whole or not at all."""

import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rtsnn.errors import InputError


@contextmanager
def replacing(
    path: str | os.PathLike[str], sources: Iterable[str | os.PathLike[str]] = (), mode: int = 0o666
) -> Iterator[Path]:
    """Yield a scratch path with the same suffix; it durably replaces `path` only if the block succeeds.

    It gets the owner and mode of any file that it replaces, or else `mode` less the umask. Either way it is shut to
    whoever cannot read all of `sources`, and all that is in those that are folders.
    """
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {target.parent} does not exist")
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    scratch = target.with_name(f".partial-{secrets.token_hex(6)}{target.suffix}")
    try:
        _create(scratch, target, [Path("/dev/stdin" if source == "-" else source) for source in sources], mode)
        yield scratch
        _sync(scratch)
        scratch.replace(target)
        _sync(target.parent)
    finally:
        scratch.unlink(missing_ok=True)


def _create(scratch: Path, target: Path, sources: list[Path], mode: int) -> None:
    """Its mode is never too wide, since whoever opens a file keeps it open through a later change."""
    paths = (path for source in sources for path in (source, *source.rglob("*")))
    read = [path.stat() for path in paths if path.is_file() or path.is_dir()]
    if not target.exists():
        folder = target.parent.stat()
        group = folder.st_gid if folder.st_mode & stat.S_ISGID else os.getegid()
        scratch.touch(_narrowed(mode, group, read), exist_ok=False)
        return
    old = target.stat()
    scratch.touch(0o600, exist_ok=False)
    with suppress(OSError):  # only root may give a file away, and some file systems have no owners
        os.chown(scratch, -1, old.st_gid)
        os.chown(scratch, old.st_uid, -1)
    scratch.chmod(_narrowed(stat.S_IMODE(old.st_mode), scratch.stat().st_gid, read))


def _narrowed(mode: int, group: int, sources: list[os.stat_result]) -> int:
    for source in sources:
        if not source.st_mode & stat.S_IROTH:
            is_shared = source.st_mode & stat.S_IRGRP and source.st_gid == group
            mode &= ~(stat.S_IRWXO if is_shared else stat.S_IRWXO | stat.S_IRWXG)
    return mode


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
