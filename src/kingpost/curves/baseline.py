"""The performance that counts as normal, row by row: that of the curve's calm rows."""

from math import nan
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import grey_opening, median_filter, minimum_filter1d

from kingpost.curves.calm import FINEST, LONGEST, WINDOWS, Calm, Context, find_calm
from kingpost.curves.noise import Noise, is_two_valued, measure_noise, universal_threshold
from kingpost.records.time.times import on_a_line
from kingpost.runtime.arrays import Flags, Floats, Integers

Kind = Literal["given", "zero", "steady", "recent", "peak", "settled", "highest"]

_MINOR = 0.02  # A dip this small beside the deepest is not an event, even without noise.
_SHUT = 0.9  # However widely a service swings, to lose so much of it is an event.
_WINDFALL, _FAR = 5, 12  # A high of fewer rows, that stands out by so many ordinary moves.


class Baseline(NamedTuple):
    """A curve's normal level, and how far below it an event begins."""

    level: Floats
    """(rows,)"""
    least_depth: Floats
    """(rows,) A smaller shortfall is ordinary variation."""
    margin: Floats
    """(rows,) Within this of the level, the curve may be back to normal."""
    shocked: Flags
    """(rows,) Where the curve seems to be under a shock, however shallow."""
    noise: Noise
    kind: Kind
    """`steady`: one level. `recent`: a level that wanders, and `peak`: one that grows, both held
    through each event. For a curve that starts after its shock, `settled`: where it levels off; or,
    if it has no calm rows, `zero` where it counts things out, and otherwise `highest`: the best so
    far."""

    def take(self, rows: slice | Integers) -> "Baseline":
        level, least, margin = self.level[rows], self.least_depth[rows], self.margin[rows]
        return Baseline(level, least, margin, self.shocked[rows], self.noise, self.kind)


def find_baseline(values: Floats, context: Context, given: float | None = None) -> Baseline:
    """Estimate what is normal for a curve, unless that is `given`."""
    calm = find_calm(values, context)
    found, kind = _estimate(values, calm, context) if given is None else (given, "given")
    level = np.full(len(values), found)
    if given is None and context.ceiling is not None:
        level = level.clip(max=context.ceiling)
    # A record that is only ever up or down has no noise.
    noisy = not is_two_valued(values)
    reach, spread = (noisy * _by_row(one, len(values)) for one in (calm.reach, calm.spread))
    least = _least_depth(values, level, reach, spread)
    shocked = _by_row(1.0 * (calm.rows == 0), len(values)) > 1 / 2
    return Baseline(level + 0.0, least, 2 * spread, shocked, measure_noise(values, spread), kind)


def _least_depth(values: Floats, level: Floats, reach: Floats, spread: Floats) -> Floats:
    """The shortfall beyond which a dip is an event."""
    shortfall = level - values
    # Holidays and stray readings reach further than Gaussian noise, but are brief. A dip that
    # lasts, or may yet, is held to the Gaussian limit.
    gaussian = spread * universal_threshold(values)
    lasting = np.r_[minimum_filter1d(shortfall, 3, mode="constant")[:-1], shortfall[-1]]
    noise = np.minimum(reach, np.where(lasting > gaussian, gaussian, 2 * gaussian))
    size = level if level.min() > 0 else np.ones(len(values))  # What grows has larger dips.
    least = np.maximum(noise, _MINOR * size * np.max(shortfall / size))
    is_service = values.min() >= 0 and level.min() > 0
    return np.asarray(least.clip(FINEST * np.ptp(values), _SHUT * level if is_service else None))


def routine_level(times: pd.Index, counts: Floats) -> float:
    """How many are out on an ordinary day, where each count holds until the next.

    It is zero unless the record shows another.
    """
    line = on_a_line(times) * 1.0
    even = counts[line.searchsorted(np.linspace(line[0], line[-1], LONGEST), "right") - 1]
    dated = isinstance(times, pd.DatetimeIndex)
    hours = (times[-1] - times[0]) / pd.Timedelta(hours=1) if dated else nan
    calm = find_calm(-even, Context(hours / LONGEST, harm=True))
    return 0.0 - calm.median if calm.rows.any() and not calm.from_zero else 0.0


def follow(values: Floats, calm: Calm) -> Floats | float:
    """Normal, for a curve that has calm rows.

    It is their median or, if it moves, the running peak of a running median, let down as far as
    the calm cells decline.
    """
    if calm.window == WINDOWS - 1:
        return calm.median
    window = int(len(values) ** (calm.window / (WINDOWS - 1))) // 2 * 2 + 1
    smoothed = median_filter(values, window, mode="nearest")
    cells = np.flatnonzero(calm.rows)
    levels = calm.cells[cells, calm.rows[cells] // 2]
    levels = median_filter(levels, window * len(calm.reach) // len(values) | 1, mode="nearest")
    decline, last = np.zeros(len(calm.reach)), levels[0]
    for cell, level in zip(cells, levels, strict=True):
        # A calm that lies far below the last one is the lasting part of a shock.
        if last - level <= calm.reach[cell]:
            decline[cell], last = max(last - level, 0), level
    declined = _by_row(decline.cumsum(), len(values))
    smoothed[: cells[0] * len(values) // len(calm.reach) + bool(window > 1)] = levels[0]
    return np.asarray(np.maximum.accumulate(smoothed + declined) - declined)


def _estimate(values: Floats, calm: Calm, context: Context) -> tuple[Floats | float, Kind]:
    is_calm = calm.rows > 0
    if context.harm and calm.from_zero:
        return 0.0, "zero"
    if is_two_valued(values):
        return float(values.max()), "steady"
    first_calm = (
        is_calm.argmax() * len(values) // len(is_calm) if is_calm.any() else values.argmax()
    )
    if first_calm <= values.argmin() or is_calm[0]:
        if not is_calm.any():
            return np.maximum.accumulate(values), "peak"
        level = follow(_without_windfalls(values), calm)
        # A long record may open in a storm that is shorter than its first cell.
        if context.harm and np.ndim(level):
            level = np.maximum(level, calm.cells[is_calm.argmax(), 0] - calm.reach.max())
        return level, "steady" if calm.window == WINDOWS - 1 else "peak"
    if context.ceiling is not None and not (context.harm and is_calm.any()):
        return context.ceiling, "given"
    return (follow(values, calm), "settled") if is_calm.any() else (float(values.max()), "highest")


def _without_windfalls(values: Floats) -> Floats:
    """Shocks only pull down, so a brief leap is noise, and sets no new normal."""
    lasting = grey_opening(values, (_WINDFALL,), mode="nearest")
    moves = median_filter(np.abs(np.diff(values, prepend=values[0])), _WINDFALL * _FAR + 1)
    return np.where(values - lasting > _FAR * moves, lasting, values) if moves.all() else values


def _by_row(cells: Floats, rows: int) -> Floats:
    centres = (np.arange(len(cells)) + 1 / 2) * rows / len(cells) - 1 / 2
    return np.interp(np.arange(rows), centres, cells)
