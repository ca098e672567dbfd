"""Training speech as a listener might get it: another voice, pace, room, microphone, noise and layout of bands.

All of it is done to power spectra, which is near enough and far quicker than doing it to samples.
"""

import numpy as np
import torch

from rtsnn.listener import phones
from training.phones import corpus

STEPS = 96  # in a scene
_FINE_HZ = np.geomspace(700, 8700, 112) - 700  # bands in which spectra are kept: finer than any model's
_LAYOUTS = 512


def _triangles(corners: np.ndarray, hz: np.ndarray) -> np.ndarray:
    """The weights of frequencies in bands, where each band's add up to 1."""
    weights = np.column_stack([np.interp(hz, corners[at : at + 3], [0, 1, 0]) for at in range(len(corners) - 2)])
    return (weights / (weights.sum(axis=0) + 1e-9)).astype(np.float32)


def fine_spectra(samples: np.ndarray) -> np.ndarray:
    bins = np.fft.rfftfreq(corpus.WINDOW, 1 / corpus.RATE)
    fine = corpus.spectra(samples) @ _triangles(np.r_[-40, _FINE_HZ, 8080], bins)
    return (fine / (fine.sum(axis=1).mean() + 1e-20)).astype(np.float32)


def _layout(rng: np.random.Generator) -> np.ndarray:
    """From fine spectra to the network's bands, by way of a longer or shorter vocal tract and some model's bands."""
    top, knee = rng.choice([4000, 8000, 8000, 8000, 16_000]), np.exp(rng.uniform(np.log(300), np.log(3000)))
    corners = np.geomspace(knee, top + knee, 42) - knee
    hz, stretch = np.linspace(0, 8000, 801), np.exp(rng.uniform(-0.16, 0.16))
    densities = np.array([np.interp(hz * stretch, _FINE_HZ, band) for band in np.eye(len(_FINE_HZ))])
    powers = densities @ _triangles(corners, hz) * (corners[2:] - corners[:-2])
    return (powers @ phones.between(corners)).astype(np.float32)


def calls(rng: np.random.Generator, count: int) -> np.ndarray:
    """Beeps, cries and knocks, of which recordings of noise have few."""
    made = []
    for _ in range(count):
        along = np.linspace(0, 1, int(corpus.RATE * rng.uniform(0.1, 1.2)))
        bends = np.interp(along, np.linspace(0, 1, 4), rng.normal(0, rng.uniform(0, 0.4), 4))
        hz = np.exp(rng.uniform(np.log(280), np.log(2500)) + bends)
        orders = np.arange(1, rng.integers(2, 12)) ** rng.choice([1, 1, rng.uniform(1, 1.5)])
        phases = np.outer(np.cumsum(hz) * 2 * np.pi / corpus.RATE, orders)
        tone = (np.sin(phases) * (np.outer(hz, orders) < 7900)) @ (rng.lognormal(0, 1, len(orders)) / orders)
        envelope = np.sin(np.pi * along) ** rng.uniform(0, 2) if rng.random() < 0.6 else np.exp(-12 * along)
        rough = tone / tone.std() + rng.normal(0, 10 ** rng.uniform(-2.5, 0), len(tone))
        made.append(np.pad(envelope * rough, (0, rng.integers(6000))))
    return np.concatenate(made)


class Scenes:
    def __init__(self, speech: torch.Tensor, noise: torch.Tensor, rng: np.random.Generator) -> None:
        """Takes fine spectra: `(pieces, slices, bands)` of speech, and `(slices, bands)` of noise."""
        self._speech, self._noise = speech, noise[: len(noise) // 3 * 3].view(-1, 3, noise.shape[1]).sum(1)
        self._layouts = torch.from_numpy(np.array([_layout(rng) for _ in range(_LAYOUTS)]))
        self._tilts = torch.cos(torch.outer(torch.arange(1, 6.0), torch.linspace(0, np.pi, len(_FINE_HZ))))
        self._tilts /= torch.arange(1, 6.0)[:, None] ** 0.7

    def draw(self, count: int) -> tuple[torch.Tensor, ...]:
        """Powers in the network's bands; the piece and the teacher's frame of each step; and where there is speech."""

        def uniform(low: float, high: float) -> torch.Tensor:
            return torch.empty(count, 1).uniform_(low, high)

        def chance(share: float) -> torch.Tensor:
            return uniform(0, 1) < share

        def coloured(powers: torch.Tensor) -> torch.Tensor:
            return powers * torch.exp(torch.randn(count, 5) @ self._tilts * uniform(0.2, 1.3))[:, None]

        def noise(low_db: float, high_db: float) -> torch.Tensor:
            powers = coloured(self._noise[torch.randint(len(self._noise) - STEPS, (count, 1)) + steps])
            return powers * (10 ** (uniform(low_db, high_db) / 10) / (powers.sum(2).mean(1, True) + 1e-9))[..., None]

        steps, pieces = torch.arange(STEPS), torch.randint(len(self._speech), (count, 1))
        sway = torch.nn.functional.interpolate(torch.randn(count, 1, 12), 3 * STEPS, mode="linear")[:, 0]
        places = torch.exp(uniform(-0.6, 0.15) + 0.2 * sway).cumsum(1)
        places = (places + uniform(0, 1) * (self._speech.shape[1] - 5 - places[:, -1:])).long()
        spoken = self._speech[pieces, places].view(count, STEPS, 3, -1).sum(2)
        # Words begin and end in silence more often in use than in reading, and some scenes have none.
        heard = (steps >= uniform(-STEPS, STEPS / 2)) & (steps < uniform(STEPS / 2, 2 * STEPS)) & chance(0.85)
        is_speech = heard & (spoken.sum(2) > 3e-3)
        spoken = coloured(spoken * heard[..., None])
        spoken = spoken / (spoken.sum(2).mean(1, True) + 1e-9)[..., None]

        ago = steps[:, None] - steps
        echoes = torch.exp(-ago.clamp(0) / uniform(0.3, 2)[..., None]) * (ago > 0)
        spoken = spoken + (echoes * (chance(0.5) * uniform(0, 0.8) ** 2)[..., None]) @ spoken
        others = self._speech[pieces.roll(1, 0), places[:, 1::3]] * (chance(0.15) * 10 ** uniform(-3, -1.2))[..., None]
        powers = spoken + others * heard[..., None] + noise(-45, -4) * chance(0.9)[..., None] + 1e-12
        powers = powers @ self._layouts[torch.randint(_LAYOUTS, (count,))]
        frames = places[:, 1::3] * corpus.HOP / corpus.TEACHER_HOP
        return powers, pieces, frames.round().long(), is_speech
