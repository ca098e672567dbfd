"""Each preset over chunk sizes, channels, streams and cores, in process and through the daemon."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import cycle, product

import numpy as np
from OneEuroFilter import OneEuroFilter
from scipy import signal

from benchmarks.peers.audio import speex
from benchmarks.report import duration, heading, one_core, row, seconds, times
from benchmarks.speed.daemon import echo
from rtsnn import Denoiser, RemoteDenoiser
from rtsnn.cores import usable_cores
from rtsnn.settings import PRESETS
from tests.daemons import Daemon

RATE = 16_000
CHUNKS, CHANNELS, STREAMS = (1, 32, 256, 65_536), (1, 8, 256), (1, 100, 2000)
SPEEX_FRAMES = 32, 256  # it has no one-frame mode, and long chunks go through it in frames of a useful size
PEER_CHANNELS = 2  # a peer treats channels alike and one at a time, so a few of them are timed


def chunk_of(frames: int, channels: int) -> np.ndarray:
    swell = 0.1 * np.sin(np.arange(frames) / 70)[:, None]
    return (swell + np.random.default_rng(0).normal(0, 0.03, (frames, channels))).astype(np.float32)


def feeding(process: Callable[[np.ndarray], object], frames: int, channels: int) -> Callable[[], object]:
    """Each call sends the next chunk of a signal, since one short chunk over and over would be a stuck sensor."""
    chunks = cycle(chunk_of(max(frames, 4096), channels).reshape(-1, frames, channels))
    return lambda: process(next(chunks))


def peer(preset: str, chunk: np.ndarray) -> tuple[str, Callable[[], object], float]:
    """The fastest package that does the preset's job, its work, and by how much to multiply that work's time."""
    frames, channels = chunk.shape
    columns = chunk.T[:PEER_CHANNELS]
    if preset == "paper" or (preset == "audio" and frames < SPEEX_FRAMES[0]):
        sections, state = signal.butter(4, 0.1, output="sos"), np.zeros((2, 2, channels))
        return "`sosfilt`", partial(signal.sosfilt, sections, chunk, 0, state), 1
    if preset == "audio":
        size = min(frames, SPEEX_FRAMES[1])
        stream = speex(RATE, size)
        pieces = [stream.encode(piece) for piece in columns.reshape(-1, size)]
        return "Speex", lambda: list(map(stream.process, pieces)), channels / len(columns)
    one_euro = OneEuroFilter(RATE, beta=0.01)
    return "OneEuroFilter", lambda: list(map(one_euro, columns.ravel().tolist())), channels / len(columns)


def chunks_and_channels(daemon: Daemon) -> None:
    heading("Preset", "Frames x channels", "Python, one core", "Peer", "Speed over peer", "Socket", "Over bare socket")
    with echo(f"ipc://{daemon.folder}/echo.sock") as bounce:
        for preset, channels, frames in product(PRESETS, CHANNELS, CHUNKS):
            chunk = chunk_of(frames, channels)
            name, work, scale = peer(preset, chunk)
            local, rounds = (
                feeding(Denoiser(RATE, preset, channels).process, frames, channels),
                1 if chunk.size > 2**20 else 3,
            )
            with one_core():
                ours, theirs = seconds(local, work, rounds=rounds)
            with RemoteDenoiser(daemon.endpoint, RATE, preset, channels) as remote:
                served, alone, bare = seconds(
                    feeding(remote.process, frames, channels), local, partial(bounce, chunk), rounds=rounds
                )
            speeds = (
                duration(ours),
                name,
                times(theirs * scale / ours),
                duration(served),
                times(served / (alone + bare)),
            )
            row(f"`{preset}`", f"{frames:,} x {channels}", *speeds)


def streams(daemon: Daemon) -> None:
    heading("Preset", "Streams", "Python, a 256-frame chunk", "Socket, pipelined", "Over Python")
    chunk = chunk_of(256, 1)
    for preset, count in product(("sensor", "audio"), STREAMS):
        locals_ = [Denoiser(RATE, preset) for _ in range(count)]
        with ExitStack() as stack:
            remotes = [stack.enter_context(RemoteDenoiser(daemon.endpoint, RATE, preset)) for _ in range(count)]

            def served(remotes: list[RemoteDenoiser] = remotes) -> None:
                for remote in remotes:
                    remote.submit(chunk)
                for remote in remotes:
                    remote.collect()

            alone, through = seconds(lambda locals_=locals_: [each.process(chunk) for each in locals_], served) / count
        row(f"`{preset}`", f"{count:,}", duration(alone), duration(through), times(through / alone))


def cores() -> None:
    heading("4,096 frames x 256 channels", "One core", f"{usable_cores()} cores", "Speed-up")
    for preset in PRESETS:
        work = partial(Denoiser(RATE, preset, 256).process, chunk_of(4096, 256))
        every, one = seconds(work, one_core()(work), budget_s=2, rounds=5)
        row(f"`{preset}`", duration(one), duration(every), times(one / every))


def main() -> None:
    with Daemon() as daemon:
        chunks_and_channels(daemon)
        streams(daemon)
    cores()


if __name__ == "__main__":
    main()
