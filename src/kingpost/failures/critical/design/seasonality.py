"""The cycles that failures and signals may share, which the null must therefore keep."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc

from kingpost.failures.critical.design.spectra import Peak, Spectra
from kingpost.failures.timeline import DAY, Timeline
from kingpost.records.log import Log
from kingpost.runtime.arrays import Floats, Integers

_LEAST_DAYS = 4
_PEAKS = 5
_LABEL_PEAK = 6
_HARMONICS = 4
_LOGGING_SECONDS = [1, 2, 5, 10, 15, 30]
_LOGGING_SECONDS += [
    60 * minutes for minutes in (1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360)
]
_CALENDAR_PERIODS = sorted({7, 12, 168, *(DAY // step for step in _LOGGING_SECONDS)}, reverse=True)


class Season(NamedTuple):
    period: float
    """In steps; 1 if there is none. Referents lie whole periods from their case."""
    day_kind: NDArray[np.int8]
    """(rows,) referents also share this, if failures depend on it: the weekend, or the weekday."""


def find_season(log: Log, timeline: Timeline, spectra: Spectra | None, onsets: Integers) -> Season:
    """The calendar's cycle, and any other of the signals' that failures show the least sign of."""
    peaks = _spectral_periods(spectra, timeline, onsets) if spectra else []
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
    return Season(period, _day_kinds(log, timeline, onsets))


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
    return float(chdtrc(2 * harmonics, 2 * power.cumsum() / max(len(times), 1)).min())


def _day_kinds(log: Log, timeline: Timeline, onsets: Integers) -> NDArray[np.int8]:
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
    expected = rows / rows.sum() * starts.sum()
    return float(chdtrc(len(rows) - 1, np.sum((starts - expected) ** 2 / expected)))


def _spectral_periods(spectra: Spectra, timeline: Timeline, onsets: Integers) -> list[float]:
    """Of sharp peaks in the signals' and the onsets' spectra: the day-like, and the highest."""
    grid = spectra.grid
    starts = np.isin(np.arange(grid.rows.start, grid.rows.stop), onsets).view(np.uint8)
    [own] = grid.heights(starts[None])
    heights = np.maximum(spectra.heights, own)
    # Twice the usual bar for the largest of so many exponentials, as the background is rough too.
    sharp = heights > 2 * np.log(heights.size * len(spectra.peaks)) + 10
    # Without dates, the day must be found too. States hide it in when they change, but the onsets
    # show it, and with few periods to try their bar is lower.
    undated = timeline.step is None or timeline.step.kind == "number"
    telling = np.flatnonzero(sharp | (undated & (own > _LABEL_PEAK)))
    periods = [
        float(p) for p in _CALENDAR_PERIODS if np.any(np.abs(telling - grid.length / p) < 0.7)
    ]
    # A signal of noise may peak, by chance, where a harmonic of another's cycle is sharp.
    clearest = {
        peak.cycles: peak.codes
        for peak in (Peak.of(starts, own), *spectra.peaks)
        if sharp[peak.cycles] and peak.height >= heights[peak.cycles]
    }
    highest = sorted(clearest, key=lambda cycles: -heights[cycles])[:_PEAKS]
    return periods + [grid.period(clearest[cycles], cycles) for cycles in highest]
