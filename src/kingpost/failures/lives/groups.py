"""A table's inputs as the columns of a regression, and the Weibull fit of each of their levels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.failures.lives.cox import independent
from kingpost.failures.lives.laws import EXPONENTIAL, WEIBULL, Law, fit_law
from kingpost.files import limits
from kingpost.records.views.life_spans import Spans
from kingpost.records.views.lives import Lives
from kingpost.runtime.arrays import Flags, Floats

_MOST_COLUMNS, _MOST_CELLS = 500, 200_000_000
_MEASURES = "shape", "shape_low", "shape_high", "scale", "b10", "b10_low", "b10_high"


class Group(NamedTuple):
    """The lives with one level of one input; or all lives, with neither."""

    name: str | None
    level: str | None
    lives: int
    failures: int
    law: Law | None

    @classmethod
    def of(cls, name: str | None, level: str | None, spans: Spans, lives: float) -> "Group":
        return cls(name, level, int(lives), spans.failures, fit_law(spans))


def levels_of(column: pd.Series, failed: Flags) -> list[str]:
    """A category's levels, with the reference first: the first that has a failure."""
    if column.dtype != "category":
        return []
    reference = column.cat.categories[column.cat.codes[failed].min()]
    return [reference, *column.cat.categories.drop(reference)]


def regressors(lives: Lives) -> dict[str, Floats]:
    """By input: a category's levels but the first; or a number, and where it is blank if ever."""
    levels = {name: levels_of(column, lives.spans.failed) for name, column in lives.inputs.items()}
    count = sum(max(len(some) - 1, 1) for some in levels.values())
    remedy = "Leave out some inputs with --ignore."
    limits.check(count, _MOST_COLUMNS, "numbers and levels", "The table of lives", remedy)
    limits.check(count * len(lives.spans), _MOST_CELLS, "cells", "The regression", remedy)
    return {
        name: np.column_stack(
            [column == level for level in levels[name][1:]]
            or [column.fillna(column.mean()), column.isna()][: 1 + column.hasnans]
        ).astype(float)
        for name, column in lives.inputs.items()
    }


def likely_ages(lives: Lives) -> Floats:
    """The ages, with each failure that was found later at one that a Weibull regression draws."""
    spans = lives.spans
    if not spans.inspected.any():
        return spans.age
    x = independent(list(regressors(lives).values()), len(spans))[0]
    law = fit_law(spans, WEIBULL, x, shrunk=True) or fit_law(spans, EXPONENTIAL, x, shrunk=True)
    assert law is not None
    low, high = law.hazard(spans.last_good, x), law.hazard(spans.age, x)
    share = np.random.default_rng(0).random(len(spans))
    reached = low - np.log1p(share * np.expm1(low - high))
    ages = spans.age * (reached / high.clip(1e-300)) ** np.exp(law.parameters[0])
    return np.where(spans.inspected, ages.clip(spans.last_good, spans.age), spans.age)


def fit_groups(lives: Lives) -> Iterator[Group]:
    """All lives, and then each level of each category."""
    spans, begun = lives.spans, lives.begun
    yield Group.of(None, None, spans, begun.sum())
    for name, column in lives.inputs.items():
        for level in levels_of(column, spans.failed):
            rows = np.asarray(column == level)
            yield Group.of(name, level, spans[rows], begun[rows].sum())


def weibull_table(groups: list[Group]) -> pd.DataFrame:
    """Each group's shape, scale and B10 life. They are NaN without failures at two ages."""
    measures = [
        [*law.shape(), np.exp(law.parameters[1].clip(max=700)), *law.age_by(0.1)]
        if law
        else [np.nan] * len(_MEASURES)
        for *_, law in groups
    ]
    table = pd.DataFrame([group[:-1] for group in groups], columns=Group._fields[:-1])
    return table.astype({"name": object, "level": object}).join(
        pd.DataFrame(measures, columns=_MEASURES, dtype=float)
    )
