"""The result of `inspect_table`."""

from dataclasses import dataclass

import pandas as pd

from kingpost.curves.clock import format_time
from kingpost.records.calendar import Time
from kingpost.runtime.result import Result, format_cell, rows_of

_PART, _PARTS = 20, 7


@dataclass(frozen=True)
class TimeSummary:
    """The range, step and gaps of a table's times."""

    column: str
    start: Time
    end: Time
    step: str
    gaps: int
    longest_gap: str | None
    repeats: int
    """Rows with the time of another in their series."""
    in_order: bool


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Inspection(Result):
    """A table's columns and times, what is in doubt, and a command to try."""

    rows: int
    columns: pd.DataFrame
    """name, kind, missing, distinct, low, high, states and set_aside."""
    time: TimeSummary | None
    series: int
    """How many units or events there are."""
    problems: tuple[str, ...]
    """What an analysis would refuse if it used the column."""
    command: str

    def summary(self) -> str:
        text = f"{self.rows:,} rows and {len(self.columns):,} columns"
        text += f" in {self.series:,} series." if self.series > 1 else "."
        if time := self.time:
            text += (
                f" {time.column!r} runs from {format_time(time.start)} to {format_time(time.end)}"
            )
            text += f" in steps of {time.step}, with"
            text += (
                f" {time.gaps:,} gap(s) of up to {time.longest_gap}." if time.gaps else " no gaps."
            )
        return text

    def to_frame(self) -> pd.DataFrame:
        return self.columns

    def tables(self) -> dict[str, pd.DataFrame]:
        columns = self.columns
        ranges = [
            ", ".join(row.states)
            or " to ".join(
                map(format_time if row.kind == "time" else format_cell, (row.low, row.high))
            )
            for row in rows_of(columns)
        ]
        shown = columns[["name", "kind", "missing"]].assign(values=ranges)
        aside = columns.loc[columns.set_aside.notna(), ["name", "set_aside"]]
        # In parts, since a terminal shows only the top of a long table.
        tops = range(0, min(len(shown), _PARTS * _PART), _PART)
        parts = [shown[top : None if top == tops[-1] else top + _PART] for top in tops]
        return {
            "Needs attention": pd.DataFrame({"problem": self.problems}),
            **{f"Columns {part.index[0] + 1} to {part.index[-1] + 1}": part for part in parts},
            "Not used as inputs": aside.set_axis(["column", "why"], axis=1),
        }
