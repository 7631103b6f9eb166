"""The cycles that failures and signals may share, which the null must therefore keep."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from scipy.stats import chi2, chisquare

from kingpost.bins import MISSING
from kingpost.critical.timeline import DAY, Floats, Rows, Timeline
from kingpost.tables import Log

_LEAST_DAYS = 4
_LEAST_CYCLES = 8
_SPECTRUM_ROWS = 2**14, 2**16  # that all signals are searched in, and fewer than 100 signals
_PEAKS = 5
_LABEL_PEAK = 6
_HARMONICS = 4
_LOGGING_SECONDS = [1, 2, 5, 10, 15, 30]
_LOGGING_SECONDS += [
    60 * minutes for minutes in (1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360)
]
_CALENDAR_PERIODS = sorted({7, 12, 168, *(DAY // step for step in _LOGGING_SECONDS)}, reverse=True)


class Rhythm(NamedTuple):
    period: float
    """In steps; 1 if there is none. Referents lie whole periods from their anchor."""
    day_kind: NDArray[np.int8]
    """(rows,) referents also share this, if failures depend on it: the weekend, or the weekday."""


def find_rhythm(log: Log, timeline: Timeline, onsets: Rows) -> Rhythm:
    """The calendar's cycle, and any other of the signals' that failures show the least sign of."""
    peaks = _spectral_periods(log, timeline, onsets)
    period = _calendar_period(timeline, peaks)
    times = timeline.position[onsets]
    # Each is tested at 10%, since a false alarm only costs some referents.
    others = [
        peak for peak in peaks if not _divides(peak, period) and _unevenness(times, peak) < 0.1
    ]
    if others:
        other = min(others, key=lambda peak: _unevenness(times, peak))
        both = math.lcm(round(period), round(other))
        matters = period > 1 and _unevenness(times, period) < 0.1
        if not matters:
            period = other
        elif (
            _divides(period, both) and _divides(other, both) and _LEAST_DAYS * both <= np.ptp(times)
        ):
            period = both
        else:
            period = min(period, other, key=lambda one: _unevenness(times, one))
    return Rhythm(period, _day_kinds(log, timeline, onsets))


def _calendar_period(timeline: Timeline, peaks: list[float]) -> float:
    """A day or, for months, a year. Without dates, the longest peak that looks like such a one."""
    step = timeline.step
    if step is None or step.kind == "number":
        return max((peak for peak in peaks if peak in _CALENDAR_PERIODS), default=1.0)
    period = {"clock": DAY, "month": 12}.get(step.kind, 0) / step.size
    if period <= 1:
        return 1.0
    cycles = np.median(
        [len(np.unique(timeline.position[unit] // period)) for unit in timeline.units]
    )
    return period if cycles >= _LEAST_DAYS else 1.0


def _divides(part: float, whole: float) -> bool:
    return whole >= part and abs(whole / part - round(whole / part)) < 0.02


def _unevenness(times: Floats, period: float) -> float:
    """The p-value of times being spread evenly over the phases of a cycle (Rayleigh's test)."""
    harmonics = np.arange(1, max(1, min(_HARMONICS, int(period / 2))) + 1)
    power = np.abs(np.exp(2j * np.pi * np.outer(harmonics, times / period)).sum(1)) ** 2
    return float(chi2.sf(2 * power.cumsum() / max(len(times), 1), 2 * harmonics).min())


def _day_kinds(log: Log, timeline: Timeline, onsets: Rows) -> NDArray[np.int8]:
    step = timeline.step
    if step is None or not (
        step.kind == "business day" or (step.kind == "clock" and step.size <= DAY)
    ):
        return np.zeros(len(timeline.unit), np.int8)
    weekday = pd.DatetimeIndex(log.time).day_of_week.to_numpy(np.int8)
    rows, starts = (np.bincount(days, minlength=7) for days in (weekday, weekday[onsets]))
    weekend = np.arange(7) >= 5
    if any(_differ(starts[days], rows[days]) < 0.01 for days in (weekend, ~weekend)):
        return np.asarray(weekday)
    uneven = _differ(np.bincount(weekend, starts), np.bincount(weekend, rows)) < 0.1
    return np.asarray(uneven & weekend[weekday], np.int8)


def _differ(starts: NDArray[np.number], rows: NDArray[np.number]) -> float:
    """The p-value of failures starting at one rate on all these days."""
    starts, rows = starts[rows > 0], rows[rows > 0]
    if len(rows) < 2 or not starts.sum():
        return 1.0
    return float(chisquare(starts, rows / rows.sum() * starts.sum()).pvalue)


def _spectral_periods(log: Log, timeline: Timeline, onsets: Rows) -> list[float]:
    """Of sharp peaks in the signals' and the onsets' spectra: the day-like, and the highest."""
    longest = max(timeline.units, key=lambda unit: unit.stop - unit.start)
    slots = np.rint(timeline.position[longest] - timeline.position[longest.start]).astype(int)
    slots = slots[slots < _SPECTRUM_ROWS[len(log.signals.codes) < 100]]
    length = slots[-1] + 1
    if length < 16 * _LEAST_CYCLES:
        return []
    starts = np.isin(longest.start + np.arange(len(slots)), onsets).view(np.uint8)
    heights, best = np.zeros(length // 2 + 1), {}
    for codes in (starts, *log.signals.codes[:, longest][:, : len(slots)]):
        series, own = _spectrum(codes, slots)
        if own.max() > heights[own.argmax()]:
            best[int(own.argmax())] = series
        heights = np.maximum(heights, own)
    # Twice the usual bar for the largest of so many exponentials, as the background is rough too.
    sharp = heights > 2 * np.log(heights.size * len(log.signals.codes)) + 10
    # Without dates, the day must be found too. States hide it in when they change, but the onsets
    # show it, and with few periods to try their bar is lower.
    undated = timeline.step is None or timeline.step.kind == "number"
    telling = np.flatnonzero(sharp | (undated & (_spectrum(starts, slots)[1] > _LABEL_PEAK)))
    periods = [float(p) for p in _CALENDAR_PERIODS if np.any(np.abs(telling - length / p) < 0.7)]
    highest = sorted((cycles for cycles in best if sharp[cycles]), key=lambda at: -heights[at])
    return periods + [_refined(best[cycles], cycles) for cycles in highest[:_PEAKS]]


def _spectrum(codes: NDArray[np.uint8], slots: Rows) -> tuple[NDArray[np.float32], Floats]:
    """The series on its grid, and its power at each number of cycles over that around it."""
    series, present = np.zeros(slots[-1] + 1, np.float32), codes != MISSING
    if present.any():
        series[slots[present]] = codes[present] - codes[present].mean()
    power = np.abs(np.fft.rfft(series)) ** 2
    heights = power / (median_filter(power, 31, mode="mirror") / np.log(2) + 1e-9 * len(series))
    heights[:_LEAST_CYCLES] = 0
    return series, heights


def _refined(series: NDArray[np.float32], cycles: int) -> float:
    """The period of a peak, from between the spectrum's bins; a whole number if that fits."""
    near = cycles + np.linspace(-0.6, 0.6, 25)
    waves = np.exp(2j * np.pi * np.outer(near, np.arange(len(series)) / len(series)))
    found = near[np.abs(waves @ series).argmax()]
    period = float(len(series) / found)
    return float(round(period)) if abs(len(series) / round(period) - found) < 0.1 else period
