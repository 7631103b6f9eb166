"""A table of lives: a row for each item, with the age at which it failed or was last seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kingpost.files import cells
from kingpost.files.names import check_roles, words
from kingpost.files.table import Table, TableLike, as_table
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.flags import is_flag
from kingpost.records.inputs import cell_notes, why_not_an_input
from kingpost.records.labels import names_a_failure, read_label
from kingpost.records.reading import Reading
from kingpost.records.rows import Rows
from kingpost.runtime.arrays import Flags, Floats
from kingpost.runtime.errors import InputError

_SURVIVAL_WORDS = words(
    "alive censor censored censoring surviving survived survivor suspended suspension"
)
_MOST_BLANK = 0.2  # An input with more would cost the model too many of its rows.


@dataclass(frozen=True, eq=False)
class Lives:
    """The rows in which the age, the outcome and every input are known."""

    age: Floats
    failed: Flags
    inputs: dict[str, pd.Series]
    """Numbers, or categories as the table writes them. A number with two values is a category."""
    set_aside: dict[str, str]
    reading: Reading
    notes: tuple[str, ...]
    checksum: str


def read_lives(
    data: TableLike,
    age: str,
    failure: str,
    failed_when: str | float | None,
    ignore: Sequence[str],
) -> Lives:
    table = as_table(data)
    age, failure = table.find(age, "--age"), table.find(failure, "--failure")
    check_roles({"--age": [age], "--failure": [failure]})
    if failed_when is None and words(failure) & _SURVIVAL_WORDS and not names_a_failure(failure):
        raise InputError(
            f"By its name, {failure!r} may be true of the survivors. Say which of its values is a"
            " failure, as in --failed-when=0."
        )
    ages, label = table.numbers(age), read_label(table, failure, failed_when)
    if (ages < 0).any():
        raise table.error(age, np.argmax(ages < 0), "an age cannot be negative.")
    taken = {age, failure, *table.find_all(ignore, "--ignore")}
    inputs, set_aside, notes = _inputs(table, [name for name in table.columns if name not in taken])
    kept = label.known & pd.DataFrame({**inputs, age: ages}).notna().all(axis=1).to_numpy()
    if not kept.all():
        notes.append(f"{np.sum(~kept):,} of {len(kept):,} lives have a blank, and are left out.")
    if not (label.failed & kept & (ages > 0)).any():
        raise InputError(f"By {failure!r}, no life ends in a failure. Check --failed-when.")
    inputs = {name: _present(own[kept]) for name, own in inputs.items()}
    set_aside |= {name: "constant" for name, own in inputs.items() if own.nunique() < 2}
    marks = [fingerprint(age, ages[kept]), fingerprint(failure, label.failed[kept])]
    return Lives(
        ages[kept],
        label.failed[kept],
        {name: own for name, own in inputs.items() if name not in set_aside},
        set_aside,
        Reading(None, "lives", failure, label.failed_when, age=age),
        (*table.notes, *notes),
        checksum(marks + [fingerprint(name, own) for name, own in inputs.items()]),
    )


def _inputs(
    table: Table, names: list[str]
) -> tuple[dict[str, pd.Series], dict[str, str], list[str]]:
    rows = Rows(np.arange(len(table)), np.zeros(len(table), np.int32), [()], None, [])
    typed = {name: table.read(name, rare_words=True) for name in names}
    inputs, set_aside = dict[str, pd.Series](), dict[str, str]()
    for name, (column, *_) in typed.items():
        if reason := why_not_an_input(name, column, rows):
            set_aside[name] = reason
        elif is_flag(column):
            inputs[name] = table.text(name).astype(object).fillna("blank").astype("category")
        elif column.isna().mean() > _MOST_BLANK:
            set_aside[name] = "too often blank"
        elif column.dtype.kind in "iuf" and column.nunique() > 2:
            inputs[name] = column.astype(float).replace([np.inf, -np.inf], np.nan)
        else:
            inputs[name] = table.text(name).where(column.notna())
    return inputs, set_aside, cell_notes({name: typed[name] for name in inputs})


def _present(column: pd.Series) -> pd.Series:
    """The column with only the levels that it has, in order. Numerals go by their values."""
    if column.dtype != "category":
        return column
    levels = column.cat.remove_unused_categories().cat.categories
    return column.cat.set_categories(sorted(levels, key=lambda one: (cells.number(one) or 0, one)))
