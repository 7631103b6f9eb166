"""The options of the commands that analyse a log of failures: `critical` and `harden`."""

from dataclasses import dataclass
from pathlib import Path

import kingpost
from kingpost.cli.common.analysis import Analysis
from kingpost.cli.common.options import flag, option
from kingpost.cli.common.sources import Inputs, LogSource, column
from kingpost.runtime.errors import InputError

_TABLES = ".csv", ".tsv", ".txt", ".xlsx", ".parquet"


@dataclass(kw_only=True)
class LogAnalysis(Analysis, Inputs, LogSource):
    failure: str | None = column("The column that says when the system is down.")
    failed_when: str | None = column("A failure in it: FAIL, 2,3, '!=OK' or '>0.5'.", shown="TEST")
    labels: Path | None = column("Failures as starts and ends, or one label a row.", shown="FILE")
    performance: str | None = column("A continuous output, in place of --failure.")
    planned: str | None = column("Outages to leave out: 0/1, or starts and ends.", shown="COL|FILE")
    components: str | None = option(
        "Judge signals together: a table of signal and component, or a regular expression that "
        "finds the component in a signal's name, such as '^(.+)_'.",
        "FILE|PATTERN",
    )
    failed_state: str | None = option("What a failed component shows. 1 in a 0/1 column.")
    independent_rows: bool = flag("--independent-rows", "Rows are separate trials, in no order.")

    def read(self) -> dict[str, object]:
        from kingpost.files.names import match

        table, read = self.open([self.unit]), dict[str, object]()
        # In a log of intervals, the failure is one of the tags, or is marked in another column.
        if self.on and self.failure and match(self.failure, table.columns):
            table, time = self.widen(table, failure=self.failure, failed_when=self.failed_when)
            read["failed_when"] = "1"
        else:
            table, time = self.widen(table)
        if self.labels:
            read["failure"] = name = self.failure or "failure"
            table = kingpost.tables.add_labels(
                table, self.beside(self.labels), name=name, time=time, unit=self.unit
            )
        if self.planned and not match(self.planned, table.columns) and Path(self.planned).suffix:
            read["planned"] = self.beside(self.planned)
        if self.components and self.components.lower().endswith(_TABLES):
            read["components"] = self.lookup(self.components, "component", "--components")
        return read | {"data": table, "time": time, "ignore": self.ignored(table)}

    def lookup(self, path: str | Path, heading: str, flag: str) -> dict[str, object]:
        """A second table's values by name. They are under `heading`, or the second of two."""
        from kingpost.files.names import match

        table, found = self.beside(path), dict[str, object]()
        own = match(heading, table.columns) or (table.columns[1] if len(table.columns) == 2 else "")
        others = [name for name in table.columns if name != own]
        if not own or not others:
            raise InputError(
                f"{flag}: {table.name} needs a column of names and one called {heading!r}."
            )
        key = next(
            filter(None, (match(one, others) for one in ("component", "signal", "name"))), others[0]
        )
        values = table.numbers(own).tolist() if heading == "cost" else table.text(own)
        for name, value in table.text(key).to_frame().assign(value=values).dropna().to_numpy():
            if found.setdefault(name, value) != value:
                raise InputError(f"{flag}: {name!r} is listed twice: {found[name]} and {value}.")
        return found
