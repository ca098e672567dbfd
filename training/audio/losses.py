"""What the gate is trained on: waveform and compressed spectral errors, and stand-ins for STOI and PESQ.

Outputs and speech are (streams, frames), lined up, and the speech has about unit power where it sounds.
"""

import jax
import jax.numpy as jnp
import numpy as np

from training.audio.corpus import RATE

WEIGHTS = {"waveform": 0.1, "spectrum": 5.0, "intelligibility": 15.0, "disturbance": 1.0}

_STRIDE = 256
_WINDOW = np.float32(np.hanning(2 * _STRIDE + 1)[:-1] / np.sqrt(0.75 * _STRIDE**2))  # the bins add up to the power
_HZ = np.fft.rfftfreq(2 * _STRIDE, 1 / RATE)[:, None]
_THIRDS = np.float32(np.rint(3 * np.log2(np.maximum(_HZ, 1) / 150)) == np.arange(15))
_SEGMENT, _SYLLABLE = 24, 20  # in strides
_LEAST_ERROR = 10**-3.8  # less than this is not worth trading for


def terms(output: jax.Array, speech: jax.Array) -> dict[str, jax.Array]:
    """Each loss in `WEIGHTS`, for each stream."""
    heard, spoken = _spectra(output), _spectra(speech)
    talking = jnp.minimum(10 * (speech**2).mean(axis=1), 1)
    return {
        "waveform": 10 * jnp.log10(((output - speech) ** 2).mean(axis=1) + _LEAST_ERROR),
        "spectrum": jnp.sqrt(((_compressed(heard) - _compressed(spoken)) ** 2).sum(axis=2).mean(axis=1) + 1e-4) / 4,
        "intelligibility": talking * (1 - _intelligibility(heard, spoken)),
        "disturbance": talking * _disturbance(heard, spoken),
    }


def _spectra(sounds: jax.Array) -> jax.Array:
    halves = _in_groups(sounds, _STRIDE)
    spectra = jnp.fft.rfft(jnp.concatenate([halves[:, :-1], halves[:, 1:]], axis=-1) * _WINDOW)
    return spectra.real**2 + spectra.imag**2


def _compressed(power: jax.Array) -> jax.Array:
    """The magnitude to the power 0.375, in square roots, which are quicker than a general power."""
    fourth_root = jnp.sqrt(jnp.sqrt(power + 1e-8))
    return fourth_root / jnp.sqrt(jnp.sqrt(fourth_root))


def _intelligibility(heard: jax.Array, spoken: jax.Array) -> jax.Array:
    """After STOI (Taal et al., 2011): how the envelopes of third octaves correlate over short segments."""
    segments = np.arange(0, spoken.shape[1] - _SEGMENT + 1, 6)[:, None] + np.arange(_SEGMENT)
    sounding = (spoken.sum(axis=-1, keepdims=True) > 1e-3)[:, segments]

    def mean(values: jax.Array) -> jax.Array:
        return (values * sounding).sum(axis=2, keepdims=True) / (sounding.sum(axis=2, keepdims=True) + 1e-6)

    def size(values: jax.Array) -> jax.Array:
        return jnp.sqrt(mean(values**2) + 1e-9)

    got, wanted = (jnp.sqrt(spectra @ _THIRDS + 1e-9)[:, segments] for spectra in (heard, spoken))
    got = jnp.minimum(got * size(wanted) / size(got), 6.62 * wanted)
    got, wanted = got - mean(got), wanted - mean(wanted)
    correlation = mean(got * wanted) / size(got) / size(wanted)
    return (correlation * sounding).mean(axis=(1, 2, 3)) / (sounding.mean(axis=(1, 2, 3)) + 1e-6)


def _critical_bands() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Bins gathered into bands a third to half a Bark wide, the bands' widths, and their thresholds of hearing."""
    bark = (13 * np.arctan(0.00076 * _HZ) + 3.5 * np.arctan((_HZ / 7500) ** 2))[1:-1, 0]
    band = np.searchsorted(np.cumsum(np.linspace(0.32, 0.58, 48)), bark - 0.16)
    members = band[:, None] == np.unique(band)
    widths, khz = np.gradient(bark) @ members, _HZ[1:-1, 0] @ members / members.sum(axis=0) / 1000
    threshold_db = 3.64 * khz**-0.8 - 6.5 * np.exp(-0.6 * (khz - 3.3) ** 2) + 1e-3 * khz**4  # Terhardt, 1979
    rumble = 1 / (1 + (100 / _HZ[1:-1]) ** 4)
    gather = np.pad(members * rumble * 0.45 / widths, ((1, 1), (0, 0)))
    return np.float32(gather), np.float32(widths), np.float32(10 ** (threshold_db / 10))


_GATHER, _WIDTHS, _THRESHOLDS = _critical_bands()
_LISTENING_LEVEL = 2e8  # over the threshold at 1 kHz


def _disturbance(heard: jax.Array, spoken: jax.Array) -> jax.Array:
    """After PESQ (Rix et al., 2001): audible errors in loudness; added sound counts again, the worst moments most."""

    def loudness(power: jax.Array) -> jax.Array:
        return 0.187 * (2 * _THRESHOLDS) ** 0.23 * jnp.maximum((0.5 + 0.5 * power / _THRESHOLDS) ** 0.23 - 1, 0)

    def overall(errors: jax.Array) -> jax.Array:
        errors = 45 * jnp.tanh(errors / 45 * ((wanted.sum(axis=-1) + 1e5) / 1e7) ** -0.04)
        return jnp.sqrt((((_in_groups(errors, _SYLLABLE) ** 6).mean(axis=-1) + 1e-9) ** (1 / 3)).mean(axis=1))

    gain = _LISTENING_LEVEL / (spoken[..., 10:104].sum(axis=-1).mean(axis=1)[:, None, None] + 0.02)
    got, wanted = gain * (heard @ _GATHER), gain * (spoken @ _GATHER)
    # A listener forgives a slow change of volume.
    volume = jnp.clip((wanted.sum(axis=-1, keepdims=True) + 5e3) / (got.sum(axis=-1, keepdims=True) + 5e3), 3e-4, 5)
    got *= 0.8 * volume + 0.2 * jnp.concatenate([volume[:, :1], volume[:, :-1]], axis=1)
    loud, right = loudness(got), loudness(wanted)
    audible = jnp.maximum(jnp.abs(loud - right) - 0.25 * jnp.minimum(loud, right), 0) * _WIDTHS
    excess = jnp.minimum((got + 50) / (wanted + 50), 8) ** 1.2
    added = audible * excess * jax.nn.sigmoid(2 * (excess - 3))
    return 0.1 * overall(jnp.sqrt(_WIDTHS.sum() * (audible**2).sum(axis=-1) + 1e-9)) + 0.031 * overall(
        added.sum(axis=-1)
    )


def _in_groups(rows: jax.Array, size: int) -> jax.Array:
    return rows[:, : rows.shape[1] // size * size].reshape(len(rows), -1, size)
