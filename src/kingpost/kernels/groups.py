"""Statistics of rows by their group, in one pass and with no array as long as the rows."""

from typing import NamedTuple

import numpy as np

from kingpost.kernels.jit import fixed, routine
from kingpost.runtime.arrays import Array, Floats, Integers


class Sums(NamedTuple):
    """For each group: its number of amounts, their sum, the sum of their squares, and the largest.

    The largest is NaN if the group is empty.
    """

    size: Integers
    total: Floats
    squares: Floats
    largest: Floats

    @classmethod
    def of(cls, group: Array, amounts: Array, groups: int) -> "Sums":
        """From each amount's `group`, a code below `groups`. An amount that is NaN counts as 0."""
        assert group.max(initial=-1) < groups  # The kernel does not check.
        table = np.zeros((groups, 4))
        _add_up(fixed(group, np.int32), fixed(amounts, np.float64), table)
        size, total, squares, largest = table.T
        return cls(size.astype(np.int64), total, squares, np.where(size > 0, largest, np.nan))

    def pooled(self) -> "Sums":
        """All the groups as one."""
        size, total, squares = (column.sum(keepdims=True) for column in self[:3])
        return Sums(size, total, squares, np.fmax.reduce(self.largest, keepdims=True))


@routine
def _add_up(group: Array, amounts: Floats, table: Floats) -> None:
    for row in range(group.size):
        at, amount = group[row], 0.0 if np.isnan(amounts[row]) else amounts[row]
        table[at, 3] = max(table[at, 3], amount) if table[at, 0] else amount
        table[at, 0] += 1
        table[at, 1] += amount
        table[at, 2] += amount * amount
