"""The cycles that failures and signals may share, which referents must therefore match."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from scipy.special import chdtrc, smirnov

from kingpost.failures.timeline import Timeline
from kingpost.kernels.bins import MISSING
from kingpost.records.views.log import Log
from kingpost.runtime.arrays import Array, Floats, Integers
from kingpost.runtime.parallel import run_at_home
from kingpost.runtime.spans import DAY

FEW_CASES = 40
"""Fewer cannot spare the referents that it costs to match what they show no sign of."""
_LEAST_DAYS = 4  # In a shorter log, the same time of day offers too few referents.
_LEAST_YEARS = 4  # of the calendar. In fewer, a bad season cannot be told from a bad spell.
_LEAST_TURNS = 8  # A slower cycle cannot be told from a trend, which the windows allow for.
_MOST_SLOTS = 2**14, 2**16  # that are searched in each signal, and in each of fewer than 100
_BACKGROUND = 31  # frequencies, whose median power a peak must stand above
_MOST_CYCLES, _MOST_TIMES = 5, 2000  # These bound the time.
_HARMONICS = 4  # so that two shifts a day, or one bad hour, still show as a daily cycle
_SAME = 0.02  # of a turn: periods that are found from data are multiples only so nearly
# A false alarm only costs some referents, so a cycle of the signals is matched on a slight sign.
# One of the many periods that a day may have in an undated log needs more.
_SLIGHT, _CLEAR = 0.1, 0.0025
_STRONG = 0.01  # To match the weekday or the month leaves few referents, so it needs more too.
_DAY_LENGTHS = 4, 6, 7, 8, 12, 24, 48, 72, 96, 144, 168, 288, 480, 720, 1440


class Season(NamedTuple):
    """What a referent must share with its case."""

    period: float
    """In steps; 1 if there is none. Referents lie whole periods from their case."""
    day_kind: NDArray[np.int8]
    """(rows,) Referents also share this, if failures depend on it: the weekend, or the weekday."""
    steady: bool
    """Whether failures show no sign at all of coming more often in one part of the log."""
    yearly: bool = False
    """Whether they clearly come more often in some seasons of the year."""


def find_cycles(log: Log, timeline: Timeline) -> list[float]:
    """The periods, in steps, of the sharpest peaks in the signals' periodograms."""
    longest, columns = np.bincount(timeline.unit).argmax(), range(len(log.signals.names))
    unit = slice(*np.searchsorted(timeline.unit, [longest, longest + 1]))
    slots = np.rint(timeline.position[unit] - timeline.position[unit.start]).astype(int)
    slots = slots[slots < _MOST_SLOTS[len(columns) < 100]]
    if (length := int(slots[-1]) + 1) < 2 * _LEAST_TURNS:
        return []
    power = partial(_power, log, unit, slots)

    def period(turns: int, column: int) -> float:
        """A peak's period, from between the frequencies; a whole number if that fits."""
        found = turns - 0.5 + power(column, 16)[16 * turns - 8 : 16 * turns + 9].argmax() / 16
        whole = round(length / found)
        return float(whole if abs(length / whole - found) < 0.1 else length / found)

    homes = {column: log.signals.home(column) for column in columns}
    peaks = run_at_home(_peak, (power, length), homes, label="Looking for cycles")
    # Twice the usual bar for the largest of so many exponentials, as the background is rough too.
    bar = 2 * np.log(length * len(peaks) / 2) + 10
    sharp: dict[int, int] = {}
    for height, turns, column in sorted(peaks, reverse=True):
        if height > bar and len(sharp) < _MOST_CYCLES:
            sharp.setdefault(turns, column)
    return [period(turns, column) for turns, column in sharp.items()]


def _power(log: Log, unit: slice, slots: Integers, column: int, fineness: int = 1) -> Floats:
    codes, series = log.signals.codes[column][unit][: len(slots)], np.zeros(slots[-1] + 1)
    if (known := codes != MISSING).any():
        series[slots[known]] = codes[known] - codes[known].mean()
    return np.abs(np.fft.rfft(series, fineness * len(series))) ** 2


def _peak(shared: tuple[Callable[[int], Floats], int], column: int) -> tuple[float, int, int]:
    """The height of a signal's sharpest peak, its turns in the log, and the signal."""
    power, length = shared[0](column), shared[1]
    heights = power / (median_filter(power, _BACKGROUND, mode="mirror") / np.log(2) + 1e-9 * length)
    heights[:_LEAST_TURNS] = 0
    return float(heights.max()), int(heights.argmax()), column


