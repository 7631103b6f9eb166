"""The covariates that a component offers: one for each way in which it may affect the rate.

Each has a penalty (its `cost`) of minus the log of its prior probability, so simple effects need
less evidence.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import ClassVar, TypeVar

import numpy as np
from scipy.special import ndtri

from kingpost.failures.hazard.components import Component
from kingpost.failures.hazard.features import (
    CHANGE,
    HIGH,
    LOW,
    NOW,
    STEP,
    TOP,
    Direction,
    Feature,
    PastRows,
    find_turns,
    mid_ranks,
    normal_scores,
    rank_feature,
    rank_turns,
)
from kingpost.failures.hazard.model import Covariate
from kingpost.failures.hazard.risk_set import RiskSet, evenly
from kingpost.failures.hazard.scan import RatePart
from kingpost.kernels.bins import MOST_STATES, Binned
from kingpost.kernels.jit import routine
from kingpost.runtime.arrays import Codes, Floats, Integers, Singles
from kingpost.runtime.cluster import Bulk
from kingpost.runtime.parallel import run_at_home

# The prior chance that a cause acts now, and that it acts in each other way. Those of a reading,
# by a threshold and by degrees, add up to 1.
_NOW, _OTHER = 0.25, 0.05
# Neighbouring shapes are correlated: these are the effective numbers of tries.
_THRESHOLDS, _CURVES = 30, 3
_POWERS, _SLOPES = np.array([[1, 2, 4, 8, 16]]).T, np.array([[0.5, 0.8, 1.2, 1.7]]).T
_LIMITS = 0.1, 0.05, 0.03, 0.02, 0.01  # the shares of the time for which a reading may be "high"
_SHORTEST_WINDOW = 4  # rows; each of the others is twice the one before
_PROBED_CASES, _PROBED_CONTROLS = 400, 1600  # enough to suggest a lag or a partner

Shared = TypeVar("Shared")
Answer = TypeVar("Answer")


@dataclass(frozen=True, eq=False)
class Causes(Bulk):
    """A log's components, as possible causes of the failures of a risk set."""

    signals: Binned
    components: Sequence[Component]
    risk_set: RiskSet

    least_cost: ClassVar[float] = math.log(2 / _NOW)
    """The lowest penalty: that of a two-state part that is failed in the current row."""

    def each(
        self,
        function: Callable[["Causes", Shared, int], Answer],
        shared: Shared,
        label: str,
        among: Iterable[int] | None = None,
    ) -> list[Answer]:
        """Call `function(self, shared, c)` for each component, on the worker that holds it."""
        return run_at_home(partial(function, self), shared, self.homes(among), label=label)

    def homes(self, among: Iterable[int] | None) -> dict[int, int]:
        """Where on a cluster the signals of some components, or of all, are kept."""
        chosen = range(len(self.components)) if among is None else among
        return {c: self.signals.home(self.components[c].columns[0]) for c in chosen}

    def rank(self, direction: Direction, feature: Feature, rows: Integers) -> Codes:
        return rank_feature(self.signals, self.risk_set.timeline, direction, feature, rows)

    def has_past(self, component: int) -> bool:
        return bool(self.risk_set.reach) and not self.components[component].fixed

    def covariates(self, component: int, thorough: bool = False) -> list[Covariate]:
        """A component's covariates, except lags and pairs. `thorough` adds the slow ones."""
        found: list[Covariate] = []
        for direction in self.components[component].directions:
            turns = cache(partial(find_turns, self.signals, direction))
            for chance, features in self._ways(component, direction, thorough):
                for feature in features:
                    read = feature.limit and partial(
                        rank_turns, turns(feature.limit), self.risk_set.timeline, feature
                    )
                    found += self._shaped(
                        [component], direction, feature, chance / len(features), read or None
                    )
        return found

    def lately(self, component: int, rows: int) -> list[Covariate]:
        """Covariates for a component's most abnormal level in the last `rows`, and for a step."""
        return [
            covariate
            for direction in self.components[component].directions
            for feature in [Feature("level", rows), STEP][: 1 + bool(direction.typical_change)]
            for covariate in self._shaped([component], direction, feature, 0.5)
        ]

    def delayed(self, component: int, lags: list[tuple[Direction, int]]) -> Iterator[Covariate]:
        """Covariates for a component's level at the `lags`. A lag's prior is ∝ 1 / lag."""
        for direction, lag in lags:
            chance = _OTHER / lag / (1 + math.log(self.risk_set.reach))
            yield from self._shaped([component], direction, Feature("level", lag, lag), chance)

    def disagreeing(self, first: int, second: int, together: bool) -> Iterator[Covariate]:
        """The gap between two components that usually move `together`, or else opposite."""
        direction, other = (self.components[c].directions[0] for c in (first, second))
        direction = direction._replace(which=HIGH if together else LOW)
        return self._shaped(
            [first, second], direction, Feature("gap", partner=other.column), _OTHER**2
        )

    def likely_lags(self, component: int, part: RatePart) -> list[tuple[Direction, int]]:
        """For each direction, the lag at which extreme levels best predict `part`'s failures."""
        risk_set, found = self.risk_set, []
        probed = evenly(_PROBED_CASES, np.flatnonzero(part.observed > part.observed.mean() / 2))
        rows, history = risk_set.cases[probed], risk_set.timeline.history
        for direction in self.components[component].directions * self.has_past(component):
            # Savage's scores, which suit a rare state and the tail of a reading alike.
            scores = -np.log1p(-mid_ranks(self.rank(direction, NOW, risk_set.sample)))
            sums, codes = np.zeros(risk_set.reach + 1), self.signals.codes[direction.column]
            by_code = scores[direction.ranks].clip(max=4) - 1
            _sum_by_lag(codes, by_code, rows, history[rows], part.observed[probed], sums)
            found.append((direction, 1 + int(sums[1:].argmax())))
        return found

    def probe(self, part: RatePart) -> tuple[Integers, Floats]:
        """A subsample of rows, with (2, rows) weights: `part`'s observed and expected failures."""
        cases = evenly(_PROBED_CASES, np.arange(len(part.observed)))
        controls = evenly(_PROBED_CONTROLS, np.arange(len(part.observed), len(part.expected)))
        weights = np.array(
            [np.r_[part.observed[cases], 0 * controls], np.r_[0 * cases, part.expected[controls]]]
        )
        rows = self.risk_set.sample[np.r_[cases, controls]]
        return rows, weights / weights.sum(1, keepdims=True).clip(1e-30)

    def scores(self, component: int, rows: Integers) -> Singles:
        """(rows,) Normal scores of the component's first signal, or zeros if it is unordered."""
        direction = self.components[component].directions[0]
        if direction.which != HIGH:
            return np.zeros(len(rows), np.float32)
        return np.nan_to_num(normal_scores(self.signals, direction, rows))

    def _ways(
        self, component: int, direction: Direction, thorough: bool
    ) -> Iterator[tuple[float, list[Feature]]]:
        """Each kind of effect's prior probability, and the features that share it."""
        if not self.has_past(component):
            yield 0.5, [NOW]
            return
        reach, is_reading = self.risk_set.reach, bool(direction.typical_change)
        windows = [
            _SHORTEST_WINDOW << k for k in range(max(reach // _SHORTEST_WINDOW, 1).bit_length())
        ]
        yield _NOW, [NOW]
        yield _OTHER, [CHANGE, Feature("change", _SHORTEST_WINDOW)][: 1 + is_reading]
        yield _OTHER, [STEP] * is_reading
        yield _OTHER, [Feature("level", rows) for rows in windows[:: 1 if thorough else 2]]
        if thorough:
            shares = mid_ranks(self.rank(direction, NOW, self.risk_set.sample))
            ranks = np.searchsorted(shares, np.subtract(1, _LIMITS)).clip(max=direction.levels)
            limits = sorted(set(ranks.tolist())) if is_reading else [direction.levels]
            yield _OTHER, [Feature("recency", reach, limit=limit) for limit in limits]
            sums = [Feature("turns", rows, limit=k) for rows in windows[1:] for k in limits[::2]]
            yield _OTHER, sums + [Feature("mean", rows) for rows in windows[1::2] * is_reading]

    def _shaped(
        self,
        owners: list[int],
        direction: Direction,
        feature: Feature,
        chance: float,
        read: Callable[[Integers], Codes] | None = None,
    ) -> Iterator[Covariate]:
        """A feature's covariates: a threshold and, for a reading or a count, smooth curves."""
        read, kind = read or partial(self.rank, direction, feature), feature.kind
        cost = math.log(len(self.components[owners[0]].directions) / chance)
        make = partial(Covariate, (direction, feature), read, owners=frozenset(owners))
        steps = {"step": 1, "turns": _CURVES, "recency": TOP}.get(kind, direction.levels - 1)
        yield make(cost + math.log(min(max(steps, 1), _THRESHOLDS)))
        one_row = kind == "level" and feature.lag == feature.lookback
        if kind == "turns":
            yield make(cost, np.arange(256, dtype=np.float32)[None])
        elif direction.levels > MOST_STATES and (one_row or kind == "mean"):
            shares = mid_ranks(read(self.risk_set.sample))
            curves = np.vstack([shares**_POWERS, np.exp(_SLOPES * ndtri(shares))])
            yield make(cost + math.log(_CURVES), curves.astype(np.float32))


def likely_disagreements(
    scores: Mapping[int, Singles], weights: Floats, count: int
) -> Iterator[tuple[int, int, bool]]:
    """Pairs whose mean squared gap is most raised at failures, and whether they move together.

    `scores` are each component's in the rows of `Causes.probe`, which also gives the `weights`.
    """
    x, names = np.array(list(scores.values())), list(scores)
    failing, usual = ((x * weight) @ x.T for weight in weights.astype(np.float32))
    opposite = usual < -np.sqrt(np.outer(usual.diagonal(), usual.diagonal())) / 2
    signs = np.where(opposite, -2, 2)
    gaps = [np.add.outer(m.diagonal(), m.diagonal()) - signs * m + 0.02 for m in (failing, usual)]
    ratios = np.triu(gaps[0] / gaps[1], 1) * np.outer(x.any(1), x.any(1))
    for j in np.argsort(-ratios.max(1), kind="stable")[:count]:
        if ratios[j, k := ratios[j].argmax()] > 1:
            yield names[j], names[k], not opposite[j, k]


@routine
def _sum_by_lag(
    codes: Codes, by_code: Floats, rows: Integers, pasts: PastRows, weights: Floats, sums: Floats
) -> None:
    for i, row in enumerate(rows):
        for lag in range(min(sums.size, pasts[i] + 1)):
            sums[lag] += weights[i] * by_code[codes[np.uint64(row - lag)]]
