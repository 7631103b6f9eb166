"""The system that some regions make up, as a curve to forecast."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from kingpost.curves.system import SYSTEM, add_up
from kingpost.records.curves import Curve
from kingpost.recovery.forecast.history import Observations, Track, as_track
from kingpost.recovery.forecast.prior.network import BANDS
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class System:
    history: Observations
    """Of the system alone."""
    weights: dict[str, float]
    """Of each region."""
    note: str
    complete: bool
    """Whether its total is known at its peak and now, and so may be forecast as one curve."""

    @classmethod
    def of(cls, history: Observations, events: Sequence[str]) -> "System":
        regions = [history.tracks[event] for event in events]
        total = add_up([region.curve for region in regions], history.scale)
        low, high = total.weights @ [region.bounds for region in regions]
        curve, step, setting = total.curve, history.step, regions[0].setting
        complete = total.seen[(history.scale.sign * curve.performance).argmin()] and total.seen[-1]
        start = min(track.curve.time[0] for track in history.tracks.values())
        track = as_track(curve, start, step, total.scale, history.whole, (low, high), setting)
        alone = replace(history, tracks={SYSTEM: track}, scale=total.scale, columns=[], copies=[])
        return cls(alone, dict(zip(events, total.weights, strict=True)), total.note, bool(complete))

    @property
    def track(self) -> Track:
        return self.history.tracks[SYSTEM]

    def future(self, futures: Iterable[Curve]) -> Curve:
        """At the dates that are forecast for every region."""
        dates = reduce(pd.Index.intersection, (f.time for f in futures if f.event in self.weights))
        if not len(dates):
            raise InputError(
                "--system adds up curves that run at the same time, but no date is forecast for "
                "all of them. Name the present ones in --future, or leave --system out."
            )
        return Curve(SYSTEM, dates, np.full(len(dates), np.nan), np.empty((len(dates), 0)))

    def table(self, regions: pd.DataFrame, dates: pd.Index, draws: Floats) -> pd.DataFrame:
        """The system's forecast: the regions' summed medians, with bands from its sample paths."""
        weighted = regions.event.map(self.weights) * regions.value
        value = weighted.groupby(regions.time).sum()[dates].to_numpy()
        table = pd.DataFrame({"event": SYSTEM, "time": dates, "value": value})
        for band, level in BANDS.items():
            # Bounds skew the regions, so the sum of their medians may lie outside the sum's band.
            widen = np.minimum if level < 0.5 else np.maximum
            table[band] = widen(np.quantile(draws, level, axis=0), value)
        return table
