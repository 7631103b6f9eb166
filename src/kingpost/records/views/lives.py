"""A table of lives: a row for each item, with the age at which it failed or was last seen."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
from scipy.special import bdtrc, pdtr

from kingpost.files import cells, limits
from kingpost.files.cells import tidy
from kingpost.files.names import check_roles, listing, words
from kingpost.files.sources import stacked
from kingpost.files.table import Table
from kingpost.kernels.bins import MAX_CATEGORIES
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.columns.inputs import cell_notes, why_not_an_input
from kingpost.records.columns.labels import choose_rows, names_a_failure, read_label
from kingpost.records.columns.rows import BLANK, Rows, key_columns, read_series
from kingpost.records.fleet import add_attributes
from kingpost.records.reading import Questions, Reading
from kingpost.records.schema import Schema
from kingpost.records.time.outliers import isolation
from kingpost.runtime.arrays import Array, Flags, Floats
from kingpost.runtime.errors import InputError

_SURVIVAL_WORDS = words(
    "alive censor censored censoring surviving survived survivor suspended suspension"
)
_SAME_ORDER, _FEWEST_RANKED = 0.98, 8  # Spearman's ρ, and the failures that it must rest on
_NEARLY_ALL, _FAR_FEWER = 0.95, 0.5  # fail, at some values of an input and at the rest
_FAR_OLDER = 0.5  # of the range of the other ages' logarithms
_NO_COINCIDENCE = 1e-6
_SMALL_BATCH = 200  # lives. Of more, some would have been too young to fail.
AGE_WORDS = words(
    "age cycles days duration futime hours life lifetime mileage miles months survival tenure time"
    " week weeks years"
)


@dataclass(frozen=True, eq=False)
class Lives:
    """Survival data: for each item, its age at failure or censoring, and its covariates."""

    age: Floats
    failed: Flags
    unit: Array | None
    """Each life's unit number, if a unit column is given. One unit may have had several lives."""
    inputs: dict[str, pd.Series]
    """The covariates, numeric or categorical. Blank is a category, and so are two-valued numbers.
    """
    set_aside: dict[str, str]
    reading: Reading
    notes: tuple[str, ...]
    checksum: str


def read_lives(sources: tuple[Table, ...], age: str, schema: Schema) -> Lives:
    """Read survival data: a row for each item, with its `age` at failure or censoring.

    `schema.failure` names the column that says which of the two. Raises InputError on bad data.
    """
    if schema.failure is None:
        raise InputError("--age needs --failure, the column that tells failures from survivors.")
    table = reduce(choose_rows, schema.where, stacked(list(sources)))
    if isinstance(schema.fleet, Table):
        table = add_attributes(table, schema.fleet, unit=schema.unit)
    age, failure = table.find(age, "--age"), table.find(schema.failure, "--failure")
    units = key_columns(table, schema.unit, "--unit")
    schema.check_inputs(table.columns)
    check_roles({"--age": [age], "--failure": [failure], "--unit": units})
    ages, failed, kept, condition = _outcomes(table, age, failure, schema.failed_when)
    notes = list(table.notes)
    if not kept.all():
        notes.append(f"{np.sum(~kept):,} row(s) with no age or no outcome are left out.")
    names = [name for name in table.columns if name not in (age, failure, *units)]
    table, ages, failed = table.take(np.flatnonzero(kept)), ages[kept], failed[kept]
    inputs, set_aside = _inputs(table, schema.inputs_among(names), notes)
    for name, column in inputs.items():
        if column.dtype != "category" and _is_age(column[failed], ages[failed]):
            set_aside[name] = "the age in another form"
    owner = read_series(table, units)[0] if units else None
    marks = [fingerprint(age, ages), fingerprint(failure, failed)]
    marks += [fingerprint("unit", owner)] if owner is not None else []
    return Lives(
        ages,
        failed,
        owner,
        {name: values for name, values in inputs.items() if name not in set_aside},
        set_aside,
        Reading(None, "lives", failure, condition, age=age),
        tuple(notes),
        checksum(marks + [fingerprint(name, values) for name, values in inputs.items()]),
    )


def ask_about_outcomes(lives: Lives, declared: Collection[str]) -> None:
    """Raise InputError if an input that is not `declared` leaks the outcome.

    It does if nearly all lives with some of its values failed, far beyond chance; or if so few of
    them are survivors that the values must have come from the failures.
    """
    questions, everyone = Questions(), np.ones(len(lives.age), bool)
    for name in (name for name in lives.inputs if name not in declared):
        column = lives.inputs[name]
        groups = column if column.nunique() <= MAX_CATEGORIES else _usual_or_not(column)
        ends = {"sum": lives.failed, "size": everyone}
        ends |= {
            "failing": _expected(lives.age, lives.failed),
            "surviving": _expected(lives.age, ~lives.failed),
        }
        counts = pd.DataFrame(ends).groupby(groups, observed=True, dropna=False).sum()
        doomed = counts[counts["sum"] >= _NEARLY_ALL * counts["size"]]
        failed, count = int(doomed["sum"].sum()), int(doomed["size"].sum())
        others = (lives.failed.sum() - failed) / max(len(lives.failed) - count, 1)
        # Rare levels that happen to hold only failures are no sign, so each level costs a choice.
        chance = bdtrc(failed - 1, count, lives.failed.mean()) * math.comb(len(counts), len(doomed))
        suspect = len(doomed) and others <= _FAR_FEWER and chance < _NO_COINCIDENCE
        if not suspect or (
            count <= _SMALL_BATCH and _die_young(lives, groups.isin(doomed.index).to_numpy())
        ):
            doomed = counts[_foretells_survival(counts)]
            failed, count = int(doomed["sum"].sum()), int(doomed["size"].sum())
        if len(doomed):
            values = listing([tidy(level) or BLANK for level in doomed.index], "or")
            questions.open.append(
                f"Where {name!r} is {values}, {failed:,} of {count:,} lives failed. "
                "If it was written down because of the failure, name it in --ignore. "
                "If it was known from the start, call it a part with --role."
            )
    questions.ask()


