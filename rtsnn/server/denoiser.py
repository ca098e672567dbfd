"""The denoiser as a service."""

from functools import partial
from typing import Any

from rtsnn.chunks import check_chunk
from rtsnn.fhn.denoiser import Denoiser, footprint, frame_s, warm_up
from rtsnn.protocol.arrays import Array
from rtsnn.protocol.streams import Chunk, Flush, Inspect, Inspection, Reset, Result, Step
from rtsnn.server.service import Blueprint, Service
from rtsnn.settings import Settings, parse_settings


class DenoiserService(Service):
    name = "denoiser"

    def warm_up(self) -> None:
        warm_up()

    def plan_stream(self, settings: dict[str, Any]) -> Blueprint:
        parsed = parse_settings(settings)
        build, cost = partial(_HostedDenoiser, parsed), footprint(parsed)
        return Blueprint(build, parsed.sample_rate, parsed.channels, cost.node_steps, cost.state_bytes, frame_s(parsed))


class _HostedDenoiser:
    def __init__(self, settings: Settings) -> None:
        self._denoiser = Denoiser.from_settings(settings)
        self._channels = settings.channels
        self.latency = self._denoiser.latency

    def apply(self, step: Step) -> Result:
        denoiser = self._denoiser
        if step.strength is not None and step.strength != denoiser.strength:
            if isinstance(step, Chunk):  # a refused chunk must not have moved the strength
                check_chunk(step.samples.unpack(), self._channels)
            denoiser.strength = step.strength
        match step:
            case Chunk():
                return Result(samples=Array.pack(denoiser.process(step.samples.unpack())))
            case Flush():
                return Result(samples=Array.pack(denoiser.flush()))
            case Inspect():
                nodes = self._nodes() if step.nodes else None
                inspection = Inspection(strength=denoiser.strength, missing=denoiser.missing, nodes=nodes)
                inspection.report = denoiser.report() if step.report else None
                return Result(inspection=inspection)
            case Reset():
                denoiser.reset()
        return Result()

    def checkpoint(self) -> bytes:
        return self._denoiser.checkpoint()

    def restore(self, state: bytes) -> None:
        self._denoiser.restore(state)

    def _nodes(self) -> dict[str, Array]:
        return {name: Array.pack(values) for name, values in self._denoiser.nodes()._asdict().items()}
