"""Draws of a sum of trees, and what they predict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kingpost.bart.sweep import LEAF
from kingpost.bart.tree import NODES, send_right
from kingpost.kernels.jit import routine
from kingpost.kernels.rowsets import add_over, all_rows, padded
from kingpost.runtime.arrays import Codes, Flags, Floats, Integers, Singles

_BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Posterior:
    """The function drawn is `offset` plus the sum of a draw's trees."""

    ends: Integers
    """(draws,) where each draw's nodes end. A tree's nodes follow each other in heap order."""
    node: Codes
    column: NDArray[np.int32]
    rule: Integers
    value: Singles
    ordered: Flags
    """(columns,)"""
    offset: float
    noise_sd: Floats
    """(draws,) 1 for probit."""

    @classmethod
    def join(cls, parts: Sequence["Posterior"]) -> "Posterior":
        sizes = np.concatenate([np.diff(part.ends, prepend=0) for part in parts])
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("node", "column", "rule", "value", "noise_sd")
        }
        return replace(parts[0], ends=np.cumsum(sizes), **joined)

    def blocks(self, codes: Codes) -> Iterator[Floats]:
        """The function at (columns, rows) codes, as (draws, rows) blocks of bounded size."""
        width = int(np.clip(_BLOCK_CELLS // len(self.ends), 64, 4096))
        for start in range(0, codes.shape[1], width):
            block = codes[:, start : start + width]
            everyone = all_rows(block.shape[1])
            rows = np.tile(everyone, (NODES, 1))
            out = padded(np.broadcast_to(0, (len(self.ends), block.shape[1])), np.float32)
            trees = self.ends, self.node, self.column, self.rule, self.value
            _add_trees(*trees, self.ordered, padded(block, np.uint8), rows, out)
            yield np.add(out[:, : block.shape[1]], self.offset, dtype=np.float64)

    def draws(self, codes: Codes) -> Floats:
        """(draws, rows) the function at each row."""
        return np.hstack(list(self.blocks(codes)))

    def split_counts(self) -> Floats:
        """(columns,) the mean number of splits on each in a draw."""
        used = self.column[self.column != LEAF]
        return np.bincount(used, minlength=len(self.ordered)) / len(self.ends)

    def inclusion_proportions(self) -> Floats:
        """(columns,) each one's share of a draw's splits, averaged over draws."""
        splits = np.flatnonzero(self.column != LEAF)
        per_draw = np.diff(np.searchsorted(splits, self.ends), prepend=0)
        shares = np.repeat(1 / np.maximum(per_draw, 1), per_draw)
        return np.bincount(self.column[splits], shares, len(self.ordered)) / len(self.ends)


@routine
def _add_trees(
    ends: Integers,
    node: Codes,
    column: NDArray[np.int32],
    rule: Integers,
    value: Singles,
    ordered: Flags,
    codes: Codes,
    rows: Integers,
    out: Singles,
) -> None:
    start = 0
    for draw in range(ends.size):
        for i in range(start, ends[draw]):
            k, j = np.int64(node[i]), column[i]
            if j == LEAF:
                add_over(out[draw], rows[k], value[i])
                continue
            send_right(codes[j], ordered[j], rule[i], rows[k], rows[2 * k + 1])
            for word in range(rows.shape[1]):
                rows[2 * k, word] = rows[k, word] ^ rows[2 * k + 1, word]
        start = ends[draw]
