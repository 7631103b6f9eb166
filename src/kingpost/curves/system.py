"""Regions added up into one system: amounts are summed, and shares are averaged."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.curves.scale import Scale
from kingpost.records.curves import Curve
from kingpost.records.time.times import on_a_line
from kingpost.records.values import WHOLES, find_quantity
from kingpost.runtime.arrays import Flags, Floats

SYSTEM = "(system)"

_SLIGHT = 0.1  # Of the total's range.


class Sum(NamedTuple):
    curve: Curve
    scale: Scale
    weights: Floats
    """Of each region."""
    averaged: bool
    seen: Flags
    """(rows,) False where regions that were hard hit are silent, so that the total is unknown."""

    @property
    def note(self) -> str:
        if self.averaged:
            return "The system is the curves' mean, weighted by --total if that is given."
        return "The system is the curves' sum. If they are shares, give --bounds to average them."


def add_up(regions: Sequence[Curve], scale: Scale) -> Sum:
    """Each region stands at its last report until its next.

    Before its first, it has no harm to count; a service is taken to stand at its first value.
    """
    quantity = find_quantity([region.performance for region in regions], scale.bounds)
    averaged = quantity in WHOLES or (quantity == "an index" and not scale.lower_is_better)
    weights = np.ones(len(regions))
    if averaged:
        weights = np.array([region.total or 1.0 for region in regions])
        weights /= weights.sum()
    else:
        scale = _for_sum(scale, len(regions))

    def summed(field: str) -> pd.Series:
        parts = [pd.Series(getattr(region, field), region.time) for region in regions]
        table = pd.concat(parts, axis=1, sort=True).dropna(how="all").ffill()
        return (table.fillna(0) if scale.lower_is_better else table.bfill()) @ weights

    past, served = summed("performance"), np.sum([region.total or np.nan for region in regions])
    moves = isinstance(scale.baseline, str)
    curve = Curve(
        SYSTEM,
        past.index,
        past.to_numpy(),
        np.empty((len(past), 0)),
        total=None if np.isnan(served) else float(served),
        baseline=summed("baseline")[past.index].to_numpy() if moves else None,
    )
    at_stake = weights @ [_at_stake(region, past.index, scale) for region in regions]
    return Sum(curve, scale, weights, averaged, at_stake <= _SLIGHT * np.ptp(past))


def _at_stake(region: Curve, times: pd.Index, scale: Scale) -> Floats:
    """At times when a region is silent for two rows or more, its shortfall on either side."""
    region = region.rows(np.isfinite(region.performance))
    own, line, values = on_a_line(region.time), on_a_line(times), region.performance
    shortfall = values if scale.lower_is_better else values.max() - values
    before = (own.searchsorted(line, "right") - 1).clip(0)
    after = own.searchsorted(line).clip(max=len(own) - 1)
    silence = np.maximum(own[after], line) - np.minimum(own[before], line)
    usual = np.median(np.diff(own)) if len(own) > 1 else 0
    return np.asarray((silence > 2 * usual) * np.maximum(shortfall[before], shortfall[after]))


def _for_sum(scale: Scale, regions: int) -> Scale:
    """A given baseline and bounds are each region's, so they add up too."""
    baseline = (
        scale.baseline if isinstance(scale.baseline, str | None) else regions * scale.baseline
    )
    bounds = scale.bounds and (regions * scale.bounds[0], regions * scale.bounds[1])
    return replace(scale, baseline=baseline, bounds=bounds)
