"""CURVE keys, kept in ZeroMQ's own certificate files."""

import os
import struct
from pathlib import Path
from typing import NamedTuple

import zmq
from zmq.utils import z85

from rtsnn.errors import InputError

KeySource = str | os.PathLike[str]
_KEY_BYTES = 32


class KeyPair(NamedTuple):
    public: bytes
    secret: bytes


def create_pair(name: Path) -> tuple[Path, Path]:
    """Write NAME.key, and NAME.key_secret for its owner's eyes only."""
    from zmq.auth import create_certificates

    public, secret = Path(f"{name}.key"), Path(f"{name}.key_secret")
    if not name.parent.is_dir():
        raise InputError(f"cannot write {public}: the folder {name.parent} does not exist")
    for path in public, secret:
        if path.exists():
            raise InputError(f"{path} exists already; choose another name, or delete the old pair first")
    secret.touch(0o600, exist_ok=False)
    create_certificates(name.parent, name.name)
    return public, secret


def load_pair(path: KeySource) -> KeyPair:
    _, secret = _read(Path(path))
    if secret is None:
        raise InputError(f"{path} holds no secret key; give the .key_secret file that 'rtsnn keygen' wrote")
    return KeyPair(zmq.curve_public(secret), secret)


def load_public(source: KeySource, folder: Path = Path()) -> bytes:
    """A public key, given as its 40 characters or as a file in `folder`."""
    if isinstance(source, str) and not source.endswith((".key", ".key_secret")) and _is_key(source):
        return source.encode()
    return _read(folder / source)[0]


def _read(path: Path) -> tuple[bytes, bytes | None]:
    from zmq.auth import load_certificate

    try:
        public, secret = load_certificate(path)
    except PermissionError:
        raise InputError(f"this user may not read the key {path}; chown it to whoever uses it") from None
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"cannot read the key {path}: {error}; 'rtsnn keygen' makes one") from None
    if not all(_is_key(key.decode("latin-1")) for key in (public, secret) if key is not None):
        raise InputError(f"the key in {path} is damaged; 'rtsnn keygen' makes a new one")
    return public, secret


def _is_key(text: str) -> bool:
    try:
        return len(z85.decode(text)) == _KEY_BYTES
    except (KeyError, ValueError, struct.error):
        return False
