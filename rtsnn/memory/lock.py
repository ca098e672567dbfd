"""One writer at a time for a model file."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rtsnn.errors import InputError


@contextmanager
def sole_teacher(path: Path) -> Iterator[None]:
    """Keep other writers off a model file. The lock is beside it, since saving replaces the file itself."""
    path = path.resolve()
    lock = path.with_name(f".{path.name}.lock")
    while True:
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"cannot keep lessons in {path}: its folder is missing or read-only; choose another")
        with suppress(FileNotFoundError), os.fdopen(_open(lock)) as held:
            try:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"another daemon or command is teaching {path}, and its lessons would be lost; "
                    "teach through it, stop it first, use another file, or serve this one as read_only"
                ) from None
            if os.path.samestat(os.fstat(held.fileno()), lock.stat()):  # or its last holder has just removed it
                descriptor = os.dup(held.fileno())
                break
    try:
        yield
    finally:
        with suppress(OSError):
            lock.unlink()
        os.close(descriptor)


def _open(lock: Path) -> int:
    """For writing, without which NFS gives no exclusive lock; so it is open to whoever may write in its folder."""
    try:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return os.open(lock, (os.O_RDWR if os.access(lock, os.W_OK) else os.O_RDONLY) | os.O_NOFOLLOW)
    folder = lock.parent.stat()
    with suppress(OSError):  # only root may give a file away, and some file systems have no owners
        os.fchmod(descriptor, folder.st_mode & 0o666)
        os.fchown(descriptor, -1, folder.st_gid)
        os.fchown(descriptor, folder.st_uid, -1)
    return descriptor
