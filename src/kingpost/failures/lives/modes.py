"""Failure modes as competing risks, and the columns that only name them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from kingpost.failures.lives.selection import FEWEST_FAILURES
from kingpost.files.names import words
from kingpost.records.columns.labels import is_sound
from kingpost.records.columns.rows import BLANK
from kingpost.records.views.life_spans import Spans
from kingpost.records.views.lives import Lives
from kingpost.runtime.arrays import Flags

_MOST_MODES = 12
_OTHER_MODES = "(the other modes)"
_TAKEN = "taken for the failure mode. If it was known from the start, name it in --use"
_OF_FAILURE = words("cause defect failure fault reason")
_OF_A_KIND = words("category code mechanism mode of root type")


def by_mode(lives: Lives) -> dict[str, Spans]:
    """The lives as each mode sees them: a failure of another kind is a survivor's last sighting.

    It is empty unless the failures fall into two modes or more.
    """
    spans, counts = lives.spans, lives.modes.value_counts()
    common = counts[counts >= FEWEST_FAILURES].index[:_MOST_MODES]
    failed = {str(mode): np.asarray(lives.modes == mode) for mode in common}
    if failed and (rest := spans.failed & ~np.asarray(lives.modes.isin(common))).any():
        # Every failure must be in some mode, or the laws' likelihoods would be of different data.
        failed[_OTHER_MODES] = rest if rest.sum() >= FEWEST_FAILURES else rest | failed.popitem()[1]
    return {
        mode: replace(spans, failed=rows, age=np.where(rows, spans.age, spans.last_good))
        for mode, rows in failed.items()
        if len(failed) > 1
    }


def without_mode_columns(lives: Lives, declared: Collection[str]) -> Lives:
    """Set aside the inputs that name the failure mode, unless they are `declared` inputs."""
    for name, column in lives.inputs.items():
        if name not in declared and _names_the_mode(name, column, lives.spans.failed):
            lives = as_mode(lives, name)
    return lives


def as_mode(lives: Lives, name: str) -> Lives:
    """Set an input aside. Its values become the failures' modes, unless those are known."""
    named = lives.inputs[name].astype(object).where(lives.spans.failed)
    return replace(
        lives,
        inputs={other: column for other, column in lives.inputs.items() if other != name},
        modes=named if lives.modes.nunique() < 2 else lives.modes,
        set_aside=lives.set_aside | {name: _TAKEN},
    )


def _names_the_mode(name: str, column: pd.Series, failed: Flags) -> bool:
    """Whether a category is blank or "ok" for the survivors alone.

    With one survivor or none, the values cannot tell a mode from a cause, and its name must also be
    one such as "failure mode".
    """
    if column.dtype != "category" or column[failed].nunique() < 2:
        return False
    is_named = bool(words(name) & _OF_FAILURE) and words(name) <= _OF_FAILURE | _OF_A_KIND
    if np.sum(~failed) <= 1 and not is_named:
        return False
    unfailed = column[~failed].unique()
    is_empty = all(value == BLANK or is_sound(value) for value in unfailed)
    return is_empty and not column[failed].isin(unfailed).any()
