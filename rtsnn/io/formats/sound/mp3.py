"""The parts of an MP3 file, which is only a row of frames, the first of which may count the others."""

import os
import re

from rtsnn.io.formats.sound.parts import SCAN_BYTES, SCAN_OVERLAP, Part, scan

_SYNC = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")  # layer III of MPEG 2.5, 2 and 1
_MPEG1_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_RUN = 3  # frames in a row, which the bytes of a cover picture do not make by chance
_COUNT = re.compile(rb"(?:Xing|Info)\0\0\0[\1\3\5\7\x09\x0b\x0d\x0f](?!\0\0\0\0)")
_STRETCH = 50  # more than the ratio of any two bit rates


def first_part(descriptor: int) -> Part:
    """Layers I and II have no counts, and are taken whole."""
    return next_part(descriptor, 0) or Part(0, os.fstat(descriptor).st_size, stretch=_STRETCH)


def next_part(descriptor: int, start: int) -> Part | None:
    """From the next frame on. If that counts its fellows, the decoder stops after them, and more may follow."""
    for offset, data in scan(descriptor, start):
        for sync in _SYNC.finditer(data, 0, SCAN_BYTES + 1):
            if _run_end(data, sync.start()):
                stretch = 1 if _COUNT.search(data, sync.start(), sync.start() + 64) else _STRETCH
                return Part(offset + sync.start(), _last_frame_end(descriptor), stretch=stretch)
    return None


def _last_frame_end(descriptor: int) -> int:
    """A recording of a broadcast stops in mid-frame, which the decoder takes for a fault."""
    for offset in reversed(range(0, os.fstat(descriptor).st_size, SCAN_OVERLAP)):
        data = os.pread(descriptor, 2 * SCAN_OVERLAP, offset)
        if end := max((_run_end(data, sync.start()) for sync in _SYNC.finditer(data, 0, SCAN_OVERLAP + 1)), default=0):
            return offset + end
    return 0


def _run_end(data: bytes, place: int) -> int:
    """Where a run of whole frames from `place` ends, or 0 if there is none."""
    for _ in range(_RUN):
        if not _SYNC.match(data, place) or place + 2 >= len(data):
            return 0
        version, form = data[place + 1] >> 3 & 3, data[place + 2]
        kbps = (_MPEG1_KBPS if version == 3 else _MPEG2_KBPS)[form >> 4]
        rate = (44_100, 48_000, 32_000, 0)[form >> 2 & 3] >> {3: 0, 2: 1, 0: 2}[version]
        if not (kbps and rate):
            return 0
        place += (144_000 if version == 3 else 72_000) * kbps // rate + (form >> 1 & 1)
    return place if place <= len(data) else 0
