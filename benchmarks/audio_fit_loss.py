"""What the audio preset is fitted to: SI-SDR, and stand-ins for STOI and PESQ that have gradients."""

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.audio_fit_mixes import RATE

_STRIDE = 256
_HZ = np.fft.rfftfreq(2 * _STRIDE, 1 / RATE)[:, None]
_THIRDS = (np.rint(3 * np.log2(np.maximum(_HZ, 1) / 150)) == np.arange(15)).astype(np.float32)
_BARK = 13 * np.arctan(0.00076 * _HZ) + 3.5 * np.arctan((_HZ / 7500) ** 2)
_HALF_BARKS = (np.minimum(np.floor(2 * _BARK), 41) == np.arange(2, 42)).astype(np.float32)
_BEST_DB = 35  # more than this is not worth trading for
_SEGMENT, _SYLLABLE = 24, 20  # in strides


def loss(output: jax.Array, speech: jax.Array) -> jax.Array:
    """Both are (mixes, frames), lined up. Noise before the first word counts for less, and at first not at all."""
    begun = jnp.cumsum(speech != 0, axis=1) > 0
    output *= jnp.maximum(begun, 0.4 * (np.arange(output.shape[1]) > RATE // 2))
    level = (output * speech).sum(axis=1) / (speech**2).sum(axis=1)
    kept = level[:, None] * speech
    si_sdr = -10 * jnp.log10(((output - kept) ** 2).sum(axis=1) / (kept**2).sum(axis=1) + 10 ** (-_BEST_DB / 10))
    heard, spoken = _spectra(output), _spectra(speech)
    quality = 0.5 * si_sdr + 50 * _intelligibility(heard, spoken) - 6 * jnp.log(_disturbance(heard, spoken) + 0.04)
    return (5 * (1 - level) ** 2 + 15 * jnp.maximum(0.9 - level, 0) ** 2 - quality).mean()


def _spectra(sounds: jax.Array) -> jax.Array:
    halves = _in_groups(sounds, _STRIDE)
    spectra = jnp.fft.rfft(jnp.concatenate([halves[:, :-1], halves[:, 1:]], axis=-1) * np.hanning(2 * _STRIDE))
    return spectra.real**2 + spectra.imag**2


def _intelligibility(heard: jax.Array, spoken: jax.Array) -> jax.Array:
    """After STOI: how the envelopes of third octaves correlate over short segments, silence apart."""
    segments = np.arange(0, spoken.shape[1] - _SEGMENT, 4)[:, None] + np.arange(_SEGMENT)
    energy = spoken.sum(axis=-1, keepdims=True)
    sounding = (energy > 1e-4 * energy.max(axis=1, keepdims=True))[:, segments]

    def mean(values: jax.Array) -> jax.Array:
        return (values * sounding).sum(axis=2, keepdims=True) / (sounding.sum(axis=2, keepdims=True) + 1e-6)

    def size(values: jax.Array) -> jax.Array:
        return jnp.sqrt(mean(values**2) + 1e-9)

    got, wanted = (jnp.sqrt(spectra @ _THIRDS + 1e-6)[:, segments] for spectra in (heard, spoken))
    got = jnp.minimum(got * size(wanted) / size(got), 6.62 * wanted)
    got, wanted = got - mean(got), wanted - mean(wanted)
    correlation = mean(got * wanted) / size(got) / size(wanted)
    return (correlation * sounding).mean(axis=(1, 2, 3)) / sounding.mean(axis=(1, 2, 3))


def _disturbance(heard: jax.Array, spoken: jax.Array) -> jax.Array:
    """After PESQ: audible errors in loudness, with added sound counted again and the worst moments counted most."""

    def levelled(power: jax.Array) -> jax.Array:
        return power / power[..., 4:].sum(axis=-1).mean(axis=1)[:, None, None]

    def overall(errors: jax.Array) -> jax.Array:
        return jnp.sqrt((((_in_groups(errors, _SYLLABLE) ** 6).mean(axis=-1) + 1e-18) ** (1 / 3)).mean(axis=1))

    got, wanted = levelled(heard @ _HALF_BARKS), levelled(spoken @ _HALF_BARKS)
    loud, right = (got + 1e-5) ** 0.23, (wanted + 1e-5) ** 0.23
    audible = jnp.maximum(jnp.abs(loud - right) - 0.25 * jnp.minimum(loud, right), 0)
    excess = jnp.minimum(((got + 1e-4) / (wanted + 1e-4)) ** 1.2, 12)
    added = audible * excess * jax.nn.sigmoid(2 * (excess - 3))
    return overall(jnp.sqrt((audible**2).mean(axis=-1) + 1e-9)) + 0.12 * overall(added.mean(axis=-1))


def _in_groups(rows: jax.Array, size: int) -> jax.Array:
    return rows[:, : rows.shape[1] // size * size].reshape(len(rows), -1, size)
