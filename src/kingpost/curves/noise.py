"""How much a curve moves when nothing is wrong."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from kingpost.runtime.arrays import Floats

QUARTILE = 0.6745
"""Of the standard normal: turns a median absolute deviation into a standard deviation."""

_FEWEST_ROWS = 12  # In a shorter curve, noise cannot be told from the shape of an event.
_SHORT = 60
_SPREAD_OF_TOP = 3  # In white noise those quantiles lie 1.3 standard deviations apart, not a third.
_WHITE = 1.25  # A move over two rows against one over a row: 1 in white noise, √2 in a random walk.


class Noise(NamedTuple):
    """The size and kind of a curve's ordinary movement."""

    jitter: float
    """The standard deviation of the noise from row to row."""
    spread: float
    """The same with slower wandering included."""
    rough: bool
    """Whether most of the movement from row to row is noise, so that smoothing helps."""


def estimate_noise(values: Floats) -> Noise:
    """Estimate a curve's noise.

    Robust to events and trends, and zero on straight segments and on up/down records.
    """
    if len(values) < _FEWEST_ROWS or is_two_valued(values):
        return Noise(0.0, 0.0, False)
    bends = np.abs(np.diff(values, 2))
    straight = bends <= 1e-12 * np.ptp(values)
    if straight.mean() < 1 / 3:  # Rows filled in along a line, as closed days are, hide noise.
        bends = bends[~straight]
    jitter = float(np.median(bends)) / QUARTILE / 6**0.5
    # Frequent outages bend the curve at most rows. They cannot spread out its upper values.
    low, high = np.quantile(values, [0.65, 0.95])
    running = values >= high - 8 * (high - low)
    if 0 < _SPREAD_OF_TOP * (high - low) < jitter and not running.all():
        return estimate_noise(values[running])
    slight = 0.015 * float(np.ptp(values))
    if len(values) < _SHORT and jitter > slight and np.mean(values == values.max()) >= 0.2:
        # Events can fill a short curve. That it rests at exactly one top shows they are not noise.
        return Noise(slight, 3 * slight, False)
    if jitter <= 1e-9 * np.ptp(values):
        return Noise(0.0, 0.0, False)
    # Events only pull down, so what lies above the running median is ordinary wandering.
    above = values - median_filter(values, min(len(values) // 8, 50) * 2 + 1, mode="nearest")
    spread = float(np.clip(np.quantile(above, 0.75) / QUARTILE, jitter, 3 * jitter))
    one, two = (trimmed_mean(np.abs(values[lag:] - values[:-lag]), 0.2) for lag in (1, 2))
    return Noise(jitter, spread, bool(two < _WHITE * one))


def trimmed_mean(values: Floats, share: float) -> Floats:
    """The mean along the last axis, without `share` of the values at each end."""
    count = values.shape[-1]
    return np.asarray(
        np.sort(values)[..., int(share * count) : count - int(share * count)].mean(-1)
    )


def is_two_valued(values: Floats) -> bool:
    return bool(np.all((values == values.max()) | (values == values.min())))


def noise_reach(rows: int) -> float:
    """How many standard deviations noise will hardly ever reach in so many rows."""
    return float(np.sqrt(2 * np.log(rows))) + 1.5


def smooth(values: Floats, noise: Noise) -> Floats:
    """A running median of a rough curve, which leaves its steps and slopes where they are."""
    return np.asarray(median_filter(values, 7, mode="nearest")) if noise.rough else values
