"""The audio preset as a function of its constants that JAX can differentiate. Keep it in step with `gate.py`.

The bank is taken as linear and uncoupled, so that it can run once, outside the gradient.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numba
import numpy as np

from benchmarks.audio_fit_mixes import RATE
from rtsnn.compiler.lanes import lanes, splat, store
from rtsnn.compiler.records import WIDTH, aligned
from rtsnn.fhn.audio import bank, floor, gate, pitch
from rtsnn.fhn.audio.bank import resonate
from rtsnn.fhn.audio.preset import WINDOW_S
from rtsnn.fhn.graph import REWIRING, link_weights

Constants = dict[str, Any]
"""Each cue's weights at the anchors, and each other constant under its name in the preset."""

BANK = bank.design(RATE)
HOP = round(WINDOW_S * RATE / gate.SLOTS)

_HZ, _HOP_S = BANK.centres_hz, HOP / RATE
_SPAN_HOPS = round(floor.SPAN_S / _HOP_S)
_LINKS = link_weights(len(_HZ), REWIRING, seed=0)
_NEIGHBOURS = _LINKS / _LINKS.sum(axis=0)
_FROM_ANCHORS = np.array([np.interp(np.log(_HZ), np.log(gate.ANCHORS_HZ), row) for row in np.eye(len(gate.ANCHORS_HZ))])
_COMBS = np.pad(pitch.combs(_HZ), ((0, 0), (0, len(_HZ) - pitch.BANDS)))


class Bands(NamedTuple):
    outputs: np.ndarray
    """(mixes, hops, HOP, bands), as they reach the gates."""
    power: np.ndarray
    """(hops, mixes, bands), over the window."""
    fresh: np.ndarray
    """Likewise, over the newest slot."""


def split(mixes: np.ndarray) -> Bands:
    count, hops = len(mixes), mixes.shape[1] // HOP
    outputs = aligned((count, hops, HOP, len(_HZ)), np.float32)
    xy, yy = slots = np.zeros((2, count, hops, len(_HZ)), np.float32)
    for index, mix in enumerate(np.pad(mixes, ((0, 0), (BANK.latency, 0)))):
        _resonate(mix, BANK.constants, np.zeros(1, bank.BANDS), BANK.lags, outputs[index], xy[index], yy[index])
    padded = np.pad(slots, ((0, 0), (0, 0), (gate.SLOTS - 1, 0), (0, 0)))
    covariance, variance = np.mean([padded[:, :, slot : slot + hops] for slot in range(gate.SLOTS)], axis=0)
    power = np.clip(covariance * BANK.constants["to_power"].ravel(), 0.4 * variance, 2 * variance)
    return Bands(outputs, power.swapaxes(0, 1) + 1e-12, yy.swapaxes(0, 1))


@numba.njit
def _resonate(padded: Any, constants: Any, at_rest: Any, lags: Any, outputs: Any, xys: Any, yys: Any) -> None:
    hops, _, bands = outputs.shape
    latency = len(padded) - hops * HOP
    for block, lag in enumerate(lags):
        fixed, linear = lanes(constants[block]), lanes(at_rest[0])
        v1 = w1 = v2 = w2 = splat(0)
        for hop in range(hops):
            xy = yy = splat(0)
            for frame in range(hop * HOP, (hop + 1) * HOP):
                y = fixed.read_v * v2 + fixed.read_w * w2
                v2, w2, _ = resonate(v2, w2, fixed.retain, v1, fixed, linear)
                v1, w1, _ = resonate(v1, w1, fixed.retain, splat(padded[frame + latency]), fixed, linear)
                xy, yy = xy + padded[frame + latency - lag] * y, yy + y * y
                if frame + latency - lag < hops * HOP:
                    store(outputs, (frame + latency - lag) * bands + block * WIDTH, y)
            store(xys, hop * bands + block * WIDTH, xy / HOP)
            store(yys, hop * bands + block * WIDTH, yy / HOP)


def clean(constants: Constants, bands: Bands) -> jax.Array:
    """The output, `BANK.latency` frames late. Over each hop a gain glides from the last vote but one to the last."""
    votes = jnp.pad(_gates(constants, bands), ((2, 0), (0, 0), (0, 0)))
    ends = jnp.einsum("mhfb,hmeb->mhef", bands.outputs, jnp.stack([votes[:-2], votes[1:-1]], axis=2))
    glide = np.arange(1, HOP + 1) / HOP
    return (ends[:, :, 0] * (1 - glide) + ends[:, :, 1] * glide).reshape(len(ends), -1)


