"""Examples recorded from the microphone, one at each prompt."""

from dataclasses import replace
from threading import Event

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.datasets.dataset import Wanted
from rtsnn.io.datasets.recordings import to_channels
from rtsnn.io.live.soundcard import Microphone, open_microphone
from rtsnn.memory.recordings import Recordings
from rtsnn.printing import plural, printable, say
from rtsnn.stream.block import Block
from rtsnn.stream.loop import run_stream

_MOST_TAKES, _LONGEST_TAKE_S = 100, 60
_LEAST_RISE = 2.0  # from the usual tenth of a second of a take to its loudest, in amplitude


def record_takes(label: str, count: int, seconds: float, device: str | None, wanted: Wanted) -> Recordings:
    """Those of `count` takes in which something was heard."""
    if not (1 <= count <= _MOST_TAKES and 0.2 <= seconds <= _LONGEST_TAKE_S):
        raise InputError(f"--takes must be from 1 to {_MOST_TAKES}, and --seconds from 0.2 to {_LONGEST_TAKE_S}")
    wanted.check_takes_recordings()
    takes, wanted = [], replace(wanted, shape=wanted.shape or (1,))
    with open_microphone(device, wanted.reading.rate, wanted.shape[0], Event()) as microphone:
        say(f"recording {microphone.describe()}, for {seconds:g} s at each prompt")
        _take(microphone, 1)  # time to get ready
        for number in range(1, count + 1):
            say(f"take {number} of {count}: {printable(label)}, now")
            takes.append(to_channels(_take(microphone, seconds), (), wanted, is_sound=True))
    heard = [take for take in takes if _holds_something(take, microphone.sample_rate, wanted.kind)]
    if not heard:
        raise InputError(
            "heard nothing stand out; check the microphone and --input-device, or for a steady sound add --kind states"
        )
    if len(heard) < count:
        say(f"left out {plural(count - len(heard), 'take')} in which nothing was heard")
    return Recordings(heard, microphone.sample_rate)


def _take(microphone: Microphone, seconds: float) -> np.ndarray:
    blocks: list[Block] = []
    microphone.seconds = seconds
    run_stream(microphone, [], [blocks.append])
    return np.concatenate([block.samples for block in blocks])


def _holds_something(take: np.ndarray, sample_rate: float, kind: str | None) -> bool:
    """A steady take is the room's own noise, unless states are being taught."""
    levels = [part.std() for part in np.array_split(take, round(10 * len(take) / sample_rate))]
    return bool(max(levels) > (0 if kind == "states" else _LEAST_RISE * np.quantile(levels, 0.2)))
