"""Which rows of the log are the incident, and which show how things stood before it."""

from typing import NamedTuple

import numpy as np

from kingpost.files import cells
from kingpost.records.calendar import Time
from kingpost.records.events.fleet import read_moment
from kingpost.records.traces import Trace, Traces
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError

LEAST_NORMAL = 10  # rows
_LOOKBACK, _LEAST_LOOKBACK = 4, 30  # times the rows after it was noticed; and rows
_SPARE = 0.25  # Of the earlier rows: so many are searched if they must serve as normal, else kept.
_MOST_NORMAL = 200_000  # rows, the latest


class Window(NamedTuple):
    """Rows of the log. Those from `start` up to `stop` are searched, and `at` is among them."""

    start: int
    at: int
    stop: int

    @classmethod
    def of(cls, traces: Traces, at: Time, until: Time | None, has_normal: bool) -> "Window":
        line = traces.line
        noticed = _moment(traces, at, "--at")
        end = line[-1] if until is None else _moment(traces, until, "--until")
        if not line[0] <= noticed <= line[-1]:
            first, last = traces.times(line[[0, -1]])
            raise InputError(f"--at {at} lies outside the log, which runs from {first} to {last}.")
        if end < noticed:
            raise InputError("--until must not be earlier than --at.")
        row = int(np.searchsorted(line, noticed))
        stop = max(int(np.searchsorted(line, end, "right")), row + 1)
        most = row - int(np.ceil(_SPARE * row)) if has_normal else int(_SPARE * row)
        start = row - min(most, max(_LOOKBACK * (stop - row), _LEAST_LOOKBACK))
        if not has_normal and start < LEAST_NORMAL:
            raise InputError(
                f"Only {row:,} rows come before --at, too few to learn normal running from. Give a "
                "longer log, or --normal."
            )
        return cls(start, row, stop)

    @property
    def searched(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def before(self) -> slice:
        """The rows just before those."""
        return slice(max(0, 2 * self.start - self.stop), self.start)

    def normal(self, trace: Trace) -> Floats:
        """A signal's normal running: as it was given, or else the log's earlier rows."""
        return (trace.log[: self.start] if trace.normal is None else trace.normal)[-_MOST_NORMAL:]


def _moment(traces: Traces, moment: Time, option: str) -> float:
    """A time on the line. Beside dates, a small whole number is that of a row."""
    number = cells.number(str(moment))
    if (
        traces.clock.dtype.kind == "M"
        and number is not None
        and number in range(1, len(traces.line) + 1)
    ):
        if traces.reading.held:
            raise InputError(f"{option}: a long log has no row numbers. Give a time.")
        return float(traces.line[int(number) - 1])
    return read_moment(moment, traces.table, traces.clock, option)
