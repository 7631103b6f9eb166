"""Columns in a table of lives that would mislead as inputs: parts of its form, and outcomes."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.special import bdtrc, pdtr

from kingpost.files.cells import tidy
from kingpost.files.names import listing, words
from kingpost.kernels.bins import MAX_CATEGORIES, MOST_STATES
from kingpost.records.columns.labels import names_a_failure
from kingpost.records.columns.rows import BLANK
from kingpost.records.reading import Questions
from kingpost.records.views.life_spans import LifeColumns, Spans
from kingpost.runtime.arrays import Flags, Floats
from kingpost.runtime.errors import InputError

_ENTRY_WORDS = words("begin entered entry good inspected inspection left lower start tstart")
_QUANTITY_WORDS = words("count counts freq frequency n qty quantity")
_BINDING = 7  # rows that would break a bound by chance. That none does is a 1 in 1,000 event.
_SAME_AGE = 0.02  # of the ages' range: what rounding leaves between two units of one age
_LUMPED = 20  # times the usual failure's value, as a row of many survivors has
_RECUR = 0.8  # of the rows share their age with another
_NEARLY_ALL, _FAR_FEWER = 0.95, 0.5  # fail, at some values of an input and at the rest
_NO_COINCIDENCE = 1e-6
_FEWEST_OTHERS, _SMALL_BATCH = 8, 200  # lives. Of more, some would have been too young to fail.


def ask_about_forms(spans: Spans, columns: Mapping[str, pd.Series], named: LifeColumns) -> None:
    """Raise InputError if a column looks like an earlier age or a quantity, and none is named."""
    questions, otherwise = Questions(), "If it is neither, name it in --ignore or --use."
    for name, column in columns.items():
        if column.dtype.kind not in "iuf" or not column.min() >= 0 or column.nunique() < 2:
            continue
        values = column.to_numpy(float)
        if not (named.entry or named.last_good) and _is_earlier_age(name, values, spans.age):
            questions.open.append(
                f"{name!r} is never above the age. If each life was watched only from then on, give"
                f" --entry={name!r}. If it was last seen sound then, give --last-good={name!r}."
                f" {otherwise}"
            )
        elif not named.quantity and _is_quantity(name, values, spans, columns):
            questions.open.append(
                f"If {name!r} says how many like items each row stands for, give"
                f" --quantity={name!r}. {otherwise.replace('is neither', 'does not')}"
            )
    questions.ask()


def ask_about_label(ended: Mapping[str, pd.Series]) -> None:
    """Raise InputError if every end counts as a failure, yet a column calls only some so."""
    for name, column in ended.items():
        states = column.unique() if column.dtype == "category" else []
        if len(states) > 1 and any(names_a_failure(str(state)) for state in states):
            raise InputError(
                f"If only some of the ends are failures, give --failure={name!r}. If all are, name"
                " that column in --tag or --ignore."
            )


def ask_about_outcomes(spans: Spans, inputs: Mapping[str, pd.Series], remedy: str) -> None:
    """Raise InputError if an input leaks the outcome. The `remedy` is for one that does not."""
    questions = Questions()
    questions.open += [
        f"{sign} If it was written down because of the failure, name it in --ignore. If it was"
        f" known from the start, {remedy}."
        for _, sign in find_outcomes(spans, inputs)
    ]
    questions.ask()


def find_outcomes(spans: Spans, inputs: Mapping[str, pd.Series]) -> Iterator[tuple[str, str]]:
    """The inputs that leak the outcome, each with a sentence that shows it.

    One does if nearly all lives with some of its values failed, far beyond chance; or if so few of
    them are survivors that the values must have come from the failures.
    """
    ends = {"sum": spans.failed * spans.count, "size": spans.count}
    ends |= {
        "failing": _expected(spans, spans.failed),
        "surviving": _expected(spans, ~spans.failed),
    }
    failures, lives = spans.failures, spans.count.sum()
    for name, column in inputs.items():
        groups = column if column.nunique() <= MAX_CATEGORIES else _usual_or_not(column)
        counts = pd.DataFrame(ends).groupby(groups, observed=True, dropna=False).sum()
        doomed = counts[counts["sum"] >= _NEARLY_ALL * counts["size"]]
        failed, count = int(doomed["sum"].sum()), int(doomed["size"].sum())
        others = (failures - failed) / max(lives - count, 1)
        # Rare levels that happen to hold only failures are no sign, so each level costs a choice.
        chance = bdtrc(failed - 1, count, failures / lives) * math.comb(len(counts), len(doomed))
        suspect = len(doomed) and others <= _FAR_FEWER and chance < _NO_COINCIDENCE
        if not suspect or (
            count <= _SMALL_BATCH and _die_young(spans, groups.isin(doomed.index).to_numpy())
        ):
            doomed = counts[_foretells_survival(counts)]
            failed, count = int(doomed["sum"].sum()), int(doomed["size"].sum())
        if len(doomed):
            values = listing([tidy(level) or BLANK for level in doomed.index], "or")
            yield name, f"Where {name!r} is {values}, {failed:,} of {count:,} lives failed."


def _is_earlier_age(name: str, values: Floats, ages: Floats) -> bool:
    """Whether it is never above the age, where by chance it often would be.

    The age itself in a larger unit, as years are beside days, does not count.
    """
    values, ages = values[~np.isnan(values)], ages[~np.isnan(values)]
    if (values > ages).any() or np.ptp(ages) == 0:
        return False
    rest = values - ages * (values @ ages) / (ages @ ages)
    rounding = min(np.diff(np.unique(values)).min(), 1) * (len(np.unique(values)) > 2)
    if abs(rest).max() <= max(_SAME_AGE * np.ptp(values), rounding):
        return False
    by_chance = np.searchsorted(np.sort(ages), values).sum() / len(ages)
    return bool(by_chance >= _BINDING or words(name) & _ENTRY_WORDS)


def _is_quantity(name: str, values: Floats, spans: Spans, columns: Mapping[str, pd.Series]) -> bool:
    """Whether it has whole numbers, and a count's name; or the table looks like one of counts.

    It does if survivors come in far larger lots than failures. It also does if most ages recur, and
    yet no two rows are alike but for this column.
    """
    if np.isnan(values).any() or (values % 1).any():
        return False
    if words(name) and words(name) <= _QUANTITY_WORDS | words("items no number of units"):
        return True
    failed = spans.failed
    if (
        not failed.all()
        and values.min() == 1
        and values[~failed].mean() >= _LUMPED * values[failed].mean()
    ):
        return True
    kinds = {
        other: c for other, c in columns.items() if other != name and c.nunique() <= MOST_STATES
    }
    rows = pd.DataFrame({"age": spans.age, "failed": failed}).join(
        pd.DataFrame(kinds).add_prefix("_")
    )
    return bool(
        len(rows) > _FEWEST_OTHERS
        and rows.age.duplicated(keep=False).mean() > _RECUR
        and not rows.duplicated().any()
    )


def _usual_or_not(column: pd.Series) -> pd.Series:
    """Many values as two groups: the commonest, such as a blank or a zero, and all the others."""
    usual = column.value_counts(dropna=False).index[0]
    rest = "filled" if pd.isna(usual) else f"not {tidy(usual)}"
    return column.isin([usual]).map({True: tidy(usual) or BLANK, False: rest})


def _expected(spans: Spans, ended: Flags) -> Floats:
    """For each row, Nelson and Aalen's cumulative hazard of ending so, while it was watched."""
    ages, place = np.unique(spans.age, return_inverse=True)
    steps = np.bincount(place, ended * spans.count) / spans.at_risk(ages, spans.count).clip(1)
    hazard = np.r_[0, steps.cumsum()]
    before = np.searchsorted(ages, spans.entry, "right") * (spans.entry > 0)
    return np.asarray((hazard[place + 1] - hazard[before]) * spans.count)


def _foretells_survival(counts: pd.DataFrame) -> Flags:
    """Which levels have far more failures than their ages explain, and far fewer survivors.

    What is known from the start may hasten failure, but has no hold on when a life was last seen.
    """
    failed, failing = counts["sum"].to_numpy(), counts["failing"].to_numpy()
    # A level's own survivors, and the failures of all other levels, as seen and as expected.
    seen = np.array([counts["size"] - failed, failed.sum() - failed])
    due = np.array([counts["surviving"], failing.sum() - failing])
    scarce = (seen < _FAR_FEWER * due) & (pdtr(seen, due) * len(counts) < np.sqrt(_NO_COINCIDENCE))
    return np.asarray(scarce.all(0))


def _die_young(lives: Spans, rows: Flags) -> bool:
    """Whether the median age of failure in `rows` is below the other failures' lower quartile."""
    ages, others = lives.age[lives.failed & rows], lives.age[lives.failed & ~rows]
    return bool(len(others) >= _FEWEST_OTHERS and np.median(ages) < np.quantile(others, 0.25))
