"""Why an alarm was raised, in plain words: how its most surprising windows differ from the nearest normal ones."""

import numpy as np

from rtsnn.monitor.model import Channel, Memory, Normal, width_of
from rtsnn.monitor.network import wait_of
from rtsnn.monitor.pyramid import CELLS, ENVELOPE, LINKS, SPECTRUM, VALUES

_LEAST_RUN = 4
_NEIGHBOURS = 8  # one normal window's spectrum is too rough to measure against
_CLEAR_DB, _SPIKE_SHARE = 3, 0.7
_DB_A_NEPER = 10 / np.log(10)


def reason_for(normal: Normal, index: int, pyramid: np.void, watch: np.void) -> str:
    channel, shares = normal.channels[index], watch["worst"].sum(axis=1)
    if stuck := _stuck(channel, pyramid):
        return stuck
    if shares[LINKS] > shares.sum() / 2:
        partner = int(np.argmax(np.abs(normal.links[index]) * (np.arange(len(normal.channels)) != index)))
        return f"it no longer agrees with {normal.names[partner] if normal.names else f'channel {partner}'}"
    values, spectra = (_witnesses(channel, watch, view) for view in (VALUES, SPECTRUM))
    if values and values[0].level == 0:
        change = _change(values[0], watch, 1)
        peak = change[np.abs(change).argmax()]
        if peak**2 > _SPIKE_SHARE * (change @ change):
            return f"a spike is {abs(peak) * channel.unit:.3g} {_side(peak)} normal"
    if values and shares[VALUES] > 0.45 * shares.sum():
        # The newer half, since the trouble may not yet fill a window.
        change = _change(_widest(values, 2 * wait_of(normal)), watch, 1)[CELLS // 2 :]
        if abs(change.mean()) > 1.5 * change.std():
            return f"the level is {abs(change.mean()) * channel.unit:.3g} {_side(change.mean())} normal"
    if spectra:
        nepers = _change(memory := _widest(spectra, wait_of(normal)), watch, _NEIGHBOURS)
        decibels, powers = _DB_A_NEPER * nepers, np.exp(watch["evidence"][SPECTRUM, memory.level, : len(nepers)])
        # A loud band leaks into quiet ones, so of those that moved most, name the one with the most power behind it.
        moved, overall = np.abs(decibels) > 0.7 * np.abs(decibels).max(), np.median(decibels)
        octave = int(np.argmax(moved * powers * np.abs(np.expm1(-nepers))))
        if abs(overall) > _CLEAR_DB and np.abs(decibels).max() < 1.6 * abs(overall):
            return f"the swings are {abs(overall):.0f} dB {_side(overall)} normal"
        if abs(decibels[octave]) > _CLEAR_DB:
            band = _band(normal.sample_rate / 2 ** (octave + 1))
            return f"{band} is {abs(decibels[octave]):.0f} dB {_side(decibels[octave])} normal"
    return f"the {'rhythm' if shares[ENVELOPE] > shares[VALUES] else 'waveform'} is unlike normal"


def _witnesses(channel: Channel, watch: np.void, view: int) -> list[Memory]:
    """The memories of a view that were among its most surprised, narrowest first."""
    memories = sorted((memory for memory in channel.memories if memory.view == view), key=lambda each: each.level)
    squares = np.array([watch["worst"][view, memory.level] / memory.weight for memory in memories])
    return [memory for memory, square in zip(memories, squares, strict=True) if square > max(2, squares.max() / 8)]


def _widest(memories: list[Memory], frames: int) -> Memory:
    return next((memory for memory in reversed(memories) if width_of(memory.level) <= frames), memories[0])


def _stuck(channel: Channel, pyramid: np.void) -> str | None:
    if pyramid["missing"] > max(channel.longest_gap, _LEAST_RUN):
        return "samples are missing"
    if pyramid["flat"] > max(channel.longest_flat, _LEAST_RUN):
        is_inside = channel.lowest < pyramid["last"] < channel.highest
        return f"the sensor is {'flat' if is_inside or pyramid['last'] == 0 else 'railed'} at {pyramid['last'] + 0:.6g}"
    return None


def _change(memory: Memory, watch: np.void, neighbours: int) -> np.ndarray:
    window = watch["evidence"][memory.view, memory.level, : memory.windows.shape[1]].astype(np.float64)
    order = np.argsort(np.linalg.norm(memory.windows - window, axis=1) / memory.reaches)
    return window - memory.windows[order[:neighbours]].mean(axis=0)


def _side(change: float) -> str:
    return "above" if change > 0 else "below"


def _band(top_hz: float) -> str:
    """The octave below a frequency; a slow one goes by its periods."""
    if top_hz >= 1:
        size, unit = next(pair for pair in ((1e6, "MHz"), (1e3, "kHz"), (1, "Hz")) if top_hz >= pair[0])
        return f"{top_hz / 2 / size:.3g} to {top_hz / size:.3g} {unit}"
    size, unit = next(pair for pair in ((3600, "h"), (60, "min"), (1, "s")) if 1 / top_hz >= pair[0])
    return f"the swing over {1 / top_hz / size:.3g} to {2 / top_hz / size:.3g} {unit}"
