"""The events of the log that was learnt from, so that a new list need hold only those since."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kingpost.runtime.arrays import Array, Codes, Flags, Floats, Integers


class Earlier(NamedTuple):
    """Rows to put before new ones."""

    unit: Array
    time: Floats
    shown: dict[str, Flags]
    down: Flags


@dataclass(frozen=True, eq=False)
class Past:
    """A list of events as it lay on its grid."""

    step: float
    begins: Floats
    """(units,) The time of each one's first row."""
    limits: Integers
    """Each unit's first row, and then the number of rows."""
    shown: dict[str, Codes]
    """By signal: the rows that show its event, as packed bits."""
    down: Codes

    def before(self, units: Integers, starts: Floats) -> Earlier:
        """Rows that lead up to the `starts` of some `units`, of which -1 is one that is new.

        Those of a new unit, and those after the log's end, are quiet.
        """
        lengths = np.where(units < 0, 0, np.diff(self.limits)[units])
        begins = np.where(units < 0, self.begins.min(), self.begins[units])
        steps = np.round((starts - begins) / self.step).astype(np.int64)
        counts = steps.clip(0, 2 * np.diff(self.limits).max())  # however late the new rows are
        place = np.repeat(np.arange(len(units)), counts)
        back = np.cumsum(counts)[place] - np.arange(len(place))
        row = steps[place] - back
        logged = row < lengths[place]
        rows = np.where(logged, self.limits[units[place]] + row, 0)

        def taken(bits: Codes) -> Flags:
            return np.asarray((np.unpackbits(bits)[rows] > 0) & logged)

        shown = {name: taken(own) for name, own in self.shown.items()}
        return Earlier(place, starts[place] - back * self.step, shown, taken(self.down))
