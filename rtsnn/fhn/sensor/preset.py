"""The `sensor` and `levels` presets: each channel's network, and the optional stages before and after it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import Unchecked
from rtsnn.compiler.records import record
from rtsnn.cores import share_out
from rtsnn.fhn.population import SHARED_S, WHOLE, Parts, Population, Scratch
from rtsnn.fhn.sensor import channel, design, drift, findings, hum, least_squares, readout, reference, related
from rtsnn.fhn.sensor.fitted import FITTED, Fitted
from rtsnn.noise_profile import PROFILE
from rtsnn.readout import NodeReadout
from rtsnn.settings import LevelsSettings, SensorSettings

_SCRATCH, _REFERENCE_SCRATCH = Scratch(design.SCRATCH), Scratch(reference.SCRATCH)
_NOT_WANTED = np.zeros((0, 0), channel.LEFT)


class Sensor(Population):
    """Trackers and bistable nodes, and for `sensor` but not `levels`, resonators and recall nodes too."""

    def __init__(
        self, settings: SensorSettings | LevelsSettings, parts: Parts = WHOLE, fitted: Fitted = FITTED
    ) -> None:
        self._settings, self.latency, count = settings, settings.lookahead_frames, settings.channels
        drift_frames = settings.drift_frames if self.latency >= settings.drift_frames else 0
        self._lookahead = self.latency - drift_frames
        self.design = design.constants(settings, self._lookahead, parts, fitted)
        self.nodes = readout.node_count(self.design[0])
        self.sample_s = self.nodes * (11e-9 if self._lookahead else 7e-9)
        self.channel = record("", now=channel.CHANNEL, history=(channel.FRAME, (self._lookahead + 1,)))
        self._notches = [hum.for_mains(settings.mains_hz, settings.sample_rate)] if settings.mains_hz else []
        self._passing = np.isin(np.arange(count), settings.reference)
        self._kernel = Unchecked(channel.run)
        stages = reference.layout(count, len(settings.reference)) if settings.reference else {}
        stages |= related.layout(count) if settings.related else {}
        stages |= drift.layout(count, drift_frames) if settings.drift_hz else {}
        self.together = count if stages else 1
        if stages:
            self.shared = record("", **stages)

    def start(self, state: np.ndarray) -> None:
        """Zeros are a new channel, which starts its own network once it has seen a few samples."""
        given = state["now"]["given"]
        given["passes"], given["notched"] = self._passing, len(self._notches)
        given["notches"][:, : len(self._notches)] = np.array(self._notches, hum.CONSTANTS)
        for one, profile in zip(given, np.frombuffer(self._settings.noise_profile or b"", PROFILE), strict=False):
            one["level"] = profile["level"]
            if profile["taps"][1:].any():
                one["model"] = profile["taps"], profile["dither"], profile["gain"]
            for notches in hum.for_lines(profile["lines"]):
                one["notches"][one["notched"]] = notches
                one["notched"] += 1

    def run(self, state: np.ndarray, samples: np.ndarray) -> None:
        self._kernel.call(samples, state, self.design, _SCRATCH.records, _NOT_WANTED)

    def runner(self, shared: np.ndarray) -> Callable[[np.ndarray, np.ndarray], None]:
        if not shared.dtype.names:
            return self.run
        return partial(self._run_stages, {name: shared[name][0] for name in shared.dtype.names})

    def _run_stages(self, shared: dict[str, np.ndarray], state: np.ndarray, samples: np.ndarray) -> None:
        settings = self._settings
        if settings.reference:
            sources, targets, chosen = shared["sources"], shared["targets"], np.array(settings.reference)
            reference.cancel(samples, sources, targets, chosen, self._passing, _REFERENCE_SCRATCH.records)
        left = self._run_apart(state, samples)
        if settings.related:
            factor = np.empty((), least_squares.factor_layout(len(shared["ridge"])))
            related.correct(samples, left, factor=factor, **{name: shared[name] for name in related.layout(1)})
        if settings.drift_hz:
            gain = math.tan(math.pi * settings.drift_hz / settings.sample_rate)
            drift.remove(samples, shared["drift"], shared["drifting"], self._passing, gain, self._lookahead)

    def _run_apart(self, state: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """The engine keeps such channels together, so they are spread over the cores here."""
        left = np.empty((len(samples) * self._settings.related, len(state)), channel.LEFT)

        def clean(channels: slice) -> None:
            own, own_left = np.ascontiguousarray(samples[:, channels]), np.ascontiguousarray(left[:, channels])
            self._kernel.call(own, state[channels], self.design, _SCRATCH.records, own_left)
            samples[:, channels], left[:, channels] = own, own_left

        if samples.size * self.sample_s < SHARED_S:
            self._kernel.call(samples, state, self.design, _SCRATCH.records, left)
        else:
            share_out(clean, len(state), 1)
        return left

    def readout(self, state: np.ndarray) -> NodeReadout:
        return readout.read(state["now"]["units"], self.design[0])

    def tallies(self, state: np.ndarray) -> list[np.ndarray]:
        return [state["now"]["tally"]]

    def findings(self, channel: np.void, variance: float) -> dict[str, Any]:
        return findings.findings(channel["now"]["tally"], variance, self._settings)
