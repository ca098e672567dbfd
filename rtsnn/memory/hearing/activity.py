"""Where something happens in a run of slices, and what the background is there."""

from typing import NamedTuple, Self

import numpy as np

FAINTEST = 1e-250  # a power that stands for silence

_QUIET_SHARE, _QUIET_BAND = 0.15, 0.5  # background is as loud as this quantile, within this many nepers of power
_SAMPLED, _ABOVE_LULLS = 48, 5.0  # slices; and the most that noise averages, in lower quartiles
_RANGE = 1e-4  # of the highest power: a background any fainter hides nothing
_LEVELLING = 0.3  # of the median band's background, added to all, so that the emptiest bands do not rule
_USUAL_SHARE = 0.3  # the quantile of salience that counts as 1
_ONSET, _FRINGE = 1.9, 1.4
_PEAK_SHARE, _HIGHEST_ONSET = 0.36, 30  # a loud sound raises the threshold by this share of its own height in dB
_CROWDING = 6
_FEWEST_QUIET, _LEAST_QUIET_SHARE = 20, 0.25  # slices, for a clip to have a background at all


class Activity(NamedTuple):
    salience: np.ndarray
    """How many times each slice stands above the background, averaged over the bands."""
    background: np.ndarray
    """Its power in each band."""

    @classmethod
    def in_stream(cls, powers: np.ndarray, levels: np.ndarray) -> Self:
        """Judge the past by all that is known now, so that neither a stream's first sound nor a new noise misleads."""
        return cls._against(powers, _quiet(levels))

    @classmethod
    def in_clip(cls, powers: np.ndarray) -> Self:
        """A clip that was cut close around its sound has no background, and all of it counts."""
        quiet = _quiet(loudness(powers))
        if quiet.sum() >= max(_FEWEST_QUIET, _LEAST_QUIET_SHARE * len(quiet)):
            found = cls._against(powers, quiet)
            if found.salience.max() > _ONSET:
                return found
        return cls(np.full(len(powers), np.inf), np.zeros(powers.shape[1]))

    @classmethod
    def _against(cls, powers: np.ndarray, quiet: np.ndarray) -> Self:
        # A beep or a slow push fills too few bands to count as loud, so each band's mean is also held to its lulls.
        sample = np.sort(powers[:: 1 + len(powers) // _SAMPLED], axis=0)
        background = np.minimum(quiet @ powers / np.count_nonzero(quiet), _ABOVE_LULLS * sample[len(sample) // 4])
        floor = background + (_LEVELLING * quantile(background, 0.5) + _RANGE * powers.max() / len(background))
        salience = smoothed(powers @ (1 / (len(floor) * floor + FAINTEST)))
        return cls(salience / max(quantile(salience, _USUAL_SHARE), 1), background)

    def runs(self, pause: int, since: int = 0) -> list[tuple[int, int]]:
        """The start and stop of each stretch that stands out, with no `pause` of quiet slices inside it."""
        salience = self.salience[since:]
        peak = salience.max(initial=0)
        if peak <= _ONSET:
            return []
        active = since + np.flatnonzero(salience > min(max(peak**_PEAK_SHARE, _ONSET), _HIGHEST_ONSET))
        breaks = np.flatnonzero(active[1:] - active[:-1] > pause)
        return list(zip(active[[0, *(breaks + 1)]].tolist(), (active[[*breaks, -1]] + 1).tolist(), strict=True))

    def is_crowded(self, start: int, stop: int, pause: int) -> bool:
        """Whether something nearly as strong came shortly before a run, as before a syllable of running talk."""
        earlier = self.salience[max(start - 7 * pause // 3, 0) : max(start - pause // 3, 0)]
        return bool(_CROWDING * earlier.max(initial=0) > self.salience[start:stop].max())

    def fringed(self, start: int, stop: int, reach: int, since: int = 0) -> slice:
        """A run with up to `reach` slices of its faint beginning and end."""
        before, after = self.salience[max(start - reach, since) : start][::-1], self.salience[stop : stop + reach]
        lead, tail = (int(np.cumprod(side > _FRINGE).sum()) for side in (before, after))
        return slice(start - lead, stop + tail)


def loudness(powers: np.ndarray) -> np.ndarray:
    """Each slice's mean log power, in which a faint band counts as much as a strong one."""
    return np.log(powers + FAINTEST).sum(axis=1) / powers.shape[1]


def smoothed(values: np.ndarray) -> np.ndarray:
    """Each row averaged with its neighbours."""
    padded = np.concatenate([values[:1], values, values[-1:]])
    return 0.3 * (padded[:-2] + padded[2:]) + 0.4 * values


def quantile(values: np.ndarray, share: float) -> float:
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])


def _quiet(levels: np.ndarray) -> np.ndarray:
    smooth = smoothed(levels)
    return smooth <= quantile(smooth, _QUIET_SHARE) + _QUIET_BAND
