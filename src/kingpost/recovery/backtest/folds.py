"""The origins that a backtest forecasts from, and what came of each event."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kingpost.curves.events import Event
from kingpost.curves.metrics import measure_event
from kingpost.records.curves import Curve, Curves
from kingpost.records.time.calendar import Step, Time
from kingpost.recovery.forecast.correction.out_of_fold import episodes
from kingpost.recovery.forecast.history import FEWEST_ROWS, Observations, Track
from kingpost.runtime.arrays import Integers

_FOLDS = 8
_UPDATES = 4  # forecast origins in a typical event; a longer one has up to twice as many


@dataclass(frozen=True)
class Fold:
    origin: Time
    event: Curve | None = None
    """The one curve to forecast, if not all."""


class PastEvent(NamedTuple):
    """An event as the whole record shows it. Times are its track's, in steps."""

    track: Track
    event: Event
    loss: float
    turned: float
    """When its first fall ended. A worse one may follow."""
    restored: float
    """When 90% was restored. NaN if the record ends first."""

    @property
    def end(self) -> float:
        return float(np.fmin(self.restored, self.track.time[self.event.end]))


def find_past_events(history: Observations) -> list[PastEvent]:
    found = []
    for track in (track for track in history.tracks.values() if len(track.time) > FEWEST_ROWS):
        survey, time = track.survey, track.time
        for event, outline, falls in zip(
            survey.events, survey.outlines, survey.shocks, strict=True
        ):
            metrics = measure_event(time, track.value, event, outline=outline)
            restored = time[event.start] + metrics.time_to_90
            found.append(PastEvent(track, event, metrics.loss, time[falls[0][1]], restored))
    return found


def events_apart(curves: Curves, step: Step) -> int:
    start = curves.curves[0].time[0]
    spans = np.array([step.positions(curve.time[[0, -1]], start) for curve in curves.curves])
    return int(episodes(*spans.T).max()) + 1


def event_origins(outcomes: list[PastEvent], together: bool, count: int | None) -> list[Fold]:
    """Evenly spaced origins in the costliest events, from the first peak until 90% is back.

    If the curves share their origins (`together`), overlapping events count as one storm.
    """
    usable = [one for one in outcomes if len(_rows(one, 1))]
    if not usable:
        return []
    storms = np.arange(len(usable))
    if together:
        storms = episodes(*np.array([(one.turned, one.end) for one in usable]).T)
    costliest = {storms[k]: usable[k] for k in np.argsort([one.loss for one in usable])}
    chosen = sorted(costliest.values(), key=lambda one: -one.loss)[: count or _FOLDS]
    typical = np.average([one.end - one.turned for one in chosen], weights=[o.loss for o in chosen])
    folds = [
        Fold(one.track.curve.time[row], None if together else one.track.curve)
        for one in chosen
        for row in _rows(one, max(typical / _UPDATES, 1))
    ]
    return sorted(folds, key=lambda fold: fold.origin)


def _rows(outcome: PastEvent, every: float) -> Integers:
    time = outcome.track.time
    rows = np.unique(time.searchsorted(outcome.turned + every * (np.arange(2 * _UPDATES) + 1 / 2)))
    rows = rows[(rows >= FEWEST_ROWS - 1) & (rows < len(time))]
    return rows[time[rows] < outcome.end]


def even_origins(
    curves: Curves, step: Step, horizon: int, seen: int | None, count: int | None
) -> list[Fold]:
    """Origins from a third of the way in, each with a whole horizon after it if there is room."""
    times = [curve.time for curve in curves.curves]
    every = times[0].append(times[1:]).unique().sort_values()
    first = (seen or max(FEWEST_ROWS, len(every) // 3)) - 1
    with_room = int(np.sum(step.positions(every, every[-1]) <= -horizon))
    stop = with_room if with_room > first else (first + len(every)) // 2
    return _spread([Fold(date) for date in every[first:stop]], count)


def curve_origins(curves: Curves, seen: int | None, count: int | None) -> list[Fold]:
    """One origin for each curve, in time order: at row `seen`, or a quarter of the way in."""
    rows = seen or max(FEWEST_ROWS, int(np.median([len(c.time) for c in curves.curves])) // 4)
    folds = [Fold(c.time[rows - 1], c) for c in curves.curves if len(c.time) > rows]
    return _spread(sorted(folds, key=lambda fold: fold.origin), count)


def _spread(folds: list[Fold], count: int | None) -> list[Fold]:
    places = np.linspace(0, len(folds) - 1, min(count or _FOLDS, len(folds)))
    return [folds[round(place)] for place in places]
