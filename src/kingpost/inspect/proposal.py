"""The likeliest meanings of a table as a whole: its shape, and a column for each role."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, combinations, product, repeat
from math import prod
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.files.table import Table
from kingpost.inspect import columns as candidates
from kingpost.inspect.columns import Column
from kingpost.inspect.network import ROLES, score
from kingpost.records.columns.rows import key_columns
from kingpost.runtime.arrays import Floats, Integers

Parts = tuple[str, ...]
"""The names of the columns that have a role; none, if it is left out."""
SURE = 0.7
"""The probability from which a choice is called sure. It is low, as several may be right."""
NEEDED = {"curves": "time performance", "log": "failure", "lives": "age failure"}
NEEDED |= {"long": "time tag value", "register": "unit"}
SERVING = "register", "graph", "table"
"""The shapes that answer no question by themselves."""
_CELLS, _ROWS, _BLOCKS = 1_000_000, (1000, 10_000), 5  # of a sample
_RANKED, _UNLIKELY, _SELDOM = 3, 0.01, 0.02


class Choice(NamedTuple):
    parts: Parts
    probability: float
    high_is_bad: float = 0.5


@dataclass(frozen=True)
class Proposal:
    shape: str
    probability: float
    """Of the shape."""
    chosen: dict[str, Choice]
    """By role."""
    ranked: dict[str, list[Choice]]
    """Each role's likeliest choices."""
    repeats: float
    """The share of rows that have the time and the series of another."""

    def __getitem__(self, role: str) -> str | None:
        """The role's columns as an option names them, or None."""
        return ",".join(self.chosen[role].parts) or None if role in self.chosen else None

    @property
    def joint(self) -> float:
        """How likely it is as a whole. A curve with two values at one time must drop one."""
        chance = self.probability * prod(one.probability for one in self.chosen.values())
        return chance * (_SELDOM if self.repeats and self.shape == "curves" else 1)

    @property
    def is_sure(self) -> bool:
        return self.probability >= SURE and all(c.probability >= SURE for c in self.chosen.values())


def propose(
    table: Table, given: Mapping[str, str], shapes: Sequence[str] = (*ROLES,)
) -> list[Proposal]:
    """Consistent proposals among these `shapes`, likeliest first. `given` roles are kept.

    The time is scored first, since much of what tells the other columns apart lies along it.
    """
    fixed = {
        role: tuple(key_columns(table, name or None, f"--{role}")) for role, name in given.items()
    }
    size = int(np.clip(_CELLS / len(table.columns), *_ROWS))
    title = PurePath(table.name).name.partition(".")[0]
    first = _read(table, np.arange(len(table)), size)
    times = _ranked(first, score(first, None, title).roles["", "time"], fixed.get("time"))
    found = list[Proposal]()
    for time in (one for one in times if not found or one.probability > _UNLIKELY):
        columns = first
        if time.parts and len(table) > size:  # Whole moments, so that all their series are seen.
            columns = _read(table, pd.factorize(table.loaders[time.parts[0]]())[0], size)
        if line := next((one for one in columns if one.parts == time.parts), None):
            columns = [*columns, *candidates.keys(columns[: len(table.columns)], line)]
        scores = score(columns, line, title)
        left = {one.parts: candidates.repeats(line.codes, one.codes) for one in columns if line}
        for shape in sorted(shapes, key=lambda shape: -scores.shapes[shape])[:_RANKED]:
            chance = scores.shapes[shape] / sum(scores.shapes[one] for one in shapes)
            ranked = {"time": times} | {
                role: _ranked(columns, scores.roles[shape, role], fixed.get(role), scores.bad)
                for role in ROLES[shape]
            }
            for choices in product([time], *list(ranked.values())[1:]):
                if _is_consistent(shape, chosen := dict(zip(ranked, choices, strict=True))):
                    series = chosen.get("event", chosen.get("unit", time)).parts or time.parts
                    found.append(Proposal(shape, chance, chosen, ranked, left.get(series, 0)))
    return sorted(found, key=lambda one: -one.joint) or [Proposal("table", 0, {}, {}, 0)]


def _read(table: Table, rank: Integers, size: int) -> list[Column]:
    """The candidate columns, on a sample of `size` rows in a few evenly spaced runs of `rank`."""
    if len(table) > size:
        phase = (rank + 1) * _BLOCKS / (rank.max() + 2) % 1
        table = table.take(np.sort(np.argsort(phase, kind="stable")[:size]))
    table = replace(table, loaders={name: load().copy for name, load in table.loaders.items()})
    plain = list(map(partial(candidates.read_column, table), table.columns))
    return [*plain, *candidates.stamps(plain)]


def _ranked(
    columns: list[Column], chances: Floats, fixed: Parts | None, bad: Iterable[float] = ()
) -> list[Choice]:
    parts = [*(one.parts for one in columns), ()]
    choices = list(map(Choice, parts, chances.tolist(), chain(map(float, bad), repeat(0.5))))
    if fixed is not None:
        return [Choice(fixed, 1, next((c.high_is_bad for c in choices if c.parts == fixed), 0.5))]
    return sorted(choices, key=lambda one: -one.probability)[:_RANKED]


def _is_consistent(shape: str, chosen: Mapping[str, Choice]) -> bool:
    """Whether the shape has the roles that it needs, and no column has two."""
    # An end may share the start's date, and a list's status is also its cause.
    names = {role: one.parts[-1:] if role == "off" else one.parts for role, one in chosen.items()}
    clashes = (
        {*names[one]} & {*names[other]}
        for one, other in combinations(names, 2)
        if {one, other} != {"tag", "failure"}
    )
    is_timed = bool(names["time"]) and shape in ("lives", *SERVING)
    return all(names[role] for role in NEEDED.get(shape, "").split()) and not any(
        chain(clashes, [is_timed])
    )