def _usual_or_not(column: pd.Series) -> pd.Series:
    """Many values as two groups: the commonest, such as a blank or a zero, and all the others."""
    usual = column.value_counts(dropna=False).index[0]
    rest = "filled" if pd.isna(usual) else f"not {tidy(usual)}"
    return column.isin([usual]).map({True: tidy(usual) or BLANK, False: rest})


def _expected(age: Floats, ended: Flags) -> Floats:
    """For each life, Nelson and Aalen's cumulative hazard of ending so, at its own age."""
    ages, place, count = np.unique(age, return_inverse=True, return_counts=True)
    return np.cumsum(np.bincount(place, ended, len(ages)) / count[::-1].cumsum()[::-1])[place]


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


def _die_young(lives: Lives, rows: Flags) -> bool:
    """Whether the median age of failure in `rows` is below the other failures' lower quartile."""
    ages, others = lives.age[lives.failed & rows], lives.age[lives.failed & ~rows]
    return bool(len(others) >= _FEWEST_RANKED and np.median(ages) < np.quantile(others, 0.25))


def _outcomes(
    table: Table, age: str, failure: str, failed_when: str | float | None
) -> tuple[Floats, Flags, Flags, str]:
    """Each row's age, whether it failed and whether both are known; and the failure condition.

    Raises InputError if the label is ambiguous, ages are negative or often blank, or none failed.
    """
    if failed_when is None and words(failure) & _SURVIVAL_WORDS and not names_a_failure(failure):
        raise InputError(
            f"By its name, {failure!r} may be true of the survivors. Say which of its values is a"
            " failure, as in --failed-when=0."
        )
    ages, label = table.numbers(age), read_label(table, failure, failed_when)
    if (ages < 0).any():
        raise table.error(age, np.argmax(ages < 0), "an age cannot be negative.")
    if (absurd := _absurd(ages)).any():
        problem = f"the age {ages[absurd][0]:g} is absurd. Correct it, or name it with --missing."
        raise table.error(age, absurd.argmax(), problem)
    for kind, rows in ("survivors", label.known & ~label.failed), ("failures", label.failed):
        if (blank := np.isnan(ages[rows]).sum()) > max(limits.FEW * rows.sum(), 1):
            raise InputError(
                f"{blank:,} of the {rows.sum():,} {kind} have no {age!r}, and to leave them out"
                " would bend the answer. Give each the age at which it failed or was last seen."
            )
    known = label.known & ~np.isnan(ages)
    if not (label.failed & known & (ages > 0)).any():
        raise InputError(f"By {failure!r}, no life ends in a failure. Check --failed-when.")
    return ages, label.failed, known, label.failed_when


def _absurd(ages: Floats) -> Flags:
    """Which few ages lie far above all others even on a log scale, as placeholders do."""
    rows = np.flatnonzero(ages > 0)[np.argsort(ages[ages > 0])]
    far = np.zeros(len(ages), bool)
    far[rows] = isolation(np.log(ages[rows]), np.zeros(len(rows), int)) > _FAR_OLDER
    return far


def _inputs(
    table: Table, names: list[str], notes: list[str]
) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """The usable covariates, and the reason for each excluded column. Appends to `notes`."""
    rows = Rows(np.arange(len(table)), np.zeros(len(table), np.int32), [()], None, [])
    typed = {name: table.read(name, rare_words=True) for name in names}
    inputs, set_aside = dict[str, pd.Series](), dict[str, str]()
    for name, (column, *_) in typed.items():
        if reason := why_not_an_input(name, column, rows):
            set_aside[name] = reason
        elif column.dtype.kind in "iuf" and column[np.isfinite(column)].nunique() > 2:
            inputs[name] = column.astype(float).where(np.isfinite(column))
        else:
            texts = table.text(name).astype(object).where(column.notna()).fillna(BLANK)
            levels = sorted(set(texts), key=lambda one: (one == BLANK, cells.number(one) or 0, one))
            inputs[name] = texts.astype(pd.CategoricalDtype(levels))
    notes += cell_notes({name: typed[name] for name in inputs})
    return inputs, set_aside


def _is_age(values: pd.Series, ages: Floats) -> bool:
    """Whether a column restates the age: its Spearman correlation with `ages` is near 1 or -1."""
    known = values.notna().to_numpy()
    both = pd.DataFrame({"value": values.to_numpy()[known], "age": ages[known]})
    return bool(abs(both.corr("spearman", _FEWEST_RANKED).to_numpy()[0, 1]) > _SAME_ORDER)