def find_season(
    log: Log, timeline: Timeline, cycles: list[float], onsets: Integers, at_risk: Integers
) -> Season:
    """The calendar's cycle, or another that the onsets follow more clearly."""
    times = timeline.position[onsets]
    day = _calendar_period(timeline, times)
    chances = {one: _rayleigh(times, one) for one in (day, *cycles)}
    others = [one for one in cycles if chances[one] < _SLIGHT and not _divides(one, day)]
    period = min(others, key=chances.__getitem__, default=day)
    if day > 1 and chances[day] < _SLIGHT and not _divides(day, period):
        both = math.lcm(round(day), round(period))
        fits = _divides(period, both) and _LEAST_DAYS * both <= np.ptp(times)
        period = both if fits else min(day, period, key=chances.__getitem__)
    if period == day and len(times) < FEW_CASES and chances[day] >= _SLIGHT:
        period = 1.0
    steady = _is_steady(times, timeline.position[at_risk])
    return Season(period, _day_kinds(log, timeline, onsets), steady, _is_yearly(log, onsets))


def _is_yearly(log: Log, onsets: Integers) -> bool:
    if not isinstance(log.times, pd.DatetimeIndex) or log.times.year.nunique() < _LEAST_YEARS:
        return False
    quarter = log.times.quarter.to_numpy()
    return (
        _same_rate(np.bincount(quarter[onsets], minlength=5), np.bincount(quarter, minlength=5))
        < _STRONG
    )


def _is_steady(times: Floats, all_times: Floats) -> bool:
    """Whether `times` are spread like `all_times`, by Kolmogorov's test on either side."""
    ahead = np.searchsorted(np.sort(all_times), np.sort(times)) / len(all_times)
    ahead -= np.arange(count := len(times)) / max(count, 1)
    return bool(count and smirnov(count, max(ahead.max(), 1 / count - ahead.min())) > _SLIGHT)


def _calendar_period(timeline: Timeline, times: Floats) -> float:
    """A day or, for months, a year. Without dates, the longest such period that `times` show."""
    if (step := timeline.step) is None or step.kind == "number":
        return max((one for one in _DAY_LENGTHS if _peaks_at(times, one)), default=1)
    period = max(1, {"clock": DAY, "month": 12}.get(step.kind, 0) / step.size)
    days = np.median([len(np.unique(timeline.position[unit] // period)) for unit in timeline.units])
    return period if days >= _LEAST_DAYS else 1.0


def _peaks_at(times: Floats, period: float) -> bool:
    """Whether the periodogram of some times has a peak there. A bad spell raises all of it."""
    if not len(times := times[:_MOST_TIMES]) or (span := np.ptp(times)) < _LEAST_TURNS * period:
        return False
    near = 1 / period + (np.arange(_BACKGROUND) - _BACKGROUND // 2) / span
    power = np.abs(np.exp(2j * np.pi * np.outer(near, times)).sum(1)) ** 2
    return bool(power[_BACKGROUND // 2] > -np.log(_CLEAR) * np.median(power) / np.log(2))


def _divides(part: float, whole: float) -> bool:
    return whole >= part and abs(whole / part - round(whole / part)) < _SAME


def _rayleigh(times: Floats, period: float) -> float:
    """The p-value of times being spread evenly over the phases of a cycle and its harmonics."""
    harmonics = np.arange(1, max(1, min(_HARMONICS, int(period / 2))) + 1)
    power = np.abs(np.exp(2j * np.pi * np.outer(harmonics, times / period)).sum(1)) ** 2
    return float(chdtrc(2 * harmonics, 2 * power.cumsum() / max(len(times), 1)).min())


def _day_kinds(log: Log, timeline: Timeline, onsets: Integers) -> NDArray[np.int8]:
    if timeline.step is None or not timeline.step.hours < 48:
        return np.zeros(len(timeline.unit), np.int8)
    weekday = pd.DatetimeIndex(log.times).day_of_week.to_numpy(np.int8)
    rows, starts = (np.bincount(days, minlength=7) for days in (weekday, weekday[onsets]))
    weekend = np.arange(7) >= 5
    if any(_same_rate(starts[days], rows[days]) < _STRONG for days in (weekend, ~weekend)):
        return weekday
    uneven = _same_rate(np.bincount(weekend, starts), np.bincount(weekend, rows)) < _SLIGHT
    return np.asarray(uneven & weekend[weekday], np.int8)


def _same_rate(starts: Array, rows: Array) -> float:
    """The p-value of failures starting at one rate in all these kinds of row, by Pearson's χ²."""
    starts, rows = starts[rows > 0], rows[rows > 0]
    if len(rows) < 2 or not starts.sum():
        return 1.0
    expected = rows / rows.sum() * starts.sum()
    return float(chdtrc(len(rows) - 1, np.sum((starts - expected) ** 2 / expected)))
