"""Where something happens in a run of slices, and what the background is there."""

from itertools import takewhile
from math import ceil

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import load, load_scaled, splat, store, total, where
from rtsnn.compiler.records import WIDTH
from rtsnn.memory.hearing.analyser import FAINTEST, LOUDNESS, PEAK
from rtsnn.memory.hearing.series import highest, quantile, smooth

_QUIET_SHARE, _QUIET_BAND = 0.15, 0.5  # background is as loud as this quantile, within this many nepers of power
_SAMPLED, _ABOVE_LULLS = 48, 5.0  # slices; and the most that noise averages, in lower quartiles
_RANGE = 1e-4  # of the highest power: a background any fainter hides nothing
_LEVELLING = 0.3  # of the median band's background, added to all, so that the emptiest bands do not rule
_USUAL_SHARE = 0.3  # the quantile of salience that counts as 1
_ONSET, _FRINGE = 1.9, 1.4
_PEAK_SHARE, _HIGHEST_ONSET = 0.36, 30  # a loud sound raises the threshold by this share of its own height in dB
_CROWDING = 6
_FEWEST_QUIET, _LEAST_QUIET_SHARE = 20, 0.25  # slices, for a clip to have a background at all


class Activity:
    """Finds runs in up to `span` slices: the start and stop of each stretch that stands out, with no `pause` inside.

    Attributes:
        salience: how many times each of the slices last given stands above the background, averaged over the bands.
        background: its power in each band.
    """

    def __init__(self, span: int, powers: int) -> None:
        self._salience, self.background = np.empty(span), np.empty(powers)
        self._scratch, self._vector = np.empty(max(span, powers)), np.empty(powers + WIDTH, np.float32)
        self._runs = np.empty((span // 2 + 1, 2), np.int64)

    def in_stream(self, slices: np.ndarray, pause: int, since: int, fewest_quiet: int = 0) -> list[list[int]]:
        """Judge the past by all that is known now, so that neither a stream's first sound nor a new noise misleads."""
        self.salience = salience = self._salience[: len(slices)]
        found = _survey(
            slices, pause, since, fewest_quiet, self._scratch, self._vector, self.background, salience, self._runs
        )
        return self._runs[:found].tolist() if found else []

    def in_clip(self, slices: np.ndarray, pause: int, since: int = 0) -> list[list[int]]:
        """A clip that was cut close around its sound has no background, and all of it counts."""
        fewest_quiet = max(_FEWEST_QUIET, ceil(_LEAST_QUIET_SHARE * len(slices)))
        if runs := self.in_stream(slices, pause, 0, fewest_quiet):
            return self.in_stream(slices, pause, since) if since else runs
        self.salience[:], self.background[:] = np.inf, 0
        return [[since, len(slices)]] if since < len(slices) else []

    def is_crowded(self, start: int, stop: int, pause: int) -> bool:
        """Whether something nearly as strong came shortly before a run, as before a syllable of running talk."""
        earlier = self.salience[max(start - 7 * pause // 3, 0) : max(start - pause // 3, 0)]
        return bool(_CROWDING * earlier.max(initial=0) > self.salience[start:stop].max())

    def fringed(self, start: int, stop: int, reach: int, since: int = 0) -> slice:
        """A run with up to `reach` slices of its faint beginning and end."""
        before, after = self.salience[max(start - reach, since) : start][::-1], self.salience[stop : stop + reach]
        lead, tail = (sum(1 for _ in takewhile(lambda value: value > _FRINGE, side)) for side in (before, after))
        return slice(start - lead, stop + tail)


@kernel
def _survey(
    slices: np.ndarray,
    pause: int,
    since: int,
    fewest_quiet: int,
    scratch: np.ndarray,
    vector: np.ndarray,
    background: np.ndarray,
    salience: np.ndarray,
    runs: np.ndarray,
) -> int:
    """salience = mean(powers / floor), smoothed, over its usual value. Unless a run is found, it is unfinished."""
    quiet = scratch.view(np.int64)
    quiet = quiet[: _list_quiet(slices, salience, scratch, quiet)]
    if len(quiet) < fewest_quiet:
        return 0
    _average(slices, quiet, vector, background)
    _hold_to_lulls(slices, scratch, vector, background)
    gain = _weigh_bands(highest(slices[:, PEAK]), background, scratch, vector)

    # Most looks find nothing new, and can leave the settled past alone.
    settled, powers = min(max(since - 1, 0), len(slices)), len(background)
    _sum_bands(slices[settled:], powers, gain, vector, scratch[settled:])
    if highest(scratch[settled : len(slices)]) <= _ONSET:
        return 0
    _sum_bands(slices[:settled], powers, gain, vector, scratch)
    smooth(scratch[: len(slices)], salience)
    gain = 1 / max(quantile(salience, _USUAL_SHARE, scratch), 1)
    for at in range(len(salience)):
        salience[at] *= gain
    return _find_runs(salience, pause, since, runs)


@helper
def _list_quiet(slices: np.ndarray, levels: np.ndarray, scratch: np.ndarray, quiet: np.ndarray) -> int:
    smooth(slices[:, LOUDNESS], levels)
    loudest, count = quantile(levels, _QUIET_SHARE, scratch) + _QUIET_BAND, 0
    for at in range(len(slices)):
        quiet[np.uint64(count)] = at
        count += levels[at] <= loudest
    return count


@helper
def _average(slices: np.ndarray, chosen: np.ndarray, scratch: np.ndarray, means: np.ndarray) -> None:
    unit = FAINTEST
    for at in chosen:
        unit += slices[at, PEAK]
    for band in range(0, len(means), WIDTH):
        sums = splat(0)
        for at in chosen:
            sums += load_scaled(slices[np.uint64(at), : len(means)], band, 1 / unit)
        store(scratch, band, sums)
    for band in range(len(means)):
        means[band] = scratch[band] * (unit / len(chosen))


@helper
def _hold_to_lulls(slices: np.ndarray, scratch: np.ndarray, lulls: np.ndarray, background: np.ndarray) -> None:
    """A beep or a slow push fills too few bands to count as loud, so each band's mean is also held to its lulls."""
    step, gain = 1 + len(slices) // _SAMPLED, 1 / (highest(background) + FAINTEST)
    for band in range(0, len(background), WIDTH):
        means, counts = load_scaled(background, band, gain), splat(0)
        for at in range(0, len(slices), step):
            counts += where(load_scaled(slices[at], band, _ABOVE_LULLS * gain) < means, 1, 0)
        store(lulls, band, counts)
    for band in range(len(background)):
        sample = slices[::step, band]
        if lulls[band] > len(sample) // 4:  # only then is the quartile low enough to matter
            background[band] = _ABOVE_LULLS * quantile(sample, 0.25, scratch)


@helper
def _weigh_bands(peak: float, background: np.ndarray, scratch: np.ndarray, weights: np.ndarray) -> float:
    """Each band's weight is 1 / (bands * floor), less a common gain, which is returned."""
    least = _LEVELLING * quantile(background, 0.5, scratch) + _RANGE * peak / len(background)
    weights[:] = 0
    for band in range(len(background)):
        weights[band] = (peak + FAINTEST) / (len(background) * (background[band] + least) + FAINTEST)
    return 1 / (peak + FAINTEST)


@helper
def _sum_bands(slices: np.ndarray, powers: int, gain: float, weights: np.ndarray, sums: np.ndarray) -> None:
    for at in range(len(slices)):
        row, above = slices[at, :powers], splat(0)
        for band in range(0, powers, WIDTH):
            above += load_scaled(row, band, gain) * load(weights, band)
        sums[at] = total(above)


@helper
def _find_runs(salience: np.ndarray, pause: int, since: int, runs: np.ndarray) -> int:
    peak, found = highest(salience[since:]), 0
    if peak > _ONSET:
        onset = min(max(peak**_PEAK_SHARE, _ONSET), _HIGHEST_ONSET)
        for at in range(since, len(salience)):
            if salience[at] > onset:
                if found == 0 or at - runs[found - 1, 1] >= pause:
                    runs[found, 0] = at
                    found += 1
                runs[found - 1, 1] = at + 1
    return found
