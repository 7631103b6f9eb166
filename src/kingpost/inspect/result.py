"""The result of `inspect_table`."""

from dataclasses import dataclass

import pandas as pd

from kingpost.curves.timescale import format_time
from kingpost.records.time.calendar import Time
from kingpost.runtime.result import Result, format_cell, rows_of
from kingpost.runtime.text import counted

_PART, _PARTS = 20, 7
_SHAPES = {
    "log": "A log of signals and failures",
    "events": "A list of events",
    "grid": "A list of events, laid out as the models see it",
    "lives": "A table of lives",
    "incident": "A log of signals with no failures marked",
    "curves": "Performance over time",
    "tickets": "A list of tickets, each with a size",
    "register": "A register of units",
    "graph": "A graph of what acts on what",
    "table": "A table",
}
_WITHOUT_A_COMMAND = {
    "incident": "Its rows are too few to show normal running. Give `kingpost explain` the time of "
    "the incident as --at, and a longer log as --normal.",
    "register": "Inspect the list of these units' failures, and add this file to its commands "
    "as --fleet.",
    "graph": "Inspect the log of an incident, and give this file to `kingpost explain` as --graph.",
    "table": "If a column marks failures, give it to `kingpost critical` as --failure. If one is a "
    "performance, give it to `kingpost metrics` as --performance.",
}


@dataclass(frozen=True)
class Suggestion:
    """A question that a table can answer, and the command that asks it."""

    question: str
    command: str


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
    """A table's columns and times, what is in doubt, and commands to try."""

    shape: str
    """Such as log, events or curves. It is table if none fits."""
    rows: int
    columns: pd.DataFrame
    """name, kind, missing, distinct, low, high, states and set_aside."""
    time: TimeSummary | None
    series: int
    """How many units or events there are."""
    problems: tuple[str, ...]
    """What an analysis would refuse if it used the column."""
    suggestions: tuple[Suggestion, ...]
    command: str
    """The first of them. Empty for a table that only serves beside another."""

    def summary(self) -> str:
        text = f"{_SHAPES[self.shape]}: {counted(self.rows, 'row')}"
        text += f" and {counted(len(self.columns), 'column')}"
        text += f" in {self.series:,} series." if self.series > 1 else "."
        if time := self.time:
            text += (
                f" {time.column!r} runs from {format_time(time.start)} to {format_time(time.end)}"
            )
            if self.shape in ("events", "tickets"):
                return text + "."
            gaps = f"{counted(time.gaps, 'gap')} of up to {time.longest_gap}"
            text += f" in steps of {time.step}, with {gaps if time.gaps else 'no gaps'}."
        return text

    def next_step(self) -> str:
        if not self.suggestions:
            return (
                "Settle what needs attention, and inspect it again."
                if self.problems
                else _WITHOUT_A_COMMAND[self.shape]
            )
        return (
            "The columns' roles are guessed from their names and values. Check them in one of the "
            "suggested commands, and run it."
        )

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
        signals = self.shape in ("log", "lives", "incident", "curves")
        aside = columns.loc[columns.set_aside.notna() & signals, ["name", "set_aside"]]
        # In parts, since a terminal shows only the top of a long table.
        tops = range(0, min(len(shown), _PARTS * _PART), _PART)
        parts = [shown[top : None if top == tops[-1] else top + _PART] for top in tops]
        return {
            "Needs attention": pd.DataFrame({"problem": self.problems}),
            **{f"Columns {part.index[0] + 1} to {part.index[-1] + 1}": part for part in parts},
            "Not used as inputs": aside.set_axis(["column", "why"], axis=1),
        }
