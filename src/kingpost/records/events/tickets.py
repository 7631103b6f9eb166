"""Outage tickets, each with a size, added up to a curve."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kingpost.files import limits
from kingpost.files.table import Table, TableLike, as_table
from kingpost.records.calendar import Time
from kingpost.records.events.fleet import read_moment
from kingpost.records.events.grid import choose_step, read_step
from kingpost.records.intervals import read_intervals, started
from kingpost.records.rows import read_series
from kingpost.records.times import from_line
from kingpost.runtime.errors import InputError

_ENOUGH_ROWS = 2000  # of a curve whose step is chosen


def from_tickets(
    data: TableLike,
    *,
    size: str,
    on: str,
    off: str,
    event: str | Sequence[str] = (),
    until: Time | None = None,
    step: str | float | bool = False,
) -> Table:
    """Add up the tickets that are open at each time, as `metrics --on --off` does.

    Parameters
    ----------
    data
        One row for each ticket.
    size, on, off
        The columns of its size, of its start, and of its end or its duration.
    event
        The columns that tell curves apart.
    until
        When the list was taken. Its last time unless given.
    step
        False gives a row for each change, whose value holds until the next: that is exact, and is
        for `measure_resilience` with ``held=True``. True, or a step such as ``"1h"``, gives the
        even rows that a forecast needs.

    Returns
    -------
    Table
        With the columns `time` and `size`, of which less is better.

    Examples
    --------
    >>> import pandas as pd
    >>> from kingpost import tables
    >>> tickets = pd.DataFrame({"start": [1, 2], "end": [4, 3], "out": [100, 20]})
    >>> tables.from_tickets(tickets, size="out", on="start", off="end")["out"].tolist()
    [0.0, 100.0, 120.0, 100.0, 0.0]
    """
    table, times = started(as_table(data), on, "--on")
    size, keys = table.find(size, "--performance"), table.find_all(event, "--event")
    read = read_intervals(table, times, off, None, np.arange(len(table)))
    sizes, notes = table.numbers(size), [*times.notes, *read.notes]
    if (blank := np.isnan(sizes)).mean() > limits.FEW:
        raise table.error(
            size,
            blank.argmax(),
            "the ticket has no size, like many. Fill them in, or leave them out with --where.",
        )
    notes += [f"{blank.sum():,} ticket(s) with no size count as 0."] * bool(blank.any())
    curve, names = read_series(table, keys)
    moves = pd.DataFrame(
        {
            "curve": np.tile(curve, 2),
            "time": np.r_[read.starts, read.ends],
            "move": np.nan_to_num(np.r_[sizes, -sizes]),
        }
    )
    now = np.inf if until is None else read_moment(until, table, times.index, "--until")
    moves = moves[np.isfinite(moves.time) & (moves.time <= now)]
    if not len(moves):
        raise InputError("No ticket starts by --until.")
    changes, dated = moves.time.to_numpy(), isinstance(times.index, pd.DatetimeIndex)
    lengths = (read.ends - read.starts)[np.isfinite(read.ends)]
    if isinstance(step, bool):
        usual = np.array(
            [max(np.median(lengths) / 4 if len(lengths) else 0, np.ptp(changes) / _ENOUGH_ROWS)]
        )
        tick = choose_step(changes, usual, np.ptp(changes, keepdims=True), 1, dated)
    else:
        tick = read_step(step, dated)
    parts = []
    for code, own in moves.groupby("curve"):
        level = own.groupby("time").move.sum().cumsum().round(9) + 0.0
        last = (
            level.index[-1]
            if until is None and not level.iloc[-1]
            else now
            if until is not None
            else changes.max()
        )
        first = level.index[0] - tick
        if step is False:
            rows = level.index.union(pd.Index([first, last]))
        else:
            limits.check(
                (last - first) / tick * len(names),
                limits.GRID_ROWS,
                "rows",
                "At this step, the curve",
                "Give a longer --step.",
            )
            rows = pd.Index(last - tick * np.arange(np.ceil((last - first) / tick), -1, -1))
        part = {
            "time": from_line(rows.to_numpy(), times.index),
            size: level.reindex(rows, method="ffill").fillna(0).to_numpy(),
        }
        parts.append(pd.DataFrame(part | dict(zip(keys, names[int(code)], strict=True))))
    summed = as_table(pd.concat(parts, ignore_index=True), f"the sum of {table.name}")
    return replace(summed, notes=(*table.notes, *notes))
