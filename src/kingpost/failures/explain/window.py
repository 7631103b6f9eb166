"""Which rows of the log are the incident, and which show how things stood before it."""

from typing import NamedTuple

import numpy as np

from kingpost.files import cells
from kingpost.records.time.calendar import Time
from kingpost.records.views.traces import Trace, Traces
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError

LEAST_NORMAL = 10  # rows
_LOOKBACK, _LEAST_LOOKBACK = 4, 30  # times the rows after it was noticed; and rows
_SPARE = 0.25  # Of the earlier rows: so many are searched if they must serve as normal, else kept.
_FACTORS, _LEAST_LENGTH = (8, 64), 5  # by which other windows are longer or shorter; and rows
_LONG_BEFORE = 0.2  # the least weight of an earlier row
_MOST_NORMAL = 200_000  # rows, the latest


class Window(NamedTuple):
    """Rows of the log. Those from `start` up to `stop` are searched, and `at` is among them."""

    start: int
    at: int
    stop: int

    @classmethod
    def choices(cls, traces: Traces, at: Time, until: Time | None) -> list["Window"]:
        """The usual window; then ones that reach further back, and that end sooner if they may."""
        line = traces.line
        noticed = _moment(traces, at, "--at")
        end = line[-1] if until is None else _moment(traces, until, "--until")
        if not line[0] <= noticed <= line[-1]:
            first, last = traces.clock.times(line[[0, -1]])
            raise InputError(f"--at {at} lies outside the log, which runs from {first} to {last}.")
        if end < noticed:
            raise InputError("--until must not be earlier than --at.")
        row = int(np.searchsorted(line, noticed))
        after = max(int(np.searchsorted(line, end, "right")) - row, 1)
        most = row - int(np.ceil(_SPARE * row)) if traces.has_normal else int(_SPARE * row)
        if not traces.has_normal and row - most < LEAST_NORMAL:
            raise InputError(
                f"Only {row:,} rows come before --at, too few to learn normal running from. Give a "
                "longer log, or --normal."
            )

        def window(length: int, further: int = 1) -> "Window":
            back = min(most, further * max(_LOOKBACK * length, _LEAST_LOOKBACK))
            return cls(row - back, row, row + length)

        found = [window(after)]
        for factor in _FACTORS:
            if row - (wider := window(after, factor)).start >= 2 * (row - found[-1].start) > 0:
                found.append(wider)
        shorter = (after // factor for factor in _FACTORS if until is None)
        return found + [window(length) for length in shorter if length >= _LEAST_LENGTH]

    @property
    def weights(self) -> Floats:
        """(searched rows,) What came before the incident counts for less, the earlier it was."""
        early = (self.at - np.arange(self.start, self.stop)) / max(
            self.stop - self.at, _LEAST_LENGTH
        )
        return np.asarray(np.maximum(0.5 ** early.clip(0), _LONG_BEFORE))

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
    number, by_row = cells.number(str(moment)), traces.by_row
    counts_rows = traces.clock.dated and number and number % 1 == 0
    if counts_rows and number and by_row is not None and 1 <= number <= len(by_row):
        return float(by_row[int(number) - 1])
    return traces.clock.moment(moment, option)
