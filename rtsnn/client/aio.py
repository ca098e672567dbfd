"""`AsyncRemoteDenoiser`: the same exactly-once stream, for asyncio."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rtsnn.client.denoiser import Cleaned, RemoteDenoiser
from rtsnn.client.patience import WAIT_S
from rtsnn.client.pieces import Stamp, join_samples
from rtsnn.containers import unwrap
from rtsnn.errors import InputError
from rtsnn.protocol.streams import Flush, Inspect, Reset, Result, Step
from rtsnn.report import ChannelReport


class AsyncRemoteDenoiser:
    """Takes `RemoteDenoiser`'s arguments, and connects in `async with`.

    Waiting for the daemon takes no thread. Calls run in the order that they were made, and one that is cancelled
    leaves the stream as it was.
    """

    def __init__(self, *args: Any, **settings: Any) -> None:
        self._connect = partial(RemoteDenoiser, *args, **settings)
        self._connected: RemoteDenoiser | None = None
        self._turn = asyncio.Lock()

    async def __aenter__(self) -> Self:
        self._connected = await asyncio.to_thread(self._connect)
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._turn:
            await asyncio.to_thread(self._remote.close)

    @property
    def latency(self) -> int:
        return self._remote.latency

    @property
    def restarts(self) -> int:
        return self._remote.restarts

    @property
    def strength(self) -> float:
        return self._remote.strength

    @strength.setter
    def strength(self, value: float) -> None:
        self._remote.strength = value

    async def process(self, chunk: ArrayLike) -> Any:
        chunk, rewrap = unwrap(chunk, self._remote.settings.channels)
        return rewrap(join_samples(await self._call(self._remote._steps(chunk))))

    async def clean(self, chunk: ArrayLike, timestamp: Stamp | None = None) -> Cleaned:
        """`process`, with the timestamp and any gap before the chunk."""
        return Cleaned.join(await self._call(self._remote._steps(chunk, timestamp)))

    async def flush(self) -> np.ndarray:
        return join_samples(await self._call([Flush(strength=self.strength)]))

    async def reset(self) -> None:
        await self._call([Reset(strength=self.strength)])

    async def report(self) -> list[ChannelReport]:
        (result,) = await self._call([Inspect(report=True)])
        assert result.inspection
        return result.inspection.report or []

    @property
    def _remote(self) -> RemoteDenoiser:
        if self._connected is None:
            raise InputError("connect first, with 'async with AsyncRemoteDenoiser(...) as remote'")
        return self._connected

    async def _call(self, steps: Sequence[Step]) -> list[Result]:
        stream = self._remote._stream
        async with self._turn:
            mark = stream.mark()
            try:
                ticket = stream.submit(steps)
                while ticket.remaining:
                    if not stream.pump(block=False):
                        await _readable(stream.connection.wakeup_fd())
            except BaseException:
                stream.roll_back(mark)
                raise
        return ticket.results


async def _readable(descriptor: int | None) -> None:
    """Wait for `descriptor`, but only a moment, since pings and timeouts need attention too."""
    if descriptor is None:
        return
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, woken.set)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_S):
                await woken.wait()
    finally:
        loop.remove_reader(descriptor)
