"""The rows with which a case is compared: its window of the log, shifted round in a circle."""

from collections.abc import Iterator

import numpy as np

from kingpost.failures.critical.design.seasonality import FEW_CASES, Season
from kingpost.failures.exposures.features import STEP_ROWS
from kingpost.failures.timeline import Timeline
from kingpost.runtime.arrays import Flags, Floats, Integers

_WINDOWS = 12  # More guard better against trends, and leave fewer referents in each.
_CASES_A_WINDOW = 8  # if they are few, and show no trend
# Over a month the seasons are nearly flat. But so short a window loses a standby that lies failed
# for weeks, so it is kept for failures that follow the year.
_WINDOW_DAYS, _YEARLY_WINDOW_DAYS = 61, 30
_ATTEMPTS = 8  # at a row in which the system was running: with one, a busy log loses its power
_FEWEST_FOUND = 0.2  # of the referents, or else the log is too short or patchy for its cycle
_FURTHER = 7  # Each attempt goes one part in so many further round the window.
_SAME_PHASE = 0.001  # of a period; and half a step, for a short period or an unsteady logger
# The fewest cycles in a window: enough for a small p-value where they are single rows; fewer for
# days; fewer still where failures show a trend; and the fewest that the seasons may call for.
_ROWS, _STEADY_CYCLES, _UNSTEADY_CYCLES, _SEASONAL_CYCLES = 32, 16, 4, 6
_SIDE_BY_SIDE = 1.2  # units running at once, on average


def find_referents(
    timeline: Timeline, cases: Integers, at_risk: Flags, season: Season, shifts: int, lookback: int
) -> tuple[Integers, float]:
    """(cases, shifts) rows at risk, and the period that they match.

    Where no row fits, the case itself stands in, which is cautious.
    """
    referents = np.tile(cases[:, None], shifts)
    # A referent with less of a past than its case would have had less time to look abnormal.
    past = np.minimum(timeline.history[cases], max(lookback, STEP_ROWS))[:, None]
    for own, rows, cycles, limits in _windows(timeline, cases, at_risk, season):
        times, (cycle, phase) = (
            timeline.position[rows],
            np.divmod(timeline.position[cases[own]], season.period),
        )
        place = np.searchsorted(cycles, cycle)
        window = np.searchsorted(limits, place, "right") - 1
        first, size = limits[window, None], np.diff(limits)[window, None]
        shifted = place[:, None] - first + np.arange(shifts) * size // shifts
        found, lacking = referents[own], np.tile(np.arange(shifts) > 0, (len(own), 1))
        for attempt in range(_ATTEMPTS):
            further = first + (shifted + attempt * np.maximum(size // _FURTHER, 1)) % size
            wanted = cycles[further] * season.period + phase[:, None]
            nearest = rows[np.searchsorted((times[:-1] + times[1:]) / 2, wanted)]
            fits = np.abs(timeline.position[nearest] - wanted) <= max(
                0.5, season.period * _SAME_PHASE
            )
            fits &= lacking & (timeline.history[nearest] >= past[own])
            found[fits], lacking[fits] = nearest[fits], False
        referents[own] = found
    if np.mean(referents != cases[:, None]) < _FEWEST_FOUND and (
        season.period > 1 or season.day_kind.any()
    ):
        plain = season._replace(period=1.0, day_kind=0 * season.day_kind)
        return find_referents(timeline, cases, at_risk, plain, shifts, lookback)
    return referents, season.period


def _windows(
    timeline: Timeline, cases: Integers, at_risk: Flags, season: Season
) -> Iterator[tuple[Integers, Integers, Floats, Integers]]:
    """For each unit and kind of day: its cases, its rows at risk, the cycles, and their windows.

    Units that run side by side share their windows and shift together. Otherwise failures that
    they had at one time would come apart in the null, and count as independent.
    """
    cycle = timeline.position // season.period
    ends = cycle[[(unit.start, unit.stop - 1) for unit in timeline.units]]
    spans = np.diff(ends) + 1
    side_by_side = spans.sum() > _SIDE_BY_SIDE * (np.ptp(cycle) + 1)
    few = season.steady and len(cases) < FEW_CASES and not side_by_side
    most = len(cases) // _CASES_A_WINDOW if few else _WINDOWS
    for kind in np.unique(season.day_kind[cases]):
        alike = at_risk & (season.day_kind == kind)
        cycles, of_kind = np.unique(cycle[alike]), np.flatnonzero(season.day_kind[cases] == kind)
        length = int(np.median(np.diff(np.searchsorted(cycles, ends)) + 1))
        width = length / _count_windows(length, float(np.median(spans)), most, timeline, season)
        for number in np.unique(timeline.unit[cases[of_kind]]):
            start, stop = np.searchsorted(timeline.unit, [number, number + 1])
            rows = start + np.flatnonzero(alike[start:stop])
            first, last = np.searchsorted(cycles, cycle[rows[[0, -1]]])
            limits = np.linspace(first, last + 1, max(1, round((last + 1 - first) / width)) + 1)
            if side_by_side:
                limits = np.append(np.arange(0, last + width, width), last + 1).clip(
                    first, last + 1
                )
            yield of_kind[timeline.unit[cases[of_kind]] == number], rows, cycles, limits.astype(int)


def _count_windows(cycles: int, span: float, most: int, timeline: Timeline, season: Season) -> int:
    """The number of windows for a unit that has so many `cycles` at risk in its `span`."""
    fewest = _ROWS if season.period == 1 else _STEADY_CYCLES if season.steady else _UNSTEADY_CYCLES
    days = span * season.period * np.nan_to_num(timeline.step.hours if timeline.step else 0) / 24
    longest = _YEARLY_WINDOW_DAYS if season.yearly else _WINDOW_DAYS
    by_season = min(round(days / longest), cycles // _SEASONAL_CYCLES)
    return max(1, min(most, cycles // fewest), by_season)
