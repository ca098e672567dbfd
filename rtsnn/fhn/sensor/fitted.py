"""The network's constants that no theory gives. `python -m training.sensor` fits them on generated signals."""

from typing import NamedTuple


class Fitted(NamedTuple):
    # Trackers. A node's odds are those that it gives a new sample against its own prediction.
    slowest_level: float = 0.001  # the odds of the slowest level tracker
    fastest_level: float = 25.0
    slowest_slope: float = 0.005  # and of the slowest alpha-beta tracker
    fastest_slope: float = 17.0
    slope_gain: float = 1.4  # over the Kalman filter's
    slope_decay: float = 0.05  # of a node's own rate
    slowing: float = 0.07  # how readily share flows to a slower node
    quickening: float = 0.015  # and to a faster one
    crossing: float = 0.012  # how much less between a level tracker and a slope tracker
    step_rate: float = 0.0034  # steps expected a sample
    bend_rate: float = 0.12  # changes of slope for each step
    tracker_cubic: float = 0.0006  # holds a slow node's slope to what it could follow

    # The resonator bank
    overlap: float = 1.4  # a resonator's width over the distance to the next
    bank_chance: float = 2.5  # standard deviations by which a node must beat noise alone
    ridge: float = 3.5  # of the least-squares fit, for a node that is wide open
    signal_share: float = 0.88  # from the weight given to the last sample to the share of a new error that is signal
    bank_memory: float = 8000.0  # samples that the fit remembers
    haste: float = 2.1  # at first it remembers only the last 1 / haste of the stream
    clip: float = 5.0  # standard deviations; the largest error that resonators learn from

    # Phase-locked loops. Gains and rates are shares of a loop's own bandwidth.
    lock: float = 0.6  # how hard a phase error pulls the frequency
    sweep: float = 0.1  # and the frequency's drift
    widening: float = 0.12
    narrowing: float = 0.021
    power_rate: float = 0.3
    opens_above: float = 1.1  # times the power that noise alone would give it
    # These are shares of the bandwidth of the bank's resonator that finds the line.
    search_rate: float = 0.0088
    first_width: float = 0.9
    near: float = 0.46  # a loop this close to a new line is moved to it
    patience: float = 2.6  # time constants before another loop may be placed
    search_chance: float = 5.9  # standard deviations
    oust: float = 1.5  # how much stronger a line must be than the one that it displaces

    # Bistable nodes
    shallowest: float = 1.8  # the log-odds at which the shallowest node comes to rest
    deepest: float = 10.0
    bistability: float = 0.1  # how far v excites itself, against the evidence that a sample brings
    settled_rate: float = 0.0001  # how fast the two levels move while the wells are trusted
    unsettled_rate: float = 0.02
    trusted_weight: float = 0.25  # in the gate

    # Recall nodes. A rate is one over a window's length in samples.
    short_rate: float = 0.09
    middle_rate: float = 0.022
    long_rate: float = 0.0032
    coarse_rate: float = 0.017  # of the search
    offset_rate: float = 0.016
    baseline_rate: float = 0.0049
    short_sharpness: float = 1.8  # of the weights, in a node's excess error over the best node's
    middle_sharpness: float = 13.0
    long_sharpness: float = 5.3  # between groups
    lining_up: float = 35.0  # and between the neighbouring lags of one
    gain_ridge: float = 1.5  # the long window's gain is trusted once what it recalls has this power, over the noise's
    raw_share: float = 0.023  # of what was removed, that goes back into the memory so that mistakes fade from it
    twicing: float = 0.31  # the same for a local mean of what was removed

    # The gate
    sharpness: float = 0.69  # the populations err alike from sample to sample, so each sample counts for less than one
    leak: float = 0.0001  # weight that comes back to an admitted population at each sample
    admit: float = 0.98  # one whose window is worse than the best by this share is not admitted
    doubt: float = 0.003  # and gets only this share of the leak
    scale_rate: float = 0.0063  # a sample's share in the long average of squared errors
    recent_rate: float = 0.015  # and in the short one that checks it
    louder: float = 7.8  # ratios of the two at which the long one starts afresh
    quieter: float = 0.17


FITTED = Fitted()
