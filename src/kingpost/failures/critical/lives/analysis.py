"""Verdicts, hazard ratios and Weibull fits for a table of lives."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from kingpost.failures.critical.inference.verdicts import (
    BYSTANDER,
    CRITICAL,
    NO_EVIDENCE,
    NOT_TESTED,
)
from kingpost.failures.critical.lives.cox import Cox
from kingpost.failures.critical.lives.result import Lifetimes
from kingpost.failures.critical.lives.weibull import Z, fit_weibull
from kingpost.failures.critical.result import SET_ASIDE
from kingpost.files import limits
from kingpost.records.inputs import aside_notes
from kingpost.records.lives import Lives
from kingpost.runtime.arrays import Flags, Floats
from kingpost.runtime.parallel import run_here
from kingpost.runtime.result import Provenance
from kingpost.runtime.text import in_words

_MOST_COLUMNS, _MOST_CELLS = 500, 200_000_000
_FEWEST_FAILURES = 5  # Below this, χ² is no guide.
_ALIASED = 1e-7  # of a column's length is left, once the columns before it are taken out
_UNBOUNDED = 20  # A standard error of a log ratio that only an infinite estimate reaches.


def analyse_lives(lives: Lives, alpha: float, provenance: Provenance) -> Lifetimes:
    levels = {name: _levels(own, lives.failed) for name, own in lives.inputs.items()}
    count = sum(max(len(own) - 1, 1) for own in levels.values())
    remedy = "Leave out some inputs with --ignore."
    limits.check(count, _MOST_COLUMNS, "numbers and levels", "The table of lives", remedy)
    limits.check(count * len(lives.age), _MOST_CELLS, "cells", "The Cox model", remedy)
    columns = {name: _columns(own, levels[name]) for name, own in lives.inputs.items()}
    cox = Cox(lives.age, lives.failed)
    ratios, verdicts = _hazard_ratios(cox, columns, levels), _verdicts(cox, columns, alpha)
    if lives.failed.sum() < _FEWEST_FAILURES:
        verdicts = verdicts.assign(critical=False, verdict=NOT_TESTED, p_value=np.nan)
    worst = {
        name: _riskiest(ratios[ratios.name == name]) for name in verdicts.name[verdicts.critical]
    }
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
    verdicts["risk_when"] = verdicts.name.map(worst).astype(object)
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
    return np.column_stack([column == level for level in levels[1:]] or [column]).astype(float)


def _independent(columns: list[Floats], rows: int) -> tuple[Floats, Flags]:
    """The columns side by side, less those that earlier ones make up; and which are kept."""
    x = np.hstack([np.empty((rows, 0)), *columns])
    centred = (x - x.mean(0)) / x.std(0)
    products, kept = centred.T @ centred / rows, np.zeros(x.shape[1], bool)
    for j in range(len(kept)):
        if products[j, j] > _ALIASED:
            kept[j] = True
            products -= np.outer(products[j], products[j]) / products[j, j]
    return x[:, kept], kept


def _hazard_ratios(
    cox: Cox, columns: dict[str, Floats], levels: dict[str, list[str]]
) -> pd.DataFrame:
    x, kept = _independent(list(columns.values()), len(cox))
    fit, estimates = cox.fit(x), np.full((2, len(kept)), np.nan)
    estimates[:, kept] = fit.coefficients, fit.errors
    each, records = zip(*estimates, strict=True), list[tuple[object, ...]]()
    for name, own in levels.items():
        records += [(name, level, 1.0, 1.0, 1.0) for level in own[:1]]
        for level in [*own[1:]] or (None,):
            beta, error = next(each)
            if level is not None and error > _UNBOUNDED:
                records.append((name, level, 0.0 if beta < 0 else np.inf, 0.0, np.inf))
            else:
                records.append(
                    (name, level, *np.exp((beta + Z * error * np.array([0, -1, 1])).clip(max=700)))
                )
    table = pd.DataFrame(records, columns=["name", "level", "ratio", "low", "high"])
    return table.astype({"level": object, "ratio": float, "low": float, "high": float})


def _verdicts(cox: Cox, columns: dict[str, Floats], alpha: float) -> pd.DataFrame:
    """Forward selection by likelihood ratios, with Bonferroni's adjustment for all the inputs."""

    @cache
    def model(*names: str) -> tuple[float, int]:
        x, _ = _independent([columns[name] for name in names], len(cox))
        return cox.fit(x).likelihood, x.shape[1]

    def adds(name: str, others: list[str]) -> tuple[float, float]:
        """The adjusted p-value of what it adds to the others, and its χ² less the degrees."""
        (less, fewer), (more, count) = model(*others), model(*others, name)
        p = chdtrc(count - fewer, 2 * max(more - less, 0)) if count > fewer else 1.0
        return min(float(p) * len(columns), 1.0), count - fewer - 2 * (more - less)

    named, p_values, alone = list[str](), dict[str, float](), dict[str, float]()
    while rest := [name for name in columns if name not in named]:
        found = run_here(partial(adds, others=named), rest, label="Fitting Cox models")
        p_values |= {name: p for name, (p, _) in zip(rest, found, strict=True)}
        alone = alone or dict(p_values)
        if (best := min(found))[0] > alpha:
            break
        # Of two that split the lives alike, neither explains the other.
        named += [
            name for name, own in zip(rest, found, strict=True) if np.isclose(own[1], best[1])
        ]
    records = [(name, True, CRITICAL, p_values[name]) for name in named]
    for name in sorted(rest, key=p_values.__getitem__):
        records.append(
            (name, False, BYSTANDER if alone[name] <= alpha else NO_EVIDENCE, alone[name])
        )
    table = pd.DataFrame(records, columns=["name", "critical", "verdict", "p_value"])
    return table.astype({"critical": bool, "p_value": float})


def _riskiest(ratios: pd.DataFrame) -> str | None:
    if ratios.ratio.isna().any():
        return None
    worst = ratios.iloc[int(ratios.ratio.argmax())]
    return (
        f"is {worst.level}" if pd.notna(worst.level) else "higher" if worst.ratio > 1 else "lower"
    )


def _notes(lives: Lives, ratios: pd.DataFrame, columns: int) -> Iterator[str]:
    if (failures := int(lives.failed.sum())) < _FEWEST_FAILURES * max(columns, 1):
        yield (
            f"{failures:,} failure(s) are few for so many inputs and levels, and the limits are "
            "rough. `kingpost downtime` counts failures, however few they are."
        )
    if len(aliased := ratios.name[ratios.ratio.isna()].unique()):
        yield (
            f"The other inputs settle some values of {in_words(aliased)}, so those have no "
            "ratio of their own, and the others' ratios include their effect."
        )
    yield (
        "Each life is taken to have been watched from age 0, and each hazard ratio to hold at all "
        "ages. Where the Weibull shapes of two levels differ much, it does not."
    )
