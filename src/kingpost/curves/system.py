"""Regions added up into one system: amounts are summed, and shares are averaged."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.curves.scale import Scale
from kingpost.records.curves import Curve
from kingpost.records.values import WHOLES, find_quantity
from kingpost.runtime.arrays import Floats

SYSTEM = "(system)"


class Sum(NamedTuple):
    curve: Curve
    scale: Scale
    weights: Floats
    """Of each region."""
    averaged: bool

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
    return Sum(curve, scale, weights, averaged)


def _for_sum(scale: Scale, regions: int) -> Scale:
    """A given baseline and bounds are each region's, so they add up too."""
    baseline = (
        scale.baseline if isinstance(scale.baseline, str | None) else regions * scale.baseline
    )
    bounds = scale.bounds and (regions * scale.bounds[0], regions * scale.bounds[1])
    return replace(scale, baseline=baseline, bounds=bounds)
