"""Regions added up into one system: amounts are summed, and shares are averaged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from kingpost.curves.scale import Scale
from kingpost.records.curves import Curve
from kingpost.records.values import WHOLES, find_quantity
from kingpost.recovery.forecast.forecaster import BANDS
from kingpost.recovery.forecast.history import Observations, Track, as_track
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError

SYSTEM = "(system)"


@dataclass(frozen=True, eq=False)
class System:
    track: Track
    """The system so far."""
    weights: dict[str, float]
    """Of each region."""

    @classmethod
    def of(cls, history: Observations, events: Sequence[str]) -> "System":
        regions = [history.tracks[event] for event in events]
        weights, scale = np.ones(len(regions)), _for_sum(history.scale, len(regions))
        if is_averaged(history):
            weights = np.array([region.curve.total or 1.0 for region in regions])
            weights, scale = weights / weights.sum(), history.scale

        def summed(field: str) -> pd.Series:
            parts = [pd.Series(getattr(r.curve, field), r.curve.time) for r in regions]
            # A region that has not begun to report is taken to stand at its first value.
            return pd.concat(parts, axis=1, sort=True).ffill().bfill() @ weights

        past, served = summed("performance"), np.sum([r.curve.total or np.nan for r in regions])
        curve = Curve(
            SYSTEM,
            past.index,
            past.to_numpy(),
            np.empty((len(past), 0)),
            total=None if np.isnan(served) else float(served),
            baseline=summed("baseline").to_numpy() if isinstance(scale.baseline, str) else None,
        )
        low, high = weights @ [region.bounds for region in regions]
        step, setting = history.step, regions[0].setting
        track = as_track(curve, past.index[0], step, scale, history.whole, (low, high), setting)
        return cls(track, dict(zip(events, weights, strict=True)))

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
        """The value from the regions' forecasts, and the bands from the system's paths."""
        weighted = regions.event.map(self.weights) * regions.value
        value = weighted.groupby(regions.time).sum()[dates].to_numpy()
        table = pd.DataFrame({"event": SYSTEM, "time": dates, "value": value})
        for band, level in BANDS.items():
            # Bounds skew the regions, so the sum of their medians may lie outside the sum's band.
            widen = np.minimum if level < 0.5 else np.maximum
            table[band] = widen(np.quantile(draws, level, axis=0), value)
        return table


def is_averaged(history: Observations) -> bool:
    """Whether the curves are shares, or indices."""
    curves = [track.curve.performance for track in history.tracks.values()]
    quantity = find_quantity(curves, history.scale.bounds)
    return quantity in WHOLES or (quantity == "an index" and not history.scale.lower_is_better)


def _for_sum(scale: Scale, regions: int) -> Scale:
    """A given baseline and bounds are each region's, so they add up too."""
    baseline = (
        scale.baseline if isinstance(scale.baseline, str | None) else regions * scale.baseline
    )
    bounds = scale.bounds and (regions * scale.bounds[0], regions * scale.bounds[1])
    return replace(scale, baseline=baseline, bounds=bounds)
