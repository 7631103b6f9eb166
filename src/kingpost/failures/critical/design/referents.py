"""The moments with which a failure's start is compared: its window of the log, turned round."""

from typing import NamedTuple

import numpy as np

from kingpost.failures.critical.design.seasonality import Season
from kingpost.failures.timeline import DAY, Timeline
from kingpost.runtime.arrays import Flags, Floats, Integers

_WINDOWS = 12
_LONGEST_WINDOW_DAYS = 61  # short enough for the seasons to be nearly flat
_ATTEMPTS = 8


class Shift(NamedTuple):
    season: Season
    steady: bool
    """Whether failures are spread evenly over the log, so that windows may be long."""
    turns: int
    reach: int
    """The rows that the views look back."""


def find_referents(cases: Integers, pool: Flags, timeline: Timeline, shift: Shift) -> Integers:
    """(cases, turns) rows of `pool`. Where none fits, the case stands in, which is cautious.

    Units that run side by side share their windows and turn together. Otherwise failures that
    they had at one time would come apart in the null, and count as independent.
    """
    period, day_kind = shift.season
    referents = np.tile(cases[:, None], shift.turns)
    cycle = timeline.position // period
    spans = [np.ptp(cycle[unit]) + 1 for unit in timeline.units]
    side_by_side = sum(spans) > 1.2 * (np.ptp(cycle) + 1)
    for kind in np.unique(day_kind[cases]):
        alike = pool & (day_kind == kind)
        shared = np.unique(cycle[alike])
        length = int(
            np.median(
                [
                    np.ptp(np.searchsorted(shared, cycle[unit][[0, -1]])) + 1
                    for unit in timeline.units
                ]
            )
        )
        width = length / _count_windows(length, float(np.median(spans)), timeline, shift)
        own = np.flatnonzero(day_kind[cases] == kind)
        for number in np.unique(timeline.unit[cases[own]]):
            unit = slice(*np.searchsorted(timeline.unit, [number, number + 1]))
            mine = own[timeline.unit[cases[own]] == number]
            first, last = np.searchsorted(shared, cycle[unit][alike[unit]][[0, -1]])
            if side_by_side:
                limits = np.arange(0, last + width, width).astype(int).clip(first, last + 1)
                limits = np.append(limits, last + 1)
            else:
                windows = max(1, round((last + 1 - first) / width))
                limits = np.linspace(first, last + 1, windows + 1).astype(int)
            rows = unit.start + np.flatnonzero(alike[unit])
            turned = _turn(cases[mine], rows, shared, limits, timeline, shift)
            referents[mine, 1:] = turned[:, 1:]
    return referents


def _turn(
    cases: Integers,
    rows: Integers,
    cycles: Floats,
    limits: Integers,
    timeline: Timeline,
    shift: Shift,
) -> Integers:
    """Within the windows that `limits` cut out of `cycles`, to the nearest of `rows`."""
    (period, _), _, count, reach = shift
    times, own = timeline.position[rows], timeline.position[cases]
    rank = np.searchsorted(cycles, own // period)
    window = np.searchsorted(limits, rank, "right") - 1
    first, size = limits[window, None], np.diff(limits)[window, None]
    turned = rank[:, None] - first + np.arange(count) * size // count

    regular = timeline.step is None or timeline.step.regular
    slack = max(0.5, period / 1000) if regular else max(1, period / 100)
    # A referent with less of a past than its case would have had less time to look abnormal.
    past = np.minimum(timeline.history[cases], reach)[:, None]
    found, lacking = np.tile(cases[:, None], count), np.ones(turned.shape, bool)
    # Where the system was down or nothing was logged, try further round.
    for attempt in range(_ATTEMPTS):
        cycle = first + (turned + attempt * np.maximum(size // 7, 1)) % size
        wanted = cycles[cycle] * period + own[:, None] % period
        nearest = np.searchsorted((times[:-1] + times[1:]) / 2, wanted)
        fits = lacking & (np.abs(times[nearest] - wanted) <= slack)
        fits &= timeline.history[rows[nearest]] >= past
        found[fits] = rows[nearest[fits]]
        lacking &= ~fits
        if not lacking.any():
            break
    return found


def _count_windows(cycles: int, span: float, timeline: Timeline, shift: Shift) -> int:
    """For a unit with so many cycles to turn through, out of the `span` that it lasts.

    More windows guard better against trends and seasons, and leave fewer referents in each.
    """
    period = shift.season.period
    windows = min(_WINDOWS, cycles // (32 if period == 1 else 16 if shift.steady else 4))
    if timeline.step is not None and timeline.step.kind in ("clock", "business day"):
        days = span * period * (timeline.step.size / DAY if timeline.step.kind == "clock" else 1.4)
        windows = max(windows, min(round(days / _LONGEST_WINDOW_DAYS), cycles // 6))
    return max(1, windows)
