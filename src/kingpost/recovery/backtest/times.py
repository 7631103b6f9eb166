"""The time to 90% restoration at each origin: as forecast, and by a plain exponential."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from kingpost.curves.restoration import SHARES
from kingpost.records.curves import Curve
from kingpost.recovery.backtest.folds import PastEvent
from kingpost.recovery.forecast.forecaster import Forecaster
from kingpost.recovery.forecast.history import Track
from kingpost.recovery.forecast.paths import grid
from kingpost.recovery.forecast.prior.storms import crew_hours
from kingpost.recovery.forecast.scenario import Scenario
from kingpost.runtime.arrays import Floats

_SHARE = 0.9
# The prior for a storm's e-folding time, in hours, and its weight in hours of data.
_TYPICAL, _WEIGHT = 20, 12
_RANGE = np.array([1, 0.55, 1.8])
_TIMES = ["likely", "earliest_80", "latest_80"]


def steps_left(forecaster: Forecaster, futures: Sequence[Curve], seed: int) -> pd.DataFrame:
    """From each curve's last row to 90%: 0 if no event is seen, and at most the farthest lead."""

    def rows() -> Iterator[tuple[object, ...]]:
        for event, restoration in Scenario(forecaster, futures, (), seed).restorations.items():
            track = forecaster.history.tracks[event]
            ours = restoration.quantiles[SHARES.index(_SHARE)] if len(restoration.times) else 0
            for name, steps in {"Kingpost": ours, "exponential": exponential(track)}.items():
                steps = np.broadcast_to(steps, len(_TIMES)).clip(0, grid([track])[-1])
                yield event, track.curve.time[-1], name, *steps

    return pd.DataFrame(rows(), columns=["event", "origin", "forecaster", *_TIMES])


def exponential(track: Track) -> Floats:
    """Steps to 90% with a range, by exponential decay at the mean rate since the peak.

    In a storm the rate is shrunk towards a typical one, and is faster by day.
    """
    if not (event := track.ongoing):
        return np.zeros(len(_TIMES))
    left = (event.baseline - track.value[-1]) / (event.baseline - track.value[event.trough])
    left = np.clip(left, 1 - _SHARE, 1)
    leads = np.r_[track.time[event.trough] - track.time[-1], 0, grid([track])]
    clock, weight = leads, 0
    if track.in_storm:
        clock, weight = crew_hours(track.now.outage.hour + leads * track.setting.hours), _WEIGHT
    fallen = weight / _TYPICAL - np.log(left)
    if not fallen:
        return np.full(len(_TIMES), np.inf)
    needed = np.log(left / (1 - _SHARE)) / fallen * (weight + clock[1] - clock[0])
    return np.asarray(np.interp(clock[1] + needed, clock[1:], leads[1:]) * _RANGE)


def beside_truth(
    forecasts: pd.DataFrame, outcomes: Sequence[PastEvent], step: float
) -> pd.DataFrame:
    """The rows of `steps_left` that fall between an event's peak and its known 90% time.

    Their steps become lengths of time, each being `step` long.
    """
    by_event = dict(iter(forecasts.groupby("event")))
    tables = [forecasts[:0].assign(peak=forecasts.origin[:0], actual=0.0)]
    for track, event, _, _, restored in outcomes:
        if (rows := by_event.get(track.curve.event)) is not None:
            peak = track.curve.time[event.trough]
            actual = restored - track.time[track.curve.time.get_indexer(pd.Index(rows.origin))]
            if (during := (rows.origin >= peak) & (actual > 0)).any():
                tables.append(rows.assign(peak=peak, actual=actual)[during])
    table = pd.concat(tables[1:] or tables).drop_duplicates(["event", "origin", "forecaster"])
    table[[*_TIMES, "actual"]] *= step
    return table.reset_index(drop=True)
