"""The `Entries` behind a history's events: the rows of its lists, with their other columns."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kingpost.files.names import match
from kingpost.files.table import Table
from kingpost.records.part import Part


@dataclass(frozen=True, eq=False)
class Entries:
    """Events as they were listed: neither rejoined where a stop was cut in pieces, nor clipped."""

    rows: pd.DataFrame
    """Columns unit, cause, start, end, failed, cost and perhaps affected, sorted by unit and start.
    `event` is the position of the ledger's event, or -1 if that was not observed. `first` marks
    its first piece. `row` is the position among the rows of all the `lists`, or -1."""
    left_out: pd.DataFrame
    """The rows that were `planned`, or whose cause `where` excludes. They still describe their
    units, and the excluded ones still befell the system."""
    lists: tuple[Table, ...]

    @classmethod
    def of(
        cls,
        pieces: pd.DataFrame,
        events: pd.DataFrame,
        left_out: pd.DataFrame,
        lists: tuple[Table, ...],
    ) -> "Entries":
        """From the `numbered` lists' pieces and events, which share a column `stop`."""
        rows = pieces
        rows["event"] = pd.Index(events.stop).get_indexer(pd.Index(rows.stop))
        rows["first"] = rows.pop("stop") == rows.index
        left_out = left_out.set_axis(range(len(rows), len(rows) + len(left_out)))
        return cls(rows, left_out, lists)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for table in self.lists for name in table.columns))

    def column(self, name: str, rows: pd.DataFrame, *, numeric: bool = False) -> pd.Series:
        """These rows' cells in a column, as text or numbers. NaN if a list has no such column."""
        cells = [
            pd.Series(np.nan, range(len(table)))
            if (found := match(name, table.columns)) is None
            else pd.Series(table.numbers(found) if numeric else table.text(found))
            for table in self.lists
        ]
        return pd.concat(cells, ignore_index=True).reindex(rows.row).set_axis(rows.index)


def numbered(parts: list[Part]) -> list[Part]:
    """The parts, whose events gain `row`: their position among the rows of all the lists."""
    before, found = 0, []
    for part in parts:
        if part.events is not None:
            row = -1 if part.table is None else before + part.events.index
            part = replace(part, events=part.events.assign(row=row))
        before += 0 if part.table is None else len(part.table)
        found.append(part)
    return found
