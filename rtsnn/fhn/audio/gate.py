"""How far each band is open.

A band's covariance with the input over the window, as a multiple of what noise alone gives, is the evidence of
speech in it. That, the same from its neighbours on the graph, and a few cues made from them cast a weighted vote:

    gate = 1 / (1 + exp(-sum_k weight_k cue_k))
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import (
    Lanes,
    absolute,
    clip,
    lanes,
    load,
    maximum,
    minimum,
    rough_exp2,
    rough_log2,
    splat,
    store,
    total,
)
from rtsnn.compiler.records import WIDTH, bundle, pack, record
from rtsnn.fhn.audio import floor, pitch
from rtsnn.fhn.audio.bank import MAX_BLOCKS
from rtsnn.fhn.audio.floor import assume, follow, lowest
from rtsnn.fhn.audio.pitch import expected, weigh
from rtsnn.fhn.graph import neighbour_sum
from rtsnn.fhn.window import SUMS, correlation, moments

# Each cue's weight at these frequencies, and in between by interpolation.
# benchmarks/audio_fit.py fits the weights, MEMORY_S, DOUBT and their like in floor.py and pitch.py.
ANCHORS_HZ = 100, 800, 5000
WEIGHTS = {
    "window": (0.99, 1.13, 1.45),  # the band's covariance over the window, against its floor
    "fresh": (0.15, -0.72, 0.29),  # its power in the newest slot, likewise
    "lasting": (0.70, 0.24, 0.74),  # its power over the last syllable or so
    "crest": (-0.02, -0.22, -0.89),  # its latest peak, which marks the tail of a click
    "gate": (-0.80, -1.36, -2.28),  # its last vote
    "neighbours": (0.94, 1.33, 0.63),  # `fresh`, averaged over its neighbours on the graph
    "harmonic": (7.18, 7.64, 0.00),  # whether it lies on a harmonic of the likely pitch
    "loudness": (-0.41, 1.08, -0.13),  # its power against the voice's recent peak
    "headroom": (-0.41, 0.21, 0.52),  # that peak against its floor
    "voice": (1.60, 2.16, -0.53),  # `fresh`, averaged over VOICE_HZ
    "voice_lately": (0.39, -1.11, -0.66),  # the same, remembered
    "hiss": (-0.81, -0.22, 0.27),  # `fresh`, averaged over HISS_HZ
    "roughness": (-1.73, -0.13, 1.01),  # how far the voice's bands stand out from their neighbours
    "youth": (20.01, 8.64, 3.89),  # 1 at first, while the floor may be speech; then it fades
    "bias": (-3.02, -5.37, -4.91),
}
MEMORY_S = {"lasting": 0.36, "crest": 0.0097, "voice": 1.0, "peak": 6.2}
YOUTH_S = 0.25
SLOTS = 4
DOUBT = 0.2  # at first the minimum may be speech, so the floor starts this many nats under it
VOICE_HZ, HISS_HZ = (100, 1000), (2000, 7000)

BAND = record("gate gain glide correlation power fresh crest lasting", floor=floor.FLOOR, ring=(SUMS, SLOTS))
GATE = record(
    "",
    bands=(BAND, MAX_BLOCKS),
    fits=(np.float32, pitch.PITCHES),
    voice_lately=np.float32,
    peak=np.float32,
    heard=np.int64,
    unsettled=np.int64,
)
_EACH_BAND = np.float32, MAX_BLOCKS * WIDTH
SCRATCH = record("", evidence=_EACH_BAND, pooled=_EACH_BAND, contrast=_EACH_BAND, chances=(np.float32, pitch.PITCHES))

_NOTHING = 1e-24
_MAX_RATIO, _MAX_LASTING = 1e4, 1e3  # bounded, so that a bang is soon forgotten
_MAX_SHARED = 3.0  # so that one loud band cannot pass for a voice
_LN_2 = math.log(2)


def design(centres_hz: np.ndarray, hop_s: float) -> dict[str, np.ndarray]:
    place, anchors = np.log(centres_hz), np.log(ANCHORS_HZ)
    voice, hiss = ((centres_hz > low) & (centres_hz < high) for low, high in (VOICE_HZ, HISS_HZ))
    memories = MEMORY_S | {"floor": floor.FOLLOW_S, "pitch": pitch.MEMORY_S}
    rates = {name: np.float32(-math.expm1(-hop_s / seconds)) for name, seconds in memories.items()}
    combs = pitch.combs(centres_hz).astype(np.float32)
    return {
        "weights": pack(**{cue: np.interp(place, anchors, weights) for cue, weights in WEIGHTS.items()}),
        "shares": pack(voice=voice / voice.sum(), hiss=hiss / hiss.sum()),
        "rates": bundle(**rates),
        "combs_by_band": combs.T,
        "combs_by_pitch": combs,
        "span_hops": np.array(round(floor.SPAN_S / hop_s)),
    }


@helper
def measure(gate: Any, design: Any, slot: int, sounding: bool) -> None:
    """Read the window, whose newest slot is `slot`. Floors learn only from a window without a mute in it."""
    gate.unsettled = max(gate.unsettled - 1, 0) if sounding else SLOTS * (gate.heard > 0)
    learning = sounding and gate.unsettled == 0
    trust = math.exp(-DOUBT * _youth(gate, design))
    spans, into_span = divmod(gate.heard, design.span_hops)
    for block in range(design.blocks):
        state, band = gate.bands[block], lanes(gate.bands[block])
        var_x, var_y, covariance = moments(state.ring, SLOTS * design.hop)
        band.correlation = correlation(var_x, var_y, covariance)
        # A loud sound in another band leaks into a short window's covariance; the variance bounds the error.
        band.power = clip(covariance * lanes(design.bank[block]).to_power, 0.4 * var_y, 2 * var_y) + _NOTHING
        band.fresh = lanes(state.ring[slot]).yy * (1 / design.hop)
        if gate.heard <= SLOTS:
            follow(state.floor, band.power, trust * assume(state.floor, band.power), band.gate, 0.0)
        elif learning:
            least = lowest(state.floor, band.power, spans % floor.SPANS, into_span == 0)
            follow(state.floor, band.power, trust * least, band.gate, design.rates[0].floor)
    gate.heard += learning


@helper
def vote(gate: Any, design: Any, scratch: Any) -> None:
    rates = design.rates[0]
    voice, hiss = _gather_evidence(gate, design, scratch)
    roughness = _pool_evidence(design, scratch)
    weigh(gate.fits, design.combs_by_band, scratch.contrast, rates.pitch, scratch.chances)
    gate.voice_lately += rates.voice * (voice - gate.voice_lately)
    youth = splat(_youth(gate, design))
    for block in range(design.blocks):
        band, weight = lanes(gate.bands[block]), lanes(design.weights[block])
        per_noise = 1 / lanes(gate.bands[block].floor).noise
        band.lasting += rates.lasting * (minimum(band.power * per_noise, _MAX_LASTING) - band.lasting)
        band.crest = maximum(band.crest * (1 - rates.crest), minimum(band.fresh * per_noise, _MAX_RATIO))
        own = (
            weight.window * _evidence(band.power * per_noise)
            + weight.fresh * load(scratch.evidence, block * WIDTH)
            + weight.lasting * _evidence(band.lasting)
            + weight.crest * _evidence(band.crest)
            + weight.gate * band.gate
        )
        others = (
            weight.neighbours * load(scratch.pooled, block * WIDTH)
            + weight.harmonic * expected(design.combs_by_pitch, block * WIDTH, scratch.chances)
            + weight.loudness * _evidence(band.fresh / gate.peak)
            + weight.headroom * _evidence(gate.peak * per_noise)
        )
        overall = weight.voice * voice + weight.voice_lately * gate.voice_lately + weight.hiss * hiss
        overall += weight.roughness * roughness + weight.youth * youth + weight.bias
        opened = 1 / (1 + rough_exp2((own + others + overall) * (-1 / _LN_2))) if design.gated else splat(1)
        band.gain, band.glide, band.gate = band.gate, (opened - band.gate) * (1 / design.hop), opened


@helper
def _youth(gate: Any, design: Any) -> float:
    return math.exp(-min(gate.heard * design.hop_s / YOUTH_S, 20))


@helper
def _evidence(ratio: Lanes) -> Lanes:
    return _LN_2 * rough_log2(1 + minimum(ratio, _MAX_RATIO))


@helper
def _gather_evidence(gate: Any, design: Any, scratch: Any) -> tuple[float, float]:
    """Note each band's newest evidence and the voice's peak power; return the mean evidence of voice and of hiss."""
    voice = hiss = passed = noise = splat(0)
    for block in range(design.blocks):
        band, share, under = lanes(gate.bands[block]), lanes(design.shares[block]), lanes(gate.bands[block].floor).noise
        evidence = _evidence(band.fresh / under)
        store(scratch.evidence, block * WIDTH, evidence)
        voice += share.voice * minimum(evidence, _MAX_SHARED)
        hiss += share.hiss * minimum(evidence, _MAX_SHARED)
        passed += share.voice * band.gate * band.power
        noise += share.voice * under
    gate.peak = min(max(gate.peak * (1 - design.rates[0].peak), total(passed), _NOTHING), _MAX_RATIO * total(noise))
    return total(voice), total(hiss)


@helper
def _pool_evidence(design: Any, scratch: Any) -> float:
    """Average each band's neighbours, and return how far the voice's bands stand out from theirs."""
    roughness = splat(0)
    for block in range(design.blocks):
        own = load(scratch.evidence, block * WIDTH)
        pooled = neighbour_sum(design.links[block, : design.link_count], scratch.evidence) if design.coupled else own
        store(scratch.pooled, block * WIDTH, pooled)
        store(scratch.contrast, block * WIDTH, own - pooled)
        roughness += lanes(design.shares[block]).voice * absolute(own - pooled)
    return total(roughness)
