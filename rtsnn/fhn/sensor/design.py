"""Everything that the kernel needs besides a channel's state: its constants, and its room to work in."""

import numpy as np

from rtsnn.compiler.records import WIDTH, bundle, record
from rtsnn.fhn import window
from rtsnn.fhn.nodes import noise_seeds
from rtsnn.fhn.population import Parts
from rtsnn.fhn.sensor import (
    bank,
    floor,
    guard,
    least_squares,
    lookahead,
    mains,
    perceptron,
    recall,
    spectrum,
    trackers,
    units,
    wells,
    whitening,
)
from rtsnn.fhn.sensor.fitted import Fitted
from rtsnn.fhn.sensor.gate import FUSED
from rtsnn.settings import OUTLIER_POLICIES, LevelsSettings, SensorSettings

WINDOW_FRAMES = 4096
PAST_THE_EDGE = 1.5  # times `bandwidth_hz`, from where the noise is measured
BANDED_RIDGE = 12

SCRATCH = record(
    "",
    shared=(np.float32, (3, trackers.NODES)),
    live=perceptron.SCRATCH,
    backward=lookahead.SCRATCH,
    floor=floor.SCRATCH,
    factor=least_squares.factor_layout(bank.TERMS),
    spectrum=spectrum.SCRATCH,
    whitening=whitening.SCRATCH,
    sorting=(np.float64, (units.OPENING,)),
)


def constants(settings: SensorSettings | LevelsSettings, latency: int, parts: Parts, fitted: Fitted) -> np.ndarray:
    resonant = isinstance(settings, SensorSettings)
    bandwidth = getattr(settings, "bandwidth_hz", None) or np.inf
    top_turn = float(np.clip(2 * np.pi * bandwidth / settings.sample_rate, 1e-4, np.pi))
    edge = np.clip(PAST_THE_EDGE * top_turn / (2 * np.pi) * spectrum.SIZE, spectrum.EDGES[0], spectrum.BINS - 16)
    if top_turn < np.pi:  # with large enough weights, the resonators' skirts would predict a tone outside the band
        fitted = fitted._replace(ridge=BANDED_RIDGE * fitted.ridge)
    tracker_constants, links = trackers.design(top_turn, settings.seed, parts, fitted)
    recalls = [resonant and parts.recall and top_turn == np.pi] * recall.WINDOWS  # they would recall any frequency
    exists = np.array(
        [True, resonant and parts.bank, resonant and parts.loops, parts.wells, *recalls, False], np.float32
    )
    return bundle(
        exists=exists,  # 1 in the gate's lane of each population that is there
        counted=exists + np.eye(WIDTH, dtype=np.float32)[FUSED],
        **lookahead.within(top_turn),
        live=perceptron.trained("live"),
        later=perceptron.trained("lookahead"),
        trackers=tracker_constants,
        links=links,
        bank=bank.design(top_turn, fitted),
        wells=wells.design(parts, fitted),
        guard=guard.design()[0],
        mains=mains.design(settings.sample_rate)[0],
        spectrum=spectrum.design()[0],
        fitted=bundle(**fitted._asdict())[0],
        seeds=noise_seeds(settings.seed, (WIDTH,)),
        outliers=OUTLIER_POLICIES.index(settings.outliers),
        latency=latency,
        edge=int(edge) if top_turn < np.pi else 0,  # the spectrum's first bin that holds only noise, if that is known
        hop=window.hop_frames(settings, WINDOW_FRAMES),
        sharpness=float(parts.weighing),
        cubic=float(parts.cubic),
        corrects=parts.perceptron and top_turn == np.pi,  # it would let back in what the nodes leave out
        windowed=parts.window,
        resonant=resonant,
        may_hold=settings.mains_hz is None,  # hum is followed in the logger's time, not the sensor's
    )
