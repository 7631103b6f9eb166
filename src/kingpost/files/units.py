"""Units that are written in the cells, as in "12.5 kW", "899 ms" above "1.2 s", or "2h 15m"."""

import re

import numpy as np
import pandas as pd

from kingpost.runtime.arrays import Array, Floats, Integers

_SPANS = {
    1e-9: "ns",
    1e-6: "us µs μs",
    1e-3: "ms millisecond milliseconds",
    1: "s sec secs second seconds",
    60: "min mins minute minutes",
    3600: "h hr hrs hour hours",
    86_400: "d day days",
    604_800: "week weeks",
}
SECONDS = {name: float(size) for size, names in _SPANS.items() for name in names.split()}
"""The length of each unit of time."""
_PREFIXES = {"µ": 1e-6, "μ": 1e-6, "m": 1e-3, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_PREFIXES |= {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGT", 1)}
# Without a blank, a letter may be part of a code such as 12A, so only plain units count.
_SUFFIX = re.compile(r"(.*\d)( [^\d\s%]{1,8}|°[CF]?|[nuµμm]?s|min|h|[kMG](?:Wh?|i?B))")
_PART = r"(\d+(?:\.\d+)?) ?([a-zµμ]+)[. ]*"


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
    if unit in SECONDS:
        return {"second": SECONDS[unit]}
    return {unit: 1.0} | {
        unit.removeprefix(prefix): size
        for prefix, size in _PREFIXES.items()
        if unit.startswith(prefix) and unit != prefix
    }


def seconds(text: str, clock: float = 3600) -> float:
    """The length of a time such as "90 min", "2h 15m", "PT2H" or "1:30"; NaN if it is none.

    `clock` is what the first of two parts, as in "1:30", counts.
    """
    total, lengths = 0.0, SECONDS | {"m": 60.0}
    text = re.sub(r"^p|(?<=[pd])t(?=\d)", "", text.lower().replace(",", "."))
    if found := re.search(r"(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?$", text):
        first = 3600 if found[3] else clock
        total = first * (int(found[1]) + int(found[2]) / 60) + float(found[3] or 0)
        text = text[: found.start()]
    if not re.fullmatch(rf"(?:{_PART})*", text):
        return np.nan
    parts = re.findall(_PART, text)
    return total + sum(float(amount) * lengths.get(unit, np.nan) for amount, unit in parts)
