"""Find the recovery segments: the parts of the curves in which repair is under way."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.curves.survey import Survey
from kingpost.curves.timescale import hour_of_day
from kingpost.runtime.arrays import Flags, Floats, Integers

_AT_BOTTOM = 0.05  # Of the depth: repair has not taken hold yet.
_UNDER_WAY = 0.2
_DONE = 0.04  # Of the depth: what follows is noise.
_USUAL_STEPS, _MOST_STEPS = 40, 120  # Finer records are thinned.


class Segment(NamedTuple):
    """A recovery segment runs from a trough to the recovery, the next fall or the last row."""

    curve: int
    event: int
    """The event's number among all curves. The segments of one event are not independent."""
    start: int
    """The event's first row."""
    trough: int
    rows: Integers
    wait: float
    """The time spent at the bottom before the first row."""
    baseline: float
    ceiling: float
    """The level that the segment is heading for: below the baseline if some damage lasts."""


@dataclass(frozen=True, eq=False)
class Segments:
    """The recovery segments, side by side in padded arrays.

    Shortfalls are in units of `depth`, and times in units of `span`.
    """

    segments: list[Segment]
    depth: float
    span: float
    shortfall: Floats
    """(steps + 1, segments) The distance below the ceiling."""
    dt: Floats
    """(steps, segments) The length of each step, which is zero after the segment's end."""
    effort: Floats
    """(lags, efforts, steps, segments) The mean over each step, so many rows earlier."""
    conditions: Floats
    """(covariates, steps, segments) Other covariates, in standard deviations from their medians."""
    hour: Floats
    """(steps, segments) Of the local day, in the middle of each step."""
    timed: bool
    """Whether the rows are less than a day apart, so that the hour is known."""

    @property
    def active(self) -> Flags:
        return self.dt > 0

    @property
    def age(self) -> Floats:
        return np.asarray(np.cumsum(self.dt, axis=0) - self.dt / 2)

    @property
    def event(self) -> Integers:
        return np.unique([segment.event for segment in self.segments], return_inverse=True)[1]


def find_segments(surveys: list[Survey]) -> list[Segment]:
    segments = []
    number = 0
    for curve, survey in enumerate(surveys):
        for event, falls in zip(survey.events, survey.shocks, strict=True):
            number += 1
            ends = [start for start, _ in falls[1:]] + [event.end]
            for (_, trough), end in zip(falls, ends, strict=True):
                ceiling = event.baseline
                if end == event.end and event.recovered is None:
                    ceiling = _ceiling(survey.times[trough:], survey.values[trough:], ceiling)
                rows = _rows(ceiling - survey.values[trough : end + 1]) + trough
                if len(rows) >= 2:
                    wait = float(survey.times[rows[0]] - survey.times[trough])
                    segments.append(
                        Segment(
                            curve, number, event.start, trough, rows, wait, event.baseline, ceiling
                        )
                    )
    return segments


def _ceiling(times: Floats, values: Floats, baseline: float) -> float:
    """Estimate where an unfinished segment levels off, if that is plainly below the baseline."""
    if len(values) < 10:
        return baseline
    elapsed = (times - times[0]) / np.ptp(times)
    rates = np.geomspace(0.5, 50, 40)
    fits = [np.polyfit(np.exp(-rate * elapsed), values, 1, full=True)[:2] for rate in rates]
    best = int(np.argmin([misfit.sum() for _, misfit in fits]))
    level, depth = float(fits[best][0][1]), baseline - values[0]
    plain = rates[best] > 1.8 and values[0] + 0.1 * depth < level < baseline - 0.1 * depth
    return level if plain else baseline


def _rows(shortfall: Floats) -> Integers:
    if shortfall[0] <= 0:
        return np.empty(0, np.intp)
    done = np.flatnonzero(shortfall < _DONE * shortfall[0])
    last = done[0] if len(done) else len(shortfall) - 1
    waiting = np.flatnonzero(shortfall[: last + 1] > (1 - _AT_BOTTOM) * shortfall[0])[-1]
    # A slow steady segment is not a wait: only a start much slower than what follows is.
    pace = (shortfall[waiting] - shortfall[last]) / max(last - waiting, 1)
    waited = shortfall[0] - shortfall[waiting] < pace * waiting / 2
    # After a wait, repair gathers speed for reasons other than effort.
    first = np.argmax(shortfall < (1 - _UNDER_WAY) * shortfall[0]) if waited and waiting > 1 else 0
    return np.arange(first, last + 1)


def stack_segments(
    segments: list[Segment],
    surveys: list[Survey],
    covariates: list[Floats],
    efforts: int,
    lags: int,
) -> Segments:
    """Thin the segments and pad them into arrays.

    `covariates` has a (rows, columns) array for each survey, with the efforts first.
    """
    stride = -(-int(np.median([len(segment.rows) for segment in segments])) // _USUAL_STEPS)
    kept = [
        segment.rows[:: min(stride, len(segment.rows) - 1)][: _MOST_STEPS + 1]
        for segment in segments
    ]
    steps = max(map(len, kept)) - 1
    shortfall, dt = np.zeros((steps + 1, len(segments))), np.zeros((steps, len(segments)))
    hour, timed = np.zeros_like(dt), surveys[0].clock.unit == "hour"
    drivers = np.full((lags, covariates[0].shape[1], steps, len(segments)), np.nan)
    for i, (segment, rows) in enumerate(zip(segments, kept, strict=True)):
        survey, n = surveys[segment.curve], len(rows) - 1
        shortfall[: n + 1, i] = segment.ceiling - survey.values[rows]
        dt[:n, i] = np.diff(survey.times[rows])
        if timed:
            hour[:n, i] = (hour_of_day(survey.dates[rows[:-1]]) + dt[:n, i] / 2) % 24
        arrivals = np.arange(rows[0] + 1, rows[-1] + 1)
        for lag in range(lags):
            earlier = covariates[segment.curve][np.maximum(arrivals - lag, segment.trough)]
            sums = np.add.reduceat(earlier, rows[:-1] - rows[0])
            drivers[lag, :, :n, i] = sums.T / np.diff(rows)
    depth, span = float(np.median(shortfall[0])), float(np.median(dt.sum(axis=0)))
    effort = drivers[:, :efforts]
    effort = np.where(np.isnan(effort), np.nanmedian(effort, axis=(2, 3), keepdims=True), effort)
    conditions = _standardised(drivers[0, efforts:])
    segments = [segment._replace(rows=rows) for segment, rows in zip(segments, kept, strict=True)]
    shortfall, dt = shortfall / depth, dt / span
    return Segments(segments, depth, span, shortfall, dt, effort, conditions, hour, timed)


def _standardised(conditions: Floats) -> Floats:
    """Standardise the covariates that vary. A missing value counts as the median."""
    table = pd.DataFrame(conditions.reshape(len(conditions), np.prod(conditions.shape[1:])).T)
    table = table.loc[:, table.nunique() > 1]
    scores = ((table - table.median()) / table.std()).fillna(0)
    return np.asarray(scores.to_numpy(float).T.reshape(-1, *conditions.shape[1:]))
