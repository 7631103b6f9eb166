"""Sample paths of each curve, and of the system that the curves add up to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from kingpost.curves.scale import Scale
from kingpost.errors import InputError
from kingpost.recovery.forecast.forecaster import Forecaster, Prediction
from kingpost.recovery.forecast.history import History
from kingpost.recovery.forecast.state import Floats
from kingpost.tables import Curve

DRAWS = 1000
SYSTEM = "(system)"


@dataclass(frozen=True, eq=False)
class Paths:
    """One curve's past and possible futures, in the user's units."""

    past: Curve
    scale: Scale
    whole: float | None
    """1 for a share and 100 for a percentage."""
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
            past=track.curve,
            scale=history.scale,
            whole=history.whole,
            dates=p.dates,
            value=history.restore(track, p.time, p.value),
            draws=history.restore(track, p.time, upright),
            adjusted=np.clip(sign * upright, *track.bounds),
        )


def are_shares(history: History) -> bool:
    """Shares are averaged into a system, as are indices that all start at 1 or 100."""
    firsts = {track.curve.performance[0] for track in history.tracks.values()}
    is_index = not history.scale.lower_is_better and firsts in ({1}, {100})
    return history.whole is not None or is_index


def add_up(forecaster: Forecaster, predictions: Sequence[Prediction], seed: int) -> Paths:
    """The system's paths, at the dates that every region is forecast for."""
    dates = reduce(pd.Index.intersection, (p.dates for p in predictions))
    if not len(dates):
        raise InputError(
            "--system adds up curves that run at the same time, but no date is forecast for all "
            "of them. Name the present ones in --future, or leave --system out."
        )
    weights = np.ones(len(predictions))
    if averaged := are_shares(forecaster.history):
        weights = np.array([p.track.curve.total or 1.0 for p in predictions])
        weights /= weights.sum()
    totals, value, pasts = np.zeros((2, DRAWS, len(dates))), np.zeros(len(dates)), []
    for weight, paths in zip(weights, sample(forecaster, predictions, seed), strict=True):
        columns = paths.dates.get_indexer(dates)
        totals += weight * np.array([paths.draws, paths.adjusted])[:, :, columns]
        value += weight * paths.value[columns]
        pasts.append(pd.Series(weight * paths.past.performance, paths.past.time))
    # A region that has not begun to report is taken to stand at its first value.
    past = pd.concat(pasts, axis=1, sort=True).ffill().bfill().sum(axis=1)
    served = np.sum([p.track.curve.total or np.nan for p in predictions])
    curve = Curve(SYSTEM, past.index, past.to_numpy(), np.empty((len(past), 0)))
    curve = replace(curve, total=None if np.isnan(served) else float(served))
    history = forecaster.history
    scale = history.scale if averaged else _times(history.scale, len(weights))
    return Paths(curve, scale, history.whole, dates, value, *totals)


def _times(scale: Scale, regions: int) -> Scale:
    """A given baseline and bounds are each region's, so they add up too."""
    baseline = scale.baseline and regions * scale.baseline
    bounds = scale.bounds and (regions * scale.bounds[0], regions * scale.bounds[1])
    return replace(scale, baseline=baseline, bounds=bounds)
