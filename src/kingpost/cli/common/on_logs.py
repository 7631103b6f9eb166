"""The options of the commands on a log of failures: `critical`, `harden` and `risk`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import kingpost
from kingpost.cli.common.analysis import Analysis
from kingpost.cli.common.options import COLUMNS, flag, option, pairs
from kingpost.cli.common.sources import FileSource, Inputs, LogSource, column
from kingpost.runtime.errors import InputError

if TYPE_CHECKING:
    from kingpost.files.table import Table

_TABLES = ".csv", ".tsv", ".txt", ".xlsx", ".parquet"
COMPONENTS = option(
    "Judge signals together: a table of signal and component, or a regular expression that "
    "finds the component in a signal's name, such as '^(.+)_'.",
    "FILE|PATTERN",
)


@dataclass(kw_only=True)
class FailureLog(Analysis, Inputs, LogSource):
    """A log of signals or a list of events, with its failures."""

    failure: str | None = column("The column that says when the system is down.")
    failed_when: str | None = column("A failure in it: FAIL, 2,3, '!=OK' or '>0.5'.", shown="TEST")
    labels: Path | None = column("Failures as starts and ends, or one label a row.", shown="FILE")
    run_to_failure: bool = flag(
        "--run-to-failure", "Each unit fails at its last row.", panel=COLUMNS
    )
    planned: str | None = column("Outages to leave out: 0/1, or starts and ends.", shown="COL|FILE")

    @property
    def cost_column(self) -> str | None:
        """The column of what each event cost, for a command that weighs that."""
        return None

    def read(self) -> dict[str, object]:
        from kingpost.files.names import match

        read, name = dict[str, object](), self.failure or "failure"
        performance, state = (vars(self).get(own) for own in ("performance", "failed_state"))
        tables = self.open_kinds(self.value or (None if self.tag else self.failure or performance))
        if self.lists_events(tables):
            if self.run_to_failure:
                raise InputError("--run-to-failure is for a log of signals, not a list of events.")
            tables += [self.failures(self.labels, name)] if self.labels else []
            failure = self.failure or (name if self.labels else None)
            states = {"failed_when": self.failed_when, "failed_state": state}
            table, time = self.widen(tables, failure=failure, cost=self.cost_column, **states)
            read |= {
                "failure": None if performance else name,
                "failed_when": None,
                "failed_state": None,
            }
        else:
            if (self.on or self.off) and not (self.labels or self.planned):
                raise InputError("--on and --off go with --tag, --labels or --planned.")
            table, time = self.widen(tables)
            if self.labels:
                read["failure"] = name
                table = kingpost.tables.add_labels(
                    table, self.intervals(self.labels), name=name, time=time, unit=self.unit
                )
        if self.run_to_failure:
            read["failure"] = name
            table = kingpost.tables.fail_at_end(table, name=name, time=time, unit=self.unit)
        if self.planned and not match(self.planned, table.columns) and Path(self.planned).suffix:
            read["planned"] = self.intervals(self.planned)
        return read | {"data": table, "time": time, "ignore": self.ignored(table)}

    def failures(self, path: Path, name: str) -> "Table":
        """A list of failures, with the column `name` that marks them."""
        from kingpost.files.names import match

        table = self.beside(path)
        return table if match(name, table.columns) else table.assign(name, ["failure"] * len(table))  # type: ignore[arg-type]

    def intervals(self, path: str | Path) -> "Table":
        """A second table, whose start and end are --on and --off unless those go with --tag."""
        table = self.beside(path)
        return (
            replace(table, bounds=(self.on, self.off))
            if self.on and self.off and not self.tag
            else table
        )


@dataclass(kw_only=True)
class LogAnalysis(FailureLog):
    """The same, for the commands that seek its critical components."""

    performance: str | None = column("A continuous output, in place of --failure.")
    components: str | None = COMPONENTS
    failed_state: str | None = option(
        "What a failed component shows. Read from the data unless given."
    )
    role: list[str] | None = option(
        "What a component is, where the log would mislead: part, gauge, normal or repair. "
        "Repeatable, with * for any text.",
        "COL=ROLE",
    )
    tolerance: str | None = option(
        "How far the label's clock may run ahead: rows, or as in 5min.", "SPAN"
    )
    independent_rows: bool = flag("--independent-rows", "Rows are separate trials, in no order.")

    def read(self) -> dict[str, object]:
        roles = pairs(self.role or [], str, "--role", "pressure=gauge")
        return super().read() | {"roles": roles or None} | read_components(self, self.components)


def read_components(source: FileSource, typed: str | None) -> dict[str, object]:
    """The table that --components names, if it is not a pattern."""
    return {"components": source.beside(typed)} if typed and typed.lower().endswith(_TABLES) else {}