class _State(NamedTuple):
    minima: jax.Array
    noise: jax.Array
    opened: jax.Array
    lasting: jax.Array
    crest: jax.Array
    lately: jax.Array
    peak: jax.Array
    fits: jax.Array


def _gates(constants: Constants, bands: Bands) -> jax.Array:
    weights = {cue: constants[cue] @ _FROM_ANCHORS for cue in gate.WEIGHTS}
    rates = {name: -jnp.expm1(-_HOP_S / value) for name, value in constants.items() if "_S" in name}

    def step(last: _State, now: tuple[Any, ...]) -> tuple[_State, jax.Array]:
        hop, power, fresh = now
        youth = jnp.exp(-hop * _HOP_S / gate.YOUTH_S)
        minima = _note(last.minima, hop, power)
        least = minima.min(axis=0) * jnp.exp(-constants["gate.DOUBT"] * youth)
        rise = jnp.minimum(power, constants["floor.STEP_UP"] * last.noise) - last.noise
        noise = last.noise + rates["floor.FOLLOW_S"] * (1 - last.opened) ** 2 * rise
        noise = jnp.clip(noise, constants["floor.LEAST"] * least, constants["floor.MOST"] * least)

        evidence = _evidence(fresh / noise)
        pooled, bounded = evidence @ _NEIGHBOURS, jnp.minimum(evidence, 3)
        lasting = last.lasting + rates["gate.MEMORY_S.lasting"] * (jnp.minimum(power / noise, 1e3) - last.lasting)
        crest = jnp.maximum(last.crest * (1 - rates["gate.MEMORY_S.crest"]), jnp.minimum(fresh / noise, 1e4))
        lately = last.lately + rates["gate.MEMORY_S.voice"] * (_mean(bounded) - last.lately)
        peak = jnp.maximum(last.peak * (1 - rates["gate.MEMORY_S.peak"]), _mean(last.opened * power) + 1e-12)
        peak = jnp.minimum(peak, 1e4 * _mean(noise))
        fits = last.fits + rates["pitch.MEMORY_S"] * ((evidence - pooled) @ _COMBS.T - last.fits)
        cues = {
            "window": _evidence(power / noise),
            "fresh": evidence,
            "lasting": _evidence(lasting),
            "crest": _evidence(crest),
            "gate": last.opened,
            "neighbours": pooled,
            "harmonic": jax.nn.softmax(constants["pitch.SHARPNESS"] * np.log(2) * fits) @ _COMBS,
            "loudness": _evidence(fresh / peak),
            "headroom": _evidence(peak / noise),
            "voice": _mean(bounded),
            "voice_lately": lately,
            "hiss": _mean(bounded, gate.HISS_HZ),
            "roughness": _mean(jnp.abs(evidence - pooled)),
            "youth": youth,
            "bias": 1,
        }
        opened = jax.nn.sigmoid(sum(weights[cue] * cues[cue] for cue in weights))
        return _State(minima, noise, opened, lasting, crest, lately, peak, fits), opened

    each, one = jnp.zeros_like(bands.power[0]), jnp.zeros_like(bands.power[0, :, :1])
    start = _State(jnp.stack([each] * floor.SPANS), each, each, each, each, one, one, each @ _COMBS.T)
    return jax.lax.scan(step, start, (jnp.arange(len(bands.power)), bands.power, bands.fresh))[1]


def _note(minima: jax.Array, hop: jax.Array, power: jax.Array) -> jax.Array:
    current = (hop // _SPAN_HOPS % floor.SPANS == np.arange(floor.SPANS))[:, None, None]
    opening = (hop <= gate.SLOTS) | (current & (hop % _SPAN_HOPS == 0))
    return jnp.where(opening, power, jnp.where(current, jnp.minimum(minima, power), minima))


def _evidence(ratio: jax.Array) -> jax.Array:
    return jnp.log1p(jnp.minimum(ratio, 1e4))


def _mean(values: jax.Array, between_hz: tuple[int, int] = gate.VOICE_HZ) -> jax.Array:
    inside = (between_hz[0] < _HZ) & (between_hz[1] > _HZ)
    return values @ (inside / inside.sum())[:, None]
