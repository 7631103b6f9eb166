"""How a curve moves from row to row when nothing is wrong."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from kingpost.runtime.arrays import Floats

_BEND = 1.65  # The median size of a second difference of standard normal noise.
_WHITE = 1.25  # A move over two rows against one over a row: 1 in white noise, √2 in a random walk.


class Noise(NamedTuple):
    jitter: float
    """The standard deviation of the noise from row to row. Zero on straight segments."""
    rough: bool
    """Whether most of the movement from row to row is noise, so that smoothing helps."""


def measure_noise(values: Floats, spread: Floats) -> Noise:
    """`spread` is that of all noise, slow wandering too, and so is the most that jitter can be."""
    jitter = min(row_jitter(values), np.median(spread))
    if not jitter:
        return Noise(0.0, False)
    one, two = (np.median(np.abs(values[lag:] - values[:-lag])) for lag in (1, 2))
    return Noise(float(jitter), bool(two < _WHITE * one))


def row_jitter(values: Floats) -> float:
    """The standard deviation of white noise, from the median second difference."""
    return float(np.median(np.abs(np.diff(values, 2)))) / _BEND if len(values) > 2 else 0.0


def universal_threshold(values: Floats) -> float:
    """The standard deviations that the largest of so many Gaussian values is unlikely to pass."""
    return float(np.sqrt(2 * np.log(len(values))) + 1)


def is_two_valued(values: Floats) -> bool:
    return bool(np.all((values == values.max()) | (values == values.min())))


def smooth(values: Floats, noise: Noise) -> Floats:
    """A running median of a rough curve, which leaves its steps and slopes where they are."""
    return np.asarray(median_filter(values, 7, mode="nearest")) if noise.rough else values
