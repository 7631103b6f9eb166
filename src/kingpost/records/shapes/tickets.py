"""Sum outage tickets, each with a start, an end and a size, into a curve of the amount out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kingpost.files import limits
from kingpost.files.table import Table, TableLike, as_table
from kingpost.records.columns.bounds import read_bounds, started
from kingpost.records.columns.ends import Listing
from kingpost.records.columns.rows import key_name, read_series
from kingpost.records.columns.sizes import is_sustained, read_sizes
from kingpost.records.columns.strays import Tolerance, find_strays
from kingpost.records.time.calendar import Time
from kingpost.records.time.clock import Clock
from kingpost.records.time.sampling import choose_step
from kingpost.runtime.errors import InputError
from kingpost.runtime.spans import UNITS

_ENOUGH_ROWS = 2000  # of a curve whose step is chosen


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TicketSum(Table):
    """A table of the total size of the open outage tickets at each time. Lower is better."""

    exact: bool
    """Whether it has a row for each change, whose value holds until the next."""
    tickets: pd.DataFrame
    """A row for each ticket: its curve's name as `event`, its `start`, whether it is `sustained`,
    and `minutes`, its size times its length. That is NaN unless the times are dates."""


def from_tickets(
    data: TableLike,
    *,
    size: str,
    on: str,
    off: str,
    event: str | Sequence[str] = (),
    since: Time | None = None,
    until: Time | None = None,
    step: str | float | bool = False,
    time_unit: str | None = None,
) -> Table:
    """Turn outage tickets into a curve: the total size of those that are open at each time.

    Parameters
    ----------
    data
        One row for each ticket.
    size, on, off
        The columns of its size, of its start, and of its end or its duration.
    event
        The columns that tell curves apart.
    since
        When the curve begins, with the tickets that are open then. Before the first unless given.
    until
        When the list was exported, and so where the curve ends. Its last time unless given.
    step
        False gives a row for each change, whose value holds until the next: that is exact, and is
        for `measure_resilience`. True, or a step such as ``"1h"``, gives the
        even rows that a forecast needs.
    time_unit
        What a duration counts, such as ``"min"``, if its column's name does not say.

    Returns
    -------
    Table
        With the columns `time` and `size`. Analyses know that less of it is better.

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
    clock = Clock.of_table(table, times)
    now, each = None if until is None else clock.moment(until, "--until"), np.arange(len(table))
    listing = Listing(table, clock, each, each, until=now)
    read = read_bounds(
        listing, times, clock.line(times.index, table.name), off, UNITS.get(time_unit or "")
    )
    notes = [*times.notes, *read.notes]
    sizes = read_sizes(table, size, notes)
    curve, names = read_series(table, keys)
    tolerance = Tolerance(
        after=np.inf if until else 1, remedy="say when the list ends with --until"
    )
    strays, remarks = find_strays(table, times.name, read.starts, curve, clock, tolerance)
    notes += remarks
    moves = pd.DataFrame(
        {
            "curve": np.tile(curve, 2),
            "time": np.r_[read.starts, read.ends],
            "move": np.r_[sizes, -sizes],
        }
    )
    now = np.inf if now is None else now
    moves = moves[np.isfinite(moves.time) & (moves.time <= now) & ~np.tile(strays, 2)]
    if not len(moves):
        raise InputError("No ticket starts by --until.")
    changes = moves.time.to_numpy()
    lengths = (read.ends - read.starts)[np.isfinite(read.ends)]
    if isinstance(step, bool):
        usual = np.array(
            [max(np.median(lengths) / 4 if len(lengths) else 0, np.ptp(changes) / _ENOUGH_ROWS)]
        )
        tick = choose_step(changes, usual, np.ptp(changes, keepdims=True), 1, clock, False)
    else:
        tick = clock.span(step, "--step")
    parts, begins = [], -np.inf if since is None else clock.moment(since, "--from")
    for code, curve_moves in moves.groupby("curve"):
        level = curve_moves.groupby("time").move.sum().cumsum().round(9) + 0.0
        first, last = level.index[0] - tick, now
        if until is None:  # A curve that is back at zero ends there.
            last = changes.max() if level.iloc[-1] else level.index[-1]
        if (first := max(first, begins)) >= last:
            continue
        if step is False:
            rows = level.index[level.index > first].union(pd.Index([first, last]))
        else:
            count, remedy = (last - first) / tick * len(names), "Give a longer --step."
            limits.check(count, limits.GRID_ROWS, "rows", "At this step, the curve", remedy)
            rows = pd.Index(last - tick * np.arange(np.ceil((last - first) / tick), -1, -1))
        part = {
            "time": clock.times(rows.to_numpy()),
            size: level.reindex(rows, method="ffill").fillna(0).to_numpy(),
        }
        parts.append(pd.DataFrame(part | dict(zip(keys, names[int(code)], strict=True))))
    if not parts:
        raise InputError("No ticket is open after --from.")
    ends = np.where(np.isfinite(read.ends), read.ends, changes.max() if until is None else now)
    minutes = (ends - read.starts) / (clock.length("minute") or np.nan)
    tickets = {
        "event": np.array([key_name(key) for key in names], object)[curve],
        "start": clock.times(read.starts),
        "sustained": is_sustained(minutes),
        "minutes": sizes * minutes,
    }
    summed = as_table(pd.concat(parts, ignore_index=True), f"the sum of {table.name}")
    return TicketSum(
        **vars(summed.noting(*table.notes, *notes)),
        exact=step is False,
        tickets=pd.DataFrame(tickets)[~strays & (begins <= read.starts) & (read.starts < now)],
    )
