"""Each event's cause, from one column, from several, or from none."""

from collections import Counter

import numpy as np
import pandas as pd

from kingpost.files.cells import Categories
from kingpost.files.table import Table
from kingpost.records.columns.labels import is_no, is_yes
from kingpost.records.columns.rows import BLANK, combine, key_name


def read_causes(table: Table, columns: list[str]) -> tuple[Categories, dict[str, str]]:
    """Each row's cause: its filled cells in `columns` joined, or "(blank)" if it has none.

    Also returns a map from each cause to its column, which is empty unless causes are entered in
    different columns.
    """
    if not columns:
        return pd.Categorical.from_codes(np.zeros(len(table), np.int8), pd.Index([BLANK])), {}
    texts = [table.text(name) for name in columns]
    if len(columns) > 1:
        texts = [_unless_marks(text, name) for name, text in zip(columns, texts, strict=True)]
    uses = Counter(entry for text in texts for entry in text.cat.categories)
    codes, combinations = combine(texts)
    names, categories = [], {}
    for cells in combinations:
        filled = {name: cell for name, cell in zip(columns, cells, strict=True) if pd.notna(cell)}
        # "Other" under Hardware is not the "Other" under Software.
        alike = len(filled) == 1 and uses[next(iter(filled.values()))] > 1
        names.append(key_name([*(filled if alike else ()), *filled.values()]) or BLANK)
        categories[names[-1]] = key_name(filled) or BLANK
    causes = pd.Categorical(pd.Index(names, dtype=object))[codes]
    return causes, categories if len(set(categories.values()) - {BLANK}) > 1 else {}


def _unless_marks(text: pd.Series, name: str) -> pd.Series:
    """If a column holds only ticks ("x", "yes") and noes, turn ticks into `name`, noes into NaN.

    Any other column is returned unchanged.
    """
    states = text.cat.categories
    ticks = [state for state in states if is_yes(state) or state.lower() == "x"]
    if not all(state in ticks or is_no(state) for state in states):
        return text
    return pd.Series(pd.Categorical.from_codes(text.isin(ticks).astype(int) - 1, pd.Index([name])))
