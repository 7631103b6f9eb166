"""What is known of a table by the time that commands are suggested for it."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from kingpost.files.names import words
from kingpost.files.sources import open_table
from kingpost.files.table import Table
from kingpost.inspect.result import Suggestion
from kingpost.inspect.roles import likely_bounds
from kingpost.records.columns.labels import is_no, is_sound
from kingpost.records.columns.rows import Rows, share_repeated
from kingpost.records.reading import Reading
from kingpost.records.time.times import Times
from kingpost.runtime.errors import InputError
from kingpost.runtime.spans import TYPED, seconds_in
from kingpost.runtime.text import significant

_SPANS = (
    "1s", "10s", "1min", "5min", "15min", "1h", "4h", "12h", "1d", "3d", "7d", "30d", "90d", "365d",
)  # fmt: skip
FEW_STATES = 20  # A column with more says nothing so simple as up or down.
_SPANS_IN_A_LIFE = 10
_SMALL_FILE = 100_000_000  # bytes. A larger neighbour is not worth the wait.


class Advice(NamedTuple):
    """What a table is, and what to ask of it."""

    shape: str
    suggestions: Sequence[Suggestion] = ()
    notes: Sequence[str] = ()
    reading: Reading | None = None
    problems: Sequence[str] = ()


@dataclass(frozen=True)
class Sketch:
    """A table, with the likely roles of its columns."""

    table: Table
    columns: pd.DataFrame
    """As in `Inspection`."""
    times: Times | None
    series: Sequence[str]
    given_unit: str | None
    """The first of `series`, if the user named it."""
    rows: Rows
    arguments: Sequence[str]
    """The files, and the options that they were read with."""
    neighbours: Sequence[Path]
    """Other files that lie beside them."""

    @cached_property
    def inputs(self) -> pd.DataFrame:
        """The columns that have no role, and are not set aside."""
        taken = [*self.series, *(self.times.columns if self.times else ())]
        return self.columns[self.columns.set_aside.isna() & ~self.columns.name.isin(taken)]

    @cached_property
    def readings(self) -> list[str]:
        """Those of them that hold more than two numbers."""
        return list(self.inputs.name[(self.inputs.kind == "number") & (self.inputs.distinct > 2)])

    @property
    def dated(self) -> bool:
        return bool(self.times and isinstance(self.times.index, pd.DatetimeIndex))

    @cached_property
    def repeats(self) -> float:
        """The share of rows that have the time of another in their series."""
        return 0.0 if self.rows.time is None else share_repeated(self.rows.series, self.rows.time)

    @cached_property
    def bounds(self) -> tuple[str, str] | None:
        """The likely columns of each row's start, and of its end or length."""
        return likely_bounds(self.table)

    @property
    def when(self) -> list[str]:
        """The options that give each row its time."""
        duplicates = "last" if self.repeats and "--duplicates" not in self.arguments else None
        return given(time=self.reading.time, duplicates=duplicates)

    @property
    def reading(self) -> Reading:
        return Reading(self.times.name if self.times else None, self.rows.came)

    def beside(self, named: set[str], columns: Sequence[str]) -> str | None:
        """A neighbour with such a word in its name, which has most of these columns."""
        for path in self.neighbours:
            if words(path.name.partition(".")[0]) & named and path.stat().st_size < _SMALL_FILE:
                with suppress(InputError):
                    if len({*open_table(path).columns} & {*columns}) > len(columns) / 2:
                        return str(path)
        return None

    def ask(self, question: str, command: str, *options: str) -> Suggestion:
        return Suggestion(question, shlex.join(["kingpost", command, *self.arguments, *options]))

    def without(self, *options: str) -> "Sketch":
        """The same, less these options and their values."""
        before = ["", *self.arguments]
        pairs = zip(before, self.arguments, strict=False)
        return replace(
            self, arguments=[word for last, word in pairs if not {last, word} & {*options}]
        )

    def option(self, name: str) -> str | None:
        """The value that the user gave it."""
        return dict(pairwise(self.arguments)).get(name)


def given(**options: object) -> list[str]:
    """Options as they are typed, less those that have no value. A list repeats its option."""
    pairs = (
        (f"--{name.replace('_', '-')}", str(own))
        for name, values in options.items()
        for own in (values if isinstance(values, list) else [values])
        if own is not None
    )
    return [
        word
        for name, value in pairs
        for word in ([f"{name}={value}"] if value.startswith("-") else [name, value])
    ]


def first_named(names: Sequence[str] | pd.Series, *kinds: set[str]) -> str | None:
    """The first name with a word of the first kind; or else of the second, and so on."""
    return next((name for kind in kinds for name in names if words(name) & kind), None)


def sound_states(states: Sequence[str]) -> list[str]:
    """Those such as "ok" or "running". A bare "no" or 0 could answer anything."""
    return [own for own in states if is_sound(own) and not is_no(own)]


def warning_span(life: float, step: float, dated: bool) -> str:
    """A round `--within`, for units that last about a `life`. Dated lengths are in seconds."""
    wanted = max(life / _SPANS_IN_A_LIFE, step)
    if not dated:
        return f"{max(significant(wanted, 1), step):g}"
    enough = (own for own in _SPANS if seconds_in(own, TYPED) >= wanted)
    return next(enough, _SPANS[-1])
