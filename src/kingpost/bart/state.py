"""What the sampler is given, and what it changes."""

from typing import NamedTuple

import numpy as np

from kingpost.bart.tree import Columns
from kingpost.kernels.random import Stream
from kingpost.kernels.rowsets import RowSet
from kingpost.runtime.arrays import Array, Codes, Integers, Singles


class Prior(NamedTuple):
    """The priors of Chipman, George and McCulloch (2010)."""

    leaf_variance: float
    split_base: float = 0.95
    """A node at depth d splits with probability base / (1 + d)²."""
    noise_degrees: float = 0.0
    """Of the inverse-χ² prior on a regression's variance. Zero means probit."""
    noise_scale: float = 1.0


class Data(NamedTuple):
    """The training rows, padded to whole words."""

    codes: Codes
    """(columns, rows)"""
    columns: Columns
    sign: Singles
    """(rows,) for probit: 1 where the label is true, otherwise -1."""


SCALARS = np.dtype([("variance", np.float64), ("shift", np.float64), ("total", np.float64)])


class Chain(NamedTuple):
    """The sampler's state: the trees, the rows in each node, and the residuals."""

    trees: Array
    """(trees, NODES) of NODE"""
    leaves: Integers
    """(trees,) each a set of nodes"""
    rows: Integers
    """(NODES, trees, words) the rows that reach each node. Unused depths are never touched."""
    proposed: RowSet
    """(words,) the rows that a proposed rule sends right"""
    latent: Singles
    """(rows,)"""
    residual: Singles
    """(rows,) `shift` is yet to be added to each, which saves every tree one pass."""
    scalars: Array
    """(1,) of SCALARS: the noise variance, the shift, and the sum of the shifted residuals."""
    stream: Stream
