"""Marginal evidence: each component's best condition and its test, with no other in the model."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from kingpost.failures.hazard.causes import Causes
from kingpost.failures.hazard.features import Condition, Direction, Feature
from kingpost.failures.hazard.model import Covariate, Factor
from kingpost.failures.hazard.scan import Bank, RatePart
from kingpost.runtime.arrays import Flags, Floats, Integers

CLEAR = 10.0
"""A χ² gain that chance reaches about once in a thousand tries."""
STRETCHES = 32
"""The number of blocks of consecutive failures that the bootstrap resamples."""


class Split(NamedTuple):
    """A condition, with twice the log-likelihood that it gains: χ² with one degree of freedom."""

    gain: float
    condition: Condition


class Evidence(NamedTuple):
    """One component's test."""

    margin: float
    """The log-likelihood gain above its threshold: it passes if positive. NaN if untested."""
    by_stretch: Floats
    """(STRETCHES,) The part of its gain that comes from each block of failures."""
    split: Split
    """Its best threshold, with no other component in the model."""


def by_stretch(gains: Floats) -> Floats:
    """Sum the (cases,) gains within each block of consecutive cases."""
    stretch = np.arange(len(gains)) * STRETCHES // len(gains)
    return np.asarray(np.bincount(stretch, gains, STRETCHES), float)


def splits(
    causes: Causes,
    ways: Iterable[tuple[Direction, Feature]],
    part: RatePart,
    rows: Integers | None = None,
) -> list[Split]:
    """The best threshold of each feature. `rows` are those of the part, if not the usual sample."""
    ways = list(ways)
    covariates = [Covariate(way, partial(causes.rank, *way), 0.0) for way in ways]
    gains, thresholds = Bank(covariates, causes.risk_set.sample if rows is None else rows).scan(
        part
    )
    return [
        Split(2 * gain, Condition(*way, threshold))
        for way, gain, threshold in zip(ways, gains.tolist(), thresholds.tolist(), strict=True)
    ]


def alone(causes: Causes, shared: tuple[list[RatePart], Floats], component: int) -> list[Evidence]:
    """A component's marginal test against each part of a rate. `shared` is (parts, bars)."""
    parts, bars = shared
    lags = causes.likely_lags(component, parts[0])
    covariates = [*causes.covariates(component), *causes.delayed(component, lags)]
    return _weigh(covariates, causes.risk_set.sample, parts, bars[component])


def afterwards(causes: Causes, shared: tuple[int, Floats], component: int) -> Evidence:
    """Test whether a component is abnormal just after failures. `shared` is (rows, bars)."""
    (delay, bars), risk_set = shared, causes.risk_set
    covariates = causes.lately(component, delay)
    rows, part = risk_set.timeline.shifted(risk_set.sample, delay), RatePart.of(risk_set)
    return _weigh(covariates, rows, [part], bars[component])[0]


def _weigh(
    covariates: list[Covariate], rows: Integers, parts: list[RatePart], bar: float
) -> list[Evidence]:
    bank, found = Bank(covariates, rows), []
    stepped = np.array([not len(covariate.curves) for covariate in covariates])
    for part in parts:
        gains, shapes = bank.scan(part)
        k = int(np.where(stepped, gains - bank.costs, -np.inf).argmax())
        holds, count = bank.codes[k] >= shapes[k], len(part.observed)
        seen, due = (_either_way(holds, one) + 1e-9 for one in (part.observed, part.expected))
        each = part.observed * np.log(seen / due)[holds[:count] * 1]
        split = Split(2 * gains[k], condition_of(Factor(covariates[k], int(shapes[k]))))
        found.append(Evidence(np.max(gains - bank.costs) - bar, by_stretch(each), split))
    return found


def _either_way(holds: Flags, amounts: Floats) -> Floats:
    """The sums of `amounts` where `holds` is false and true. They may cover only its first rows."""
    inside = amounts[holds[: len(amounts)]].sum()
    return np.array([max(amounts.sum() - inside, 0), inside])


def condition_of(factor: Factor) -> Condition:
    """A signal's factor as a condition. A smooth one gets the threshold 256, which never holds."""
    assert not isinstance(factor.covariate.source, str)
    return Condition(*factor.covariate.source, factor.shape if factor.shape > 0 else 256)
