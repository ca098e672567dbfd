"""The encoder for events: sounds and movements that begin and end, such as words, knocks and gestures."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from msgspec.structs import replace

from rtsnn.memory import detectors, retina
from rtsnn.memory.assemblies import kin
from rtsnn.memory.encoder import require, unset
from rtsnn.memory.growth import grow_detectors
from rtsnn.memory.hearing import alignment, pictures
from rtsnn.memory.hearing.activity import Activity
from rtsnn.memory.hearing.analyser import summarise
from rtsnn.memory.hearing.bands import Bands
from rtsnn.memory.hearing.encoder import LONGEST_SPAN, RecordingEncoder
from rtsnn.memory.hearing.painting import paint
from rtsnn.memory.hearing.variants import varied
from rtsnn.memory.hearing.view import view, view_rows

_PAUSE_S, _SHORTEST_PAUSE, _USUAL_PAUSE = 0.18, 4, 24  # the last two in slices
_APART = 90  # slices of quiet that part two examples in one clip
_WEAKEST_EXAMPLE = 10**-1.2  # of the energy of the strongest in its clip
_SHORTEST_SPAN, _PART = 400, 96  # slices
_USUAL_SPREAD, _LEAST_SPREAD, _TOLERANCE = 0.3, 0.2, 0.79
_TIME_ZONES = (4, 1, 8)  # the first is usual; fewer forgive more in timing
_MOST_BAND_ZONES = 24
_GROWTH_PICTURES, _TRIAL_PICTURES = 2000, 400


class EventEncoder(RecordingEncoder, frozen=True, tag="events"):
    """An event's picture goes through the same edge and detector layers as an image."""

    varies: ClassVar[bool] = True

    pause: int = _SHORTEST_PAUSE  # slices of quiet that end an event
    time_zones: int = _TIME_ZONES[0]
    weights: np.ndarray = unset()

    @classmethod
    def for_clips(cls, clips: Sequence[np.ndarray], sample_rate: float, signed: bool) -> Self:
        bands = Bands.for_clips(clips, sample_rate, events=True)
        encoder = cls((bands.channels,), bands, signed, _SHORTEST_SPAN)
        longest = 2 ** pictures.octaves(encoder.trace(clips[:: 1 + len(clips) // _TRIAL_PICTURES])).max()
        return replace(encoder, span=int(np.clip(3 * longest, _SHORTEST_SPAN, LONGEST_SPAN)))

    @property
    def neurons(self) -> int:
        return self._band_zones * self.time_zones * detectors.DETECTORS

    @property
    def trace_form(self) -> tuple[type, tuple[int, ...]]:
        return np.uint8, (self.bands.channels * (self.bands.count + 1) + 1, pictures.COLUMNS)

    def trace(self, examples: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        return np.array([self._pictures(clip, weakest=1)[0] for clip in examples])

    def traces_in(self, clip: np.ndarray) -> np.ndarray:
        return np.array(self._pictures(clip, _WEAKEST_EXAMPLE))

    def strangers_in(self, clip: np.ndarray) -> np.ndarray:
        """Each burst, and overlapping parts of a long one, in whose picture a word would be too small to match."""
        slices, found = self._heard(clip)
        bursts = [slices[found.fringed(a, b, self.pause)] for a, b in found.in_clip(slices, self.pause)]
        parts = [burst[at : at + 2 * _PART] for burst in bursts for at in range(0, len(burst) - _PART, _PART)]
        return np.array([paint(event, found.background, self.signed) for event in bursts + parts])

    def with_sway(self, slices: np.ndarray, resting: np.ndarray) -> np.ndarray:
        """Count each mean's distance from its `resting` value as power in the lowest band, or a slow push has none."""
        bands, swayed = self.bands, slices.copy()
        swayed[:, : bands.powers : bands.count] += np.square(bands.means(slices) - np.median(bands.means(resting), 0))
        summarise(swayed, bands.powers)
        return swayed

    def varied(self, traces: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return varied(traces, self.bands.count, self.bands.channels, rng)

    def grown(self, traces: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> Self:
        sample = rng.permutation(len(traces))[:_GROWTH_PICTURES]
        traces, targets = traces[sample], targets[sample]
        pauses = pictures.longest_pause(traces, self.bands.channels)
        inner = max(np.median(pauses[targets == target]) for target in np.unique(targets))
        usual = np.clip(_PAUSE_S / self.bands.hop_s, _SHORTEST_PAUSE, _USUAL_PAUSE)
        pause = round(min(max(usual, 1.5 * inner), self.span / 3))
        wired = replace(self, pause=pause, weights=grow_detectors(self._leads(traces), rng))
        trials = [replace(wired, time_zones=zones) for zones in _TIME_ZONES]
        slips = [trial._slips(traces[:_TRIAL_PICTURES], targets[:_TRIAL_PICTURES]) for trial in trials]
        slips[0] -= 2 * np.sqrt(slips[0])  # another must be better by more than chance
        return trials[np.argmin(slips)]

    def encode(self, traces: np.ndarray) -> np.ndarray:
        return detectors.fire(self._leads(traces), self._banks, (self._band_zones, self.time_zones))

    def covers(self, traces: np.ndarray) -> bool:
        """An event with a longer pause inside than any before it would be heard as two."""
        inner = np.median(pictures.longest_pause(traces, self.bands.channels))
        return bool(min(1.25 * inner, self.span // 3) <= self.pause)

    def shown(self, trace: np.ndarray) -> np.ndarray:
        return self._view(trace[None])[0, ::-1].copy()

    def distances(self, trace: np.ndarray, others: np.ndarray) -> np.ndarray:
        return alignment.distances(trace, others, self.bands.count, self.bands.channels)

    def limit(self, spread: float | None) -> float:
        """By the root, since a few examples say little about how far the next will stray."""
        return _TOLERANCE * max(_USUAL_SPREAD if spread is None else spread, _LEAST_SPREAD) ** 0.5

    def check(self) -> None:
        super().check()
        require(1 <= self.pause <= self.span and 1 <= self.time_zones <= max(_TIME_ZONES), "pause or zones")
        detectors.check(self.weights)

    def _heard(self, clip: np.ndarray) -> tuple[np.ndarray, Activity]:
        # Windows slide onto the clip and off it, as they would in a stream.
        margin = self.bands.window * 3 // 4
        slices = self.bands.slices(np.concatenate([clip[:1].repeat(margin, 0), clip, clip[-1:].repeat(margin, 0)]))
        if self.signed:
            slices = self.with_sway(slices, slices[[0, -1]])
        return slices, Activity(len(slices), self.bands.powers)

    def _pictures(self, clip: np.ndarray, weakest: float) -> list[np.ndarray]:
        slices, found = self._heard(clip)
        events = [slices[found.fringed(start, stop, _USUAL_PAUSE)] for start, stop in found.in_clip(slices, _APART)]
        energies = [event[:, : self.bands.powers].sum() for event in events]
        least = weakest * max(energies)
        strong = (event for event, energy in zip(events, energies, strict=True) if energy >= least)
        return [paint(event, found.background, self.signed) for event in strong]

    def _view(self, traces: np.ndarray) -> np.ndarray:
        return view(traces, self.bands.count, self.bands.channels, self.signed)

    def _leads(self, traces: np.ndarray) -> np.ndarray:
        images = self._view(traces)
        return retina.edge_leads(images, (images.shape[1] // 2, images.shape[2] // 2), 1)

    def _slips(self, traces: np.ndarray, targets: np.ndarray) -> float:
        """How many examples are nearest to one of another class."""
        fellows, _ = kin(self.encode(traces))
        return float(np.sum(targets[fellows] != targets))

    @cached_property
    def _band_zones(self) -> int:
        cells = view_rows(self.bands.count, self.bands.channels, self.signed) // 2
        return min(max(round((cells - 3) / 2.1), 1), _MOST_BAND_ZONES)

    @cached_property
    def _banks(self) -> np.ndarray:
        return detectors.in_banks(self.weights)
