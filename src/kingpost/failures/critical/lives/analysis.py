"""Verdicts, hazard ratios and Weibull fits for a table of lives."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kingpost.failures.critical.inference.verdicts import (
    NOT_TESTED,
)
from kingpost.failures.critical.lives.cox import Cox, independent
from kingpost.failures.critical.lives.result import Lifetimes
from kingpost.failures.critical.lives.selection import select_inputs
from kingpost.failures.critical.lives.weibull import Z, fit_weibull
from kingpost.failures.critical.result import SET_ASIDE
from kingpost.files import limits
from kingpost.records.columns.inputs import aside_notes
from kingpost.records.columns.rows import BLANK
from kingpost.records.views.lives import Lives
from kingpost.runtime.arrays import Flags, Floats
from kingpost.runtime.result import Provenance
from kingpost.runtime.text import in_words

_MOST_COLUMNS, _MOST_CELLS = 500, 200_000_000
_FEWEST_FAILURES = 5  # for any test, and for each column of the Cox model
_UNBOUNDED = 20  # A standard error of a log ratio that only an infinite estimate reaches.


def analyse_lives(lives: Lives, alpha: float, provenance: Provenance) -> Lifetimes:
    levels = {name: _levels(own, lives.failed) for name, own in lives.inputs.items()}
    count = sum(max(len(own) - 1, 1) for own in levels.values())
    remedy = "Leave out some inputs with --ignore."
    limits.check(count, _MOST_COLUMNS, "numbers and levels", "The table of lives", remedy)
    limits.check(count * len(lives.age), _MOST_CELLS, "cells", "The Cox model", remedy)
    columns = {name: _columns(own, levels[name]) for name, own in lives.inputs.items()}
    cox = Cox(lives.age, lives.failed)
    ratios, verdicts = (
        _hazard_ratios(cox, columns, levels),
        select_inputs(lives, cox, columns, alpha),
    )
    if lives.failed.sum() < _FEWEST_FAILURES:
        verdicts = verdicts.assign(
            critical=False, verdict=NOT_TESTED, p_value=np.nan, risk_when=None
        )
    aside = pd.DataFrame({"name": list(lives.set_aside), "critical": False, "verdict": SET_ASIDE})
    groups = [(None, None, np.ones(len(lives.age), bool))] + [
        (name, level, np.asarray(lives.inputs[name] == level))
        for name in levels
        for level in levels[name]
    ]
    fits = [
        {"name": name, "level": level, "lives": rows.sum(), "failures": lives.failed[rows].sum()}
        | fit_weibull(lives.age[rows], lives.failed[rows])
        for name, level, rows in groups
    ]
    return Lifetimes(
        provenance=provenance,
        reading=lives.reading,
        notes=(*_notes(lives, ratios, count), *aside_notes(lives.set_aside), *lives.notes),
        method="default",
        outcome=str(lives.reading.column),
        alpha=alpha,
        rows=len(lives.age),
        components=pd.concat([verdicts, aside] if len(aside) else [verdicts], ignore_index=True),
        failures=int(lives.failed.sum()),
        hazard_ratios=ratios,
        weibull=pd.DataFrame(fits).astype({"name": object, "level": object}),
    )


def _levels(column: pd.Series, failed: Flags) -> list[str]:
    """A category's levels, with the reference first: the first that has a failure."""
    if column.dtype != "category":
        return []
    reference = column.cat.categories[column.cat.codes[failed].min()]
    return [reference, *column.cat.categories.drop(reference)]


def _columns(column: pd.Series, levels: list[str]) -> Floats:
    """A category's levels but the first; or a number, and where it is blank if it ever is."""
    if levels:
        return np.column_stack([column == level for level in levels[1:]]).astype(float)
    return np.column_stack(
        [column.fillna(column.mean()), column.isna()][: 1 + column.hasnans]
    ).astype(float)


def _hazard_ratios(
    cox: Cox, columns: dict[str, Floats], levels: dict[str, list[str]]
) -> pd.DataFrame:
    x, kept = independent(list(columns.values()), len(cox))
    fit, estimates = cox.fit(x), np.full((2, len(kept)), np.nan)
    estimates[:, kept] = fit.coefficients, fit.errors
    each, records = zip(*estimates, strict=True), list[tuple[object, ...]]()
    for name, own in levels.items():
        records += [(name, level, 1.0, 1.0, 1.0) for level in own[:1]]
        for level in [*own[1:]] or (None, BLANK)[: columns[name].shape[1]]:
            beta, error = next(each)
            if level is not None and error > _UNBOUNDED:
                records.append((name, level, 0.0 if beta < 0 else np.inf, 0.0, np.inf))
            else:
                records.append(
                    (name, level, *np.exp((beta + Z * error * np.array([0, -1, 1])).clip(max=700)))
                )
    table = pd.DataFrame(records, columns=["name", "level", "ratio", "low", "high"])
    return table.astype({"level": object, "ratio": float, "low": float, "high": float})


def _notes(lives: Lives, ratios: pd.DataFrame, columns: int) -> Iterator[str]:
    if (failures := int(lives.failed.sum())) < _FEWEST_FAILURES * max(columns, 1):
        yield (
            f"{failures:,} failure(s) are few for so many inputs and levels. The hazard ratios are "
            "rough, and may differ from the verdicts, which take the inputs one at a time. Leave "
            "some out with --ignore. `kingpost downtime` counts failures, however few they are."
        )
    if len(aliased := ratios.name[ratios.ratio.isna()].unique()):
        yield (
            f"The other inputs settle some values of {in_words(aliased)}, so those have no "
            "ratio of their own, and the others' ratios include their effect."
        )
    yield (
        "Each life is taken to have been watched from age 0, and each hazard ratio to hold at all "
        "ages. Where the Weibull shapes of two levels differ much, compare B10 lives."
    )
