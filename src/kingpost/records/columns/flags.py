"""Columns of two states, read alike whether they hold 0 and 1, words, or one value and blanks."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.files.table import Table
from kingpost.records.columns.labels import failed_state, is_yes, is_yes_or_no, same_state
from kingpost.runtime.arrays import Flags, Floats


class Flag(NamedTuple):
    """The two states of a yes-or-no covariate: the text that counts as 1, and the text for 0."""

    one: str
    zero: str | None
    """None if a blank cell counts as 0."""

    @classmethod
    def of(cls, column: pd.Series) -> "Flag | None":
        """The column's two states if one plainly means 1, as "yes" or "FAIL" does; else None."""
        if column.dtype != "category":
            return cls("1", None) if is_flag(column) else None
        if not (is_flag(column) or column.nunique() == 2):
            return None
        states = [str(state) for state in column.dropna().unique()]
        ones = (state for state in states if is_yes(state) or state.lower() in ("on", "x"))
        one = next(ones, None) or failed_state(states)
        return cls(one, next((other for other in states if other != one), None)) if one else None

    def numbers(self, table: Table, name: str) -> Floats:
        """Parse a column as 1 and 0, by the flag's two states or any word for yes or no.

        A blank is NaN, or 0 if `zero` is None. Any other text raises InputError.
        """
        texts = table.text(name)
        numbers = np.full(len(table), 0.0 if self.zero is None else np.nan)
        for state in texts.cat.categories:
            rows = (texts == state).to_numpy()
            if same_state(state, self.one) or same_state(state, self.zero or "0"):
                numbers[rows] = same_state(state, self.one)
            elif is_yes_or_no([state]):
                numbers[rows] = is_yes(state)
            else:
                problem = f"{state!r} is neither {self.one!r} nor {self.zero or 'blank'!r}."
                raise table.error(name, rows.argmax(), problem)
        return numbers


def is_flag(column: pd.Series) -> bool:
    """Whether a column is 1, or one word, in some rows and blank in the others."""
    if column.dtype.kind == "M" or not column.hasnans or not len(filled := column.dropna()):
        return False
    return bool(filled.nunique() == 1 if column.dtype == "category" else (filled == 1).all())


def rarer_as_one(covariates: Floats, seen: Flags | slice) -> Floats:
    """Flip each 0/1 column of (rows, covariates) so that 1 is the rarer value in the `seen` rows.

    Models do not treat 0 and 1 quite alike, and the user's choice of coding must not matter.
    """
    known = pd.DataFrame(covariates[seen])
    binary = (known.isin([0, 1]) | known.isna()).all()
    share = known.mean() + 1e-9 * known.bfill().iloc[0]  # The first row breaks a tie.
    return np.where(binary & (share > 0.5), 1 - covariates, covariates)
