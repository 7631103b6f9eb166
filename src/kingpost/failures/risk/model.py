"""The survival curve of a running unit, from which its chance and its remaining life both come."""

import math
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from kingpost.failures.risk.background import BackgroundRate, fit_background, fit_own_rates
from kingpost.failures.risk.condition import Condition, fit_condition, log_odds
from kingpost.failures.risk.service import Moments, Service
from kingpost.failures.risk.signals import Meter
from kingpost.runtime.arrays import Array, Floats, Singles

FEWEST_FAILURES = 5
_WITHIN = np.array([0, 1 / 32, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1])  # of the span: the first bins' edges
_BEYOND, _LEAST_RATIO = 18, 1.15  # bins beyond it, and how much longer each is than the last
_MATTERS, _MOST_DRIVERS = 0.2, 3  # a driver's least share of the largest effect; the most listed


@dataclass(frozen=True, eq=False)
class HazardModel:
    """The hazard in each bin of the time ahead: a background, which signals may raise or lower."""

    span: float
    edges: Floats
    """Of the bins. The last is the longest time for which a unit was followed."""
    rate: float
    """The fleet's mean rate of failure."""
    failures: int
    background: BackgroundRate
    meters: tuple[Meter, ...] = ()
    """The meters that the background uses."""
    condition: Condition | None = None

    @classmethod
    def fit(cls, service: Service, span: float, year: float, seed: int) -> "HazardModel":
        horizon = max(service.longest, span)
        count = min(math.ceil(math.log(horizon / span, _LEAST_RATIO)), _BEYOND)
        edges = np.r_[span * _WITHIN, np.geomspace(span, horizon, count + 1)[1:]]
        if service.tick:  # A log's failures come only at its rows.
            edges = np.unique(np.ceil(edges / service.tick - 1e-6)) * service.tick
        background = fit_background(service, span, year)
        exposure, failures = (
            service.spells.lengths @ service.count[service.spells.unit],
            len(service.failures.unit),
        )
        used = {term.label for term in background.full.terms}
        meters = tuple(
            Meter.learn(name, service.trace(name)) for name in service.meters if name in used
        )
        condition = fit_condition(service, background, edges, span, seed)
        return cls(span, edges, float(failures / exposure), failures, background, meters, condition)

    def with_own_rates(self, service: Service, year: float) -> "HazardModel":
        """The baseline model, which uses only each unit's own failures and the fleet's."""
        background = fit_own_rates(service, self.span, year)
        return replace(self, background=background, meters=(), condition=None)

    def doubts(self, service: Service, moments: Moments) -> Array:
        """For each moment: why a signal that is used cannot be believed then; or None."""
        found, doubts = (
            [meter.doubts(service, moments) for meter in self.meters],
            np.full(len(moments.unit), None),
        )
        found += [self.condition.doubts(service, moments)] if self.condition else []
        for rows, doubt in chain(*found) if len(doubts) else ():
            doubts[rows & pd.isna(doubts)] = doubt
        return doubts

    def curves(self, service: Service, moments: Moments, whole: bool = True) -> "Curves":
        """Survival curves from these moments: to the span's end, or the last edge if `whole`."""
        edges = self.edges if whole else self.edges[: np.searchsorted(self.edges, self.span) + 1]
        hazards = self.background.hazards(service, moments, edges)
        if self.condition and len(hazards):
            added = self.condition(self.condition.inputs(service, moments))[:, : len(edges) - 1]
            hazards = np.logaddexp(0, log_odds(hazards) + added)
        # The floor: the record cannot rule out one failure that comes with no warning.
        return Curves.of(edges, np.maximum(hazards, self.rate / self.failures * np.diff(edges)))

    def drivers(self, service: Service, moments: Moments) -> list[tuple[str, ...]]:
        """For each moment, what most raises the hazard within the span above the usual."""
        view = self.background.view(service, moments, np.array([self.span / 2]))
        parts = self.background.full.parts(view)
        if condition := self.condition:
            bins, inputs = (
                np.searchsorted(self.edges, self.span),
                condition.inputs(service, moments),
            )
            odds = log_odds(self.background.hazards(service, moments, self.edges[: bins + 1]))

            def log_hazard(inputs: Singles) -> Floats:
                return np.asarray(
                    np.log(np.logaddexp(0, odds + condition(inputs)[:, :bins]).sum(1))
                )

            whole = log_hazard(inputs)
            for name in dict.fromkeys(channel.name for channel in condition.channels):
                parts[name] = whole - log_hazard(condition.without(inputs, name))
        names, sizes = (
            list(parts),
            np.array(list(parts.values())).reshape(len(parts), len(view.known)),
        )
        return [
            tuple(
                names[k]
                for k in np.argsort(-size)[:_MOST_DRIVERS]
                if size[k] > max(_MATTERS * size.max(), 0)
            )
            for size in sizes.T
        ]


@dataclass(frozen=True, eq=False)
class Curves:
    """Survival curves, as cumulative hazards that are linear between some edges."""

    edges: Floats
    totals: Floats
    """(curves, edges)"""

    @classmethod
    def of(cls, edges: Floats, hazards: Floats) -> "Curves":
        return cls(edges, np.pad(hazards.cumsum(1), ((0, 0), (1, 0))))

    def hazard(self, ahead: Floats | float) -> Floats:
        """(curves,) The cumulative hazard up to `ahead`: one time, or one for each curve."""
        place = np.interp(ahead, self.edges, np.arange(len(self.edges)))
        below, rows = (
            np.minimum(place, len(self.edges) - 2).astype(int),
            np.arange(len(self.totals)),
        )
        low, high = self.totals[rows, below], self.totals[rows, below + 1]
        return np.asarray(low + (place - below) * (high - low))

    def chance(self, ahead: float) -> Floats:
        return -np.expm1(-self.hazard(ahead))

    def time_by(self, share: float) -> Floats:
        """(curves,) The `share` quantile of the time to failure. NaN beyond the last edge."""
        level, rows = -math.log1p(-share), np.arange(len(self.totals))
        below = np.sum(self.totals < level, 1) - 1
        above = np.minimum(below + 1, len(self.edges) - 1)
        low, high = self.totals[rows, below], self.totals[rows, above]
        through = (level - low) / np.where(above > below, high - low, np.nan)
        return np.asarray(self.edges[below] + through * (self.edges[above] - self.edges[below]))
