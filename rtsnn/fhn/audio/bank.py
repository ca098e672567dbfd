"""The resonator bank. A band is two FHN nodes in series, and the bands add up to the delayed input."""

from typing import Any, NamedTuple

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, lanes, maximum, store
from rtsnn.compiler.records import WIDTH, pack, record
from rtsnn.fhn.graph import neighbour_sum
from rtsnn.fhn.nodes import flush_tiny
from rtsnn.settings import HIGHEST_AUDIO_HZ

LATENCY_S = 0.012
COUPLING = 0.01
SPEECH_BANDS, SPEECH_HZ = 56, 8000  # these bands are the same at every rate, so that one trained gate serves all
MAX_BLOCKS = 10  # at 192 kHz
BANDS = record("v1 w1 kept1 v2 w2 kept2 cubic")

_HALF_WIDTH = 0.95  # of one node's resonance, in band spacings
_READ_AT = 2.3  # when a band's ringing is read, in decay times; sooner would blur the bands, later would need more
_LOWEST_HZ = 50  # below this the sum need not be flat
_POINTS_A_BAND = 6
_RIDGE = 1e-4


class Bank(NamedTuple):
    centres_hz: np.ndarray
    constants: np.ndarray
    """For each block of bands, padded with zeros. `to_power` scales a band's covariance with the input to its power."""
    lags: np.ndarray
    """For each block, the frames by which its output trails the input."""
    latency: int


def design(sample_rate: float) -> Bank:
    """Tune the nodes, then solve for the mix of each band's `v` and `w` that makes the sum flat."""
    edges = _spread_out(sample_rate)
    probes, edges = edges[1:-1], edges[::_POINTS_A_BAND]
    centres, latency = (edges[1:] + edges[:-1]) / 2, int(LATENCY_S * sample_rate)
    decay = 2 * np.pi * _HALF_WIDTH * np.diff(edges) / sample_rate
    damping, turn = -np.expm1(-2 * decay), 2 * np.pi * centres / sample_rate
    gain = damping * np.cos(turn / 2)  # a node's `v` then swings as far as its drive, at its own frequency
    recovery = (2 - damping) * (1 - np.cos(turn))
    retain = 1 - damping - recovery
    spare = np.minimum(damping, (2 - damping) * np.cos(turn / 2) ** 2 / 2)  # the damping that can safely be added
    ringing = [round(_READ_AT / decay[start : start + WIDTH].mean()) for start in range(0, len(decay), WIDTH)]
    lags = np.minimum(np.array(ringing) + 1, latency - 1)

    delay = np.exp(-2j * np.pi * probes / sample_rate)[:, None]
    node = gain * (1 - delay) / (1 - (1 + retain) * delay + (retain + recovery) * delay**2)
    v = (node * delay) ** 2 / delay ** np.repeat(lags, WIDTH)[: len(centres)]
    w = v * recovery * delay / (1 - delay)
    read_v, read_w = np.split(_flattest_mix(np.hstack([v, w]), np.where(probes < _LOWEST_HZ, 0.05, 1)), 2)
    response, widths = read_v * v + read_w * w, np.gradient(probes)
    to_power = widths @ np.abs(response) ** 2 / (widths @ response.real)
    readout = {"read_v": read_v, "read_w": read_w, "to_power": to_power}
    constants = pack(retain=retain, gain=gain, recovery=recovery, damping=damping, least=retain - spare, **readout)
    return Bank(centres, constants, lags, latency)


def _spread_out(sample_rate: float) -> np.ndarray:
    """Bands lie 35 Hz apart where harmonics can be told apart, then 6%, then ever wider above speech."""
    hz = np.linspace(0, 1, 4097) ** 2 * HIGHEST_AUDIO_HZ / 2
    spacing = np.sqrt(36**2 + (0.06 * hz) ** 2 + (hz**2 / 300e3) ** 2)
    bands_below = np.r_[0, np.cumsum(np.diff(hz) / spacing[1:])]
    bands_below *= SPEECH_BANDS / np.interp(SPEECH_HZ, hz, bands_below)
    top = float(np.interp(sample_rate / 2, hz, bands_below))
    edges = np.r_[: round(top), top]  # the last band is stretched or squeezed to end at half the rate
    points = np.interp(np.arange(_POINTS_A_BAND * round(top) + 1) / _POINTS_A_BAND, np.arange(len(edges)), edges)
    return np.interp(points, bands_below, hz)


def _flattest_mix(responses: np.ndarray, importance: np.ndarray) -> np.ndarray:
    """The real weights that bring the sum of the columns closest to one."""
    peaks = np.abs(responses).max(axis=0)
    scaled = responses / peaks * importance[:, None]
    products = scaled.real.T @ scaled.real + scaled.imag.T @ scaled.imag
    return np.linalg.solve(products + _RIDGE * np.eye(len(peaks)), importance @ scaled.real) / peaks


@helper
def resonate(v: Lanes, w: Lanes, kept: Lanes, drive: Lanes, fixed: Any, band: Any) -> tuple[Lanes, Lanes, Lanes]:
    """v' = kept v - w + gain drive, w' = w + recovery v, and kept' = retain - cubic v^2.

    The step is explicit, since the division in `nodes.step` would more than double the time that a sample takes; a
    floor under `kept` makes it stable. The cubic term's v^2 is a sample old, so that v' need not wait for it.
    """
    next_kept = maximum(fixed.retain - band.cubic * v * v, fixed.least)
    return kept * v + (fixed.gain * drive - w), w + fixed.recovery * v, next_kept


@helper
def retune(block: Any, constants: Any, level: float, cubic: float) -> None:
    """Scale the cubic term to the input's level, and let silent nodes come to rest."""
    band, fixed = lanes(block), lanes(constants)
    band.cubic = fixed.damping * (cubic / (level * level))
    band.v1, band.w1 = flush_tiny(band.v1), flush_tiny(band.w1)
    band.v2, band.w2 = flush_tiny(band.v2), flush_tiny(band.w2)


@helper
def couple(blocks: np.ndarray, links: np.ndarray, potentials: np.ndarray) -> None:
    """v_i += COUPLING sum_j weight_ij (v_j - v_i), among the first nodes; each row of weights sums to one."""
    for block in range(len(blocks)):
        store(potentials, block * WIDTH, lanes(blocks[block]).v1)
    for block in range(len(blocks)):
        band = lanes(blocks[block])
        band.v1 += COUPLING * (neighbour_sum(links[block], potentials) - band.v1)
