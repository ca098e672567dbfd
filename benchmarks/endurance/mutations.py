"""Ways to damage bytes and messages."""

import copy
import struct
from random import Random
from typing import Any

import msgpack

_ODD_VALUES = [
    *(None, True, "", "x" * 5000, "\0\n\x1b[2J", b"", b"\xff" * 64, [], {}, [[[]]], {"a": {}}, list(range(3000))),
    *(-1, 0, 1, 2, 255, 1024, 2**31 - 1, 2**31, 2**53 - 1, 2**63, -(2**63), 2**64 - 1),
    *(0.5, 1e-12, 1e-300, 1e12, 1e308, float("nan"), float("inf"), msgpack.ExtType(5, b"12")),
    *([0, 2**31 - 1], [2**31 - 1, 0], [2**31 - 1] * 4),
    *("int16", "float64", "uint8", "sensor", "audio", "paper", "levels"),
]
_ODD_WORDS = [
    *(struct.pack("<f", value) for value in (3e38, -3e38, 1e-45, -1, float("nan"))),
    *(struct.pack("<d", value) for value in (1e308, -1e308, 5e-324, -1)),
    *(struct.pack("<q", value) for value in (-1, 0, 2**31, 2**40, 2**61)),
    *(struct.pack("<i", value) for value in (-1, 0, 1000, 2**31 - 1)),
]


def damage_bytes(data: bytes, random: Random) -> bytes:
    """Truncate, extend, flip or overwrite. Counters and headers come first, so the start is hit most."""
    damaged = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 8])):
        place = int(len(damaged) * random.random() ** random.choice([1, 4]))
        match random.randrange(8):
            case 0:
                del damaged[place:]
            case 1:
                damaged[place:place] = random.randbytes(random.randint(1, 9))
            case 2 | 3 if damaged:
                damaged[place] ^= 1 << random.randrange(8)
            case _:
                word = random.choice(_ODD_WORDS)
                place -= place % len(word)
                damaged[place : place + len(word)] = word
    return bytes(damaged)


def damage_value(message: Any, random: Random) -> Any:
    """Remove, replace or damage one value, at any depth."""
    if isinstance(message, bytes) and random.random() < 0.8:
        return damage_bytes(message, random)
    if not (isinstance(message, dict | list) and message):
        return random.choice(_ODD_VALUES)
    changed = copy.copy(message)
    key = random.choice(list(message) if isinstance(message, dict) else range(len(message)))
    match random.randrange(8):
        case 0:
            del changed[key]
        case 1:
            changed[key] = random.choice(_ODD_VALUES)
        case _:
            changed[key] = damage_value(message[key], random)
    return changed


def bomb(message: dict[str, Any], random: Random) -> bytes:
    """Make one field something that is small on the wire and huge, or bottomless, when unpacked."""
    count = 100_000
    payload = random.choice(
        [
            b"\x91" * count + b"\0",
            b"\x81\xa1a" * count + b"\0",
            b"\xdd" + count.to_bytes(4) + b"\x90" * count,
            *(marker + b"\xff" * 4 for marker in (b"\xdd", b"\xdf", b"\xc6", b"\xdb")),
        ]
    )
    marked = message | {random.choice(list(message)): "<here>"}
    return msgpack.packb(marked).replace(msgpack.packb("<here>"), payload)
