"""Sample paths of each curve, and of the system that the curves add up to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from kingpost.errors import InputError
from kingpost.recovery.forecaster import Forecaster, Prediction
from kingpost.recovery.history import History
from kingpost.recovery.state import Floats
from kingpost.tables import Curve

DRAWS = 1000
SYSTEM = "(system)"


@dataclass(frozen=True, eq=False)
class Paths:
    """One curve's past and possible futures, in the user's units."""

    past: Curve
    """Without its cycle."""
    bounds: tuple[float, float]
    baseline: float
    """As `Track.baseline`."""
    dates: pd.Index
    value: Floats
    draws: Floats
    """(draws, dates)"""
    adjusted: Floats
    """The draws without the cycle, whose lows are not part of the event."""


def sample(forecaster: Forecaster, predictions: Sequence[Prediction], seed: int) -> Iterator[Paths]:
    """One curve at a time, to bound memory. Scenarios that share a seed share their luck."""
    history, spread, rng = forecaster.history, forecaster.spread, np.random.default_rng(seed)
    shared = rng.standard_normal((2, DRAWS, max(len(p.time) for p in predictions)))
    for p in predictions:
        track, sign = p.track, history.scale.sign
        scores = spread.scores(p.time - track.time[-1], shared, rng)
        upright = p.value + p.size * spread.errors(scores)
        yield Paths(
            past=replace(track.curve, performance=sign * track.value),
            bounds=track.bounds,
            baseline=track.baseline,
            dates=p.dates,
            value=history.restore(track, p.time, p.value),
            draws=history.restore(track, p.time, upright),
            adjusted=np.clip(sign * upright, *track.bounds),
        )


def are_shares(history: History) -> bool:
    """Shares and indices are averaged into a system; counts are summed."""
    largest = max(np.abs(track.value).max() for track in history.tracks.values())
    return history.bounds[1] == 100 or bool(largest <= 2)


def add_up(forecaster: Forecaster, predictions: Sequence[Prediction], seed: int) -> Paths:
    """The system's paths, at the dates that every region is forecast for."""
    dates = reduce(pd.Index.intersection, (p.dates for p in predictions))
    if not len(dates):
        raise InputError(
            "--system adds up curves that run at the same time, but no date is forecast for all "
            "of them. Name the present ones in --future, or leave --system out."
        )
    weights = np.ones(len(predictions))
    if are_shares(forecaster.history):
        weights = np.array([p.track.curve.total or 1.0 for p in predictions])
        weights /= weights.sum()
    totals, bounds, baseline = np.zeros((2, DRAWS, len(dates))), np.zeros(2), 0.0
    value, pasts = np.zeros(len(dates)), []
    for weight, paths in zip(weights, sample(forecaster, predictions, seed), strict=True):
        columns = paths.dates.get_indexer(dates)
        totals += weight * np.array([paths.draws, paths.adjusted])[:, :, columns]
        value += weight * paths.value[columns]
        bounds += weight * np.array(paths.bounds)
        baseline += weight * paths.baseline
        pasts.append(pd.Series(weight * paths.past.performance, paths.past.time))
    # A region that has not begun to report is taken to stand at its first value.
    past = pd.concat(pasts, axis=1, sort=True).ffill().bfill().sum(axis=1)
    curve = Curve(SYSTEM, past.index, past.to_numpy(), np.empty((len(past), 0)))
    low, high = np.round(bounds, 12)
    return Paths(curve, (low, high), round(baseline, 12), dates, value, *totals)
