"""Running a population that has had a part taken out, which `Denoiser` has no setting for."""

import numpy as np

from rtsnn.fhn.engine import Engine
from rtsnn.fhn.population import Population


def run(population: Population, samples: np.ndarray, sample_rate: float) -> np.ndarray:
    """One channel's output, `population.latency` frames late."""
    engine = Engine(population, 1, sample_rate)
    engine.start(strength=1)
    return engine.cleaner(samples.shape, np.dtype(np.float64))(samples)
