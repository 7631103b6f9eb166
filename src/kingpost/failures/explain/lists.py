"""The lists that may come beside a log: of changes, such as deploys, and of earlier incidents."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.files.names import fold, words
from kingpost.files.table import Table
from kingpost.records.columns.bounds import find_bounds, read_bounds, started
from kingpost.records.columns.ends import Listing
from kingpost.records.columns.rows import key_columns
from kingpost.records.schema import Schema
from kingpost.records.time.times import find_stamps, has_columns, time_columns
from kingpost.records.views.traces import Trace, Traces
from kingpost.runtime.arrays import Floats, Integers
from kingpost.runtime.errors import InputError


class Past(NamedTuple):
    """Earlier incidents."""

    start: Floats
    """(incidents,) On the log's line."""
    rows: Integers
    """(2, incidents) The first row of each, and the row after its last. Equal if it has none."""
    cause: list[str | None]


def read_past(table: Table, traces: Traces, line: Floats, first: int) -> Past:
    """Find each listed incident among the times `line`, which are normal running up to `first`."""
    if not (bounds := find_bounds(table)):
        raise InputError(
            f"--past: {table.name} needs columns named start and end, or start and duration."
        )
    table, begun = started(table, bounds[0], "--past")
    one = np.zeros(len(table), int)
    starts = traces.clock.line(begun.index, table.name)
    read = read_bounds(Listing(table, traces.clock, one, one), begun, starts, bounds[1])
    ends = (
        traces.clock.day_after(read.ends) - 1
        if read.dates_only and not read.by_length
        else read.ends
    )
    # An incident that was never closed is over by now, after the usual time.
    lengths = (ends - read.starts)[np.isfinite(ends)]
    ends = np.where(
        np.isfinite(ends), ends, read.starts + (np.median(lengths) if len(lengths) else 0)
    )
    column = next((name for name in table.columns if "cause" in words(name)), None)
    causes = table.text(column) if column else [None] * len(table)
    normal, log = (
        offset
        + np.array([np.searchsorted(part, read.starts), np.searchsorted(part, ends, "right")])
        for offset, part in ((0, line[:first]), (first, line[first:]))
    )
    rows = np.where(normal[1] > normal[0], normal, log)
    return Past(read.starts, rows, [cause if pd.notna(cause) else None for cause in causes])


def lists_changes(table: Table, log: Table, schema: Schema) -> bool:
    """Whether a second file has times, no readings, and a column that names parts of the `log`."""
    keys = [
        name
        for key in (*schema.tag, *schema.unit)
        if has_columns(log, key)
        for name in key_columns(log, key, "--tag")
    ]
    if set(map(fold, table.columns)) <= set(map(fold, log.columns)) or not (
        stamp := _stamp(table, schema.time)
    ):
        return False
    names = [*log.columns, *(name for key in keys for name in log.text(key).cat.categories)]
    times = time_columns(table, stamp)
    has_readings = any(table[name].dtype.kind == "f" for name in table.columns if name not in times)
    return not has_readings and _naming(table, _texts(table, times), names)[1] > len(table) / 2


def read_changes(table: Table, traces: Traces, components: Sequence[str]) -> dict[str, Trace]:
    """By component, the listed changes to it, as a signal whose state is the latest of them.

    Each change belongs to the component that one column names, or else to "the system".
    """
    if not (stamp := _stamp(table, traces.reading.time)):
        raise InputError(f"--changes: {table.name} needs a column of times, named as the log's is.")
    table, begun = started(table, stamp, "--changes")
    times, texts = traces.clock.line(begun.index, table.name), _texts(table, begun.columns)
    naming, _ = _naming(table, texts, components)
    cells = pd.DataFrame(
        {name: table.text(name).astype(object) for name in texts}, range(len(table))
    ).fillna("")
    owners = cells.pop(naming) if naming else pd.Series("", cells.index)
    said = [", ".join(filter(None, row)) or "no details" for row in cells.to_numpy()]
    changes = pd.DataFrame({"time": times, "said": said}).sort_values("time", kind="stable")
    found = {}
    for owner, listed in changes.groupby(owners.replace("", "the system")):
        log, normal = (
            np.searchsorted(listed.time, line, "right").astype(float)
            for line in (traces.line, traces.normal_line)
        )
        written = np.r_[-np.inf, listed.time][log.astype(int)]
        found[str(owner)] = Trace(log, normal, ["no change", *listed.said], written)
    return found


def beginnings(names: Iterable[str]) -> list[str]:
    """The names, and each one's starts that end with a word, longest first: "db_cpu" and "db"."""
    return [
        name[:end]
        for name in names
        for end in range(len(name), 0, -1)
        if not name[end : end + 1].isalnum()
    ]


def _stamp(table: Table, time: str | None) -> str | None:
    """The column of a list's times: the one named as the log's is, or else its first of dates."""
    return (
        time
        if time and has_columns(table, time)
        else next(iter(find_stamps(table, table.columns)), None)
    )


def _texts(table: Table, times: Sequence[str]) -> list[str]:
    """The columns of text, other than of times."""
    aside = {
        *times,
        *(
            name
            for stamp in find_stamps(table, table.columns)
            for name in time_columns(table, stamp)
        ),
    }
    return [name for name in table.columns if name not in aside and table[name].dtype == "category"]


def _naming(table: Table, texts: Sequence[str], names: Iterable[str]) -> tuple[str | None, int]:
    """The column of `texts` in which most cells begin one of `names`, or None; and that count."""
    known = set(map(fold, beginnings(names)))
    counts = {
        name: sum(fold(cell) in known for cell in table.text(name).dropna()) for name in texts
    }
    most = max(counts.values(), default=0)
    return max(counts, key=counts.__getitem__) if most else None, most
