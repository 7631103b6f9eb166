"""Units that are written in the cells, as in "12.5 kW", or "899 ms" above "1.2 s"."""

import re

import numpy as np
import pandas as pd

from kingpost.runtime.arrays import Array, Floats, Integers
from kingpost.runtime.spans import SECONDS, UNITS

_PREFIXES = {"µ": 1e-6, "μ": 1e-6, "m": 1e-3, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_PREFIXES |= {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGT", 1)}
# Without a blank, a letter may be part of a code such as 12A, so only plain units count.
_SUFFIX = re.compile(r"(.*\d)( [^\d\s%]{1,8}|°[CF]?|[nuµμm]?s|min|h|[kMG](?:Wh?|i?B))")


def split(texts: Array) -> tuple[Array, Array]:
    """Each text without its unit, and the unit, which is empty if it has none."""
    parts = [(own[1], own[2].strip()) if (own := _SUFFIX.fullmatch(t)) else (t, "") for t in texts]
    both = np.array(parts, object).reshape(-1, 2)
    return both[:, 0], both[:, 1]


def factors(suffixes: Array, counts: Integers) -> tuple[Floats, str]:
    """What turns each cell into the commonest unit, or NaN if nothing does; and that unit."""
    cells = pd.Series(counts).groupby(suffixes).sum()
    unit = str(cells.idxmax()) if len(cells) else ""
    ratios = {own: _ratio(own, unit) for own in cells.index}
    return np.array([ratios[own] for own in suffixes], float), unit


def _ratio(own: str, unit: str) -> float:
    ours, theirs = _sizes(own), _sizes(unit)
    return next((ours[base] / theirs[base] for base in ours if base in theirs), np.nan)


def _sizes(unit: str) -> dict[str, float]:
    """The unit's size in each base unit that it may have: "mm" is itself, or 0.001 of "m"."""
    if unit in UNITS:
        return {"second": SECONDS[UNITS[unit]]}
    return {unit: 1.0} | {
        unit.removeprefix(prefix): size
        for prefix, size in _PREFIXES.items()
        if unit.startswith(prefix) and unit != prefix
    }
