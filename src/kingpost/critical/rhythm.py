"""The cycle that failures and signals may share, which the null must therefore keep."""

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter
from scipy.stats import chisquare

from kingpost.bins import MISSING
from kingpost.critical.timeline import Rows, Timeline
from kingpost.tables import Log

DAY = 86_400
_LEAST_DAYS = 4
_LEAST_CYCLES = 8
_SPECTRUM_ROWS = 2**16
_USUAL_STEPS = np.array(
    [*(1, 2, 5, 10, 15, 30), *np.multiply(60, (1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360))]
)
_USUAL_PERIODS = np.unique([*DAY // _USUAL_STEPS, 7, 12, 168])


def find_period(log: Log, timeline: Timeline, onsets: Rows) -> float:
    """In steps; 1 if there is none. With dates it is a day, or a week if weekdays differ."""
    step = timeline.step
    if step is None or step.kind == "number":
        return _spectral_period(log, timeline)
    if step.kind != "clock" or step.size > DAY:
        return 1.0
    day = DAY / step.size
    days = max(np.ptp(timeline.position[unit]) for unit in timeline.units) / day
    if days >= 7 * _LEAST_CYCLES and _weekdays_differ(pd.DatetimeIndex(log.time), onsets):
        return 7 * day
    return day if days >= _LEAST_DAYS else 1.0


def _weekdays_differ(time: pd.DatetimeIndex, onsets: Rows) -> bool:
    weekday = time.day_of_week.to_numpy()
    rows = np.bincount(weekday, minlength=7)
    starts = np.bincount(weekday[onsets], minlength=7)[rows > 0]
    return bool(
        len(onsets) and chisquare(starts, rows[rows > 0] / rows.sum() * len(onsets)).pvalue < 0.02
    )


def _spectral_period(log: Log, timeline: Timeline) -> float:
    """Of sharp peaks in the signals' spectra, the longest like a day's, or else the highest."""
    longest = max(timeline.units, key=lambda unit: unit.stop - unit.start)
    slots = np.rint(timeline.position[longest] - timeline.position[longest.start]).astype(int)
    slots = slots[slots < _SPECTRUM_ROWS]
    length = slots[-1] + 1
    if length < 16 * _LEAST_CYCLES:
        return 1.0
    peaks = np.zeros(length // 2 + 1)
    for codes in log.signals.codes[:, longest][:, : len(slots)]:
        if (present := codes != MISSING).any():
            series = np.zeros(length, np.float32)
            series[slots[present]] = codes[present] - codes[present].mean()
            power = np.abs(np.fft.rfft(series)) ** 2
            peaks = np.maximum(peaks, power / (_background(power) + 1e-9 * length))
    peaks[:_LEAST_CYCLES] = 0
    # Twice the usual bar for the largest of so many exponentials, as the background is rough too.
    cycles = np.flatnonzero(peaks > 2 * np.log(peaks.size * len(log.signals.codes)) + 10)
    for period in _USUAL_PERIODS[::-1]:
        if np.any(np.abs(cycles - length / period) < 0.7):
            return float(period)
    return float(length / peaks.argmax()) if len(cycles) else 1.0


def _background(power: np.ndarray) -> np.ndarray:
    return np.asarray(median_filter(power, 31, mode="mirror") / np.log(2))
