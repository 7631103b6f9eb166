"""Verdicts, hazard ratios and Weibull fits for a table of lives."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from kingpost.failures.critical.inference.verdicts import (
    BYSTANDER,
    CRITICAL,
    NO_EVIDENCE,
    NOT_TESTED,
)
from kingpost.failures.critical.lives.result import Lifetimes
from kingpost.failures.critical.result import SET_ASIDE
from kingpost.failures.lives.cox import independent
from kingpost.failures.lives.groups import fit_groups, levels_of, regressors, weibull_table
from kingpost.failures.lives.laws import Z
from kingpost.failures.lives.modes import by_mode
from kingpost.failures.lives.selection import FEWEST_FAILURES, hazards_of, select_inputs
from kingpost.records.columns.inputs import aside_notes
from kingpost.records.columns.rows import BLANK
from kingpost.records.views.lives import Lives
from kingpost.runtime.arrays import Floats
from kingpost.runtime.result import Provenance
from kingpost.runtime.text import in_words

_UNBOUNDED = 20  # A standard error of a log ratio that only an infinite estimate reaches.
_MAY_BE_A_MODE = (
    "too few survived for the table to show that it was known beforehand. If it only says how"
    " an item failed, it is no cause: name it in --ignore"
)


def analyse_lives(lives: Lives, alpha: float, provenance: Provenance) -> Lifetimes:
    """Judge a table whose inputs that seem to leak the outcome have been confirmed by the user."""
    columns = regressors(lives)
    ratios, verdicts = _hazard_ratios(lives, columns), _select(lives, columns, alpha)
    if np.sum(~lives.spans.failed) <= 1 and lives.modes.nunique() < 2:
        categories = [name for name, column in lives.inputs.items() if column.dtype == "category"]
        unsure = verdicts.critical & verdicts.name.isin(categories) & verdicts.doubt.isna()
        verdicts.loc[unsure, "doubt"] = _MAY_BE_A_MODE
    others = np.where(verdicts.pop("related"), BYSTANDER, NO_EVIDENCE)
    verdicts.insert(2, "verdict", np.where(verdicts.critical, CRITICAL, others))
    if lives.spans.failures < FEWEST_FAILURES:
        verdicts = verdicts.assign(
            critical=False, verdict=NOT_TESTED, p_value=np.nan, risk_when=None
        )
    aside = pd.DataFrame({"name": list(lives.set_aside), "critical": False, "verdict": SET_ASIDE})
    count = sum(some.shape[1] for some in columns.values())
    return Lifetimes(
        provenance=provenance,
        reading=lives.reading,
        notes=(*_notes(lives, ratios, count), *aside_notes(lives.set_aside), *lives.notes),
        method="default",
        outcome=str(lives.reading.column or lives.reading.end or lives.reading.time),
        alpha=alpha,
        rows=int(lives.begun.sum()),
        components=pd.concat([verdicts, aside] if len(aside) else [verdicts], ignore_index=True),
        failures=lives.spans.failures,
        hazard_ratios=ratios,
        weibull=weibull_table(list(fit_groups(lives))),
    )


def _select(lives: Lives, columns: dict[str, Floats], alpha: float) -> pd.DataFrame:
    """Test the inputs on all failures, and on each mode's cause-specific hazard.

    Half of α goes to all failures together, and the modes share the other half. Each input's row
    is that of the study of all failures if that names it, and else of the one with most evidence.
    """
    if not (modes := by_mode(lives)) or not columns:
        return select_inputs(lives, columns, alpha)
    studies = [(None, lives.spans, 1 / 2), *((*one, 1 / 2 / len(modes)) for one in modes.items())]
    tests = pd.concat(
        select_inputs(replace(lives, spans=spans), columns, alpha * share).assign(
            mode=mode, share=share
        )
        for mode, spans, share in studies
    ).reset_index(drop=True)
    tests["p_value"] = (tests.p_value / tests.pop("share")).clip(upper=1)
    tests["overall"] = tests.critical & tests["mode"].isna()
    tests = tests.sort_values(
        ["overall", "critical", "related", "p_value"], ascending=[False, False, False, True]
    )
    table = tests.drop_duplicates("name", ignore_index=True)
    table = table.assign(p_value=table.name.map(tests.groupby("name").p_value.min()))
    driven = tests[tests.critical & tests["mode"].notna()]
    for key, column in ("modes", "mode"), ("risk_when_by_mode", "risk_when"):
        table[key] = [tuple(driven[column][driven.name == name]) for name in table.name]
    return table.drop(columns="mode")


def _hazard_ratios(lives: Lives, columns: dict[str, Floats]) -> pd.DataFrame:
    levels = {name: levels_of(column, lives.spans.failed) for name, column in lives.inputs.items()}
    x, kept = independent(list(columns.values()), len(lives.spans))
    fit, estimates = hazards_of(lives.spans).fit(x), np.full((2, len(kept)), np.nan)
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
    if (failures := lives.spans.failures) < FEWEST_FAILURES * max(columns, 1):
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
    if by_mode(lives):
        yield (
            "The hazard ratios and Weibull fits are for all modes together. For one mode's, name "
            "it alone in --failed-when."
        )
    watched = "" if lives.spans.entry.any() else " Each life is taken to be watched from age 0."
    yield (
        "Each hazard ratio is taken to hold at all ages. Where the Weibull shapes of two levels "
        f"differ much, compare B10 lives.{watched}"
    )
