"""What the sampler is given, and what it changes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kingpost.bart.tree import Columns
from kingpost.kernels.random import Stream
from kingpost.kernels.rowsets import RowSet


class Prior(NamedTuple):
    """The priors of Chipman, George and McCulloch (2010)."""

    leaf_variance: float
    split_base: float = 0.95
    """A node at depth d splits with probability base / (1 + d)²."""
    noise_degrees: float = 0.0
    """Of the inverse-χ² prior on a regression's variance. Zero means probit."""
    noise_scale: float = 1.0


class Data(NamedTuple):
    """Rows are padded to whole words."""

    codes: NDArray[np.uint8]
    """(columns, rows)"""
    columns: Columns
    sign: NDArray[np.float32]
    """(rows,) for probit: 1 where the label is true, otherwise -1."""


SCALARS = np.dtype([("variance", np.float64), ("shift", np.float64), ("total", np.float64)])


class Chain(NamedTuple):
    trees: NDArray[Any]
    """(trees, NODES) of NODE"""
    leaves: NDArray[np.int64]
    """(trees,) each a set of nodes"""
    rows: NDArray[np.int64]
    """(NODES, trees, words) the rows that reach each node. Unused depths are never touched."""
    proposed: RowSet
    """(words,) the rows that a proposed rule sends right"""
    latent: NDArray[np.float32]
    """(rows,)"""
    residual: NDArray[np.float32]
    """(rows,) `shift` is yet to be added to each, which saves every tree one pass."""
    scalars: NDArray[Any]
    """(1,) of SCALARS: the noise variance, the shift, and the sum of the shifted residuals."""
    stream: Stream
