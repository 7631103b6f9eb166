"""Random draws that the invented curves share."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from kingpost.runtime.arrays import Floats


def between(rng: Generator, low: float, high: float) -> float:
    """Even in the logarithm."""
    return float(low * (high / low) ** rng.random())


def wander(rng: Generator, rows: int, memory: float) -> Floats:
    """An autoregression of unit variance, with heavier tails than the normal's."""
    kicks = rng.standard_normal(rows) * np.exp(0.35 * rng.standard_normal(rows) - 0.12)
    kicks[0] /= np.sqrt(1 - memory**2)
    return np.asarray(lfilter([np.sqrt(1 - memory**2)], [1, -memory], kicks))


def swell(rng: Generator, rows: int, width: float) -> Floats:
    """Smooth ups and downs of unit variance, which no single step betrays."""
    smooth = gaussian_filter1d(rng.standard_normal(rows), width)
    return np.asarray(smooth / smooth.std())


def open_tickets(start: Floats, stop: Floats, size: Floats, rows: int) -> Floats:
    """The summed size of the tickets that are open at each row."""
    opened, closed = (
        np.bincount(np.ceil(at).clip(0, rows).astype(int), size, rows + 1)[:rows]
        for at in (start, stop)
    )
    return np.asarray(np.cumsum(opened - closed).round(9).clip(0))
