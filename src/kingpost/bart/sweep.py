"""The Gibbs sweep, and the record of what it drew."""

import numpy as np

from kingpost.bart.latents import draw_latents, draw_variance
from kingpost.bart.moves import update_tree
from kingpost.bart.state import Chain, Data, Prior
from kingpost.bart.tree import MISSING_CATEGORY, MISSING_LEFT
from kingpost.kernels.jit import part, routine
from kingpost.kernels.rowsets import lowest_bit, sum_over
from kingpost.runtime.arrays import Array, Floats, Integers

LEAF = -1
DRAWN_NODE = np.dtype(
    [("rule", np.int64), ("value", np.float32), ("column", np.int32), ("node", np.uint8)]
)
"""A kept tree is its nodes in heap order, with the column LEAF at a leaf."""


@routine
def run_sweeps(
    data: Data,
    prior: Prior,
    chain: Chain,
    thin: int,
    nodes: Array,
    ends: Integers,
    variances: Floats,
) -> None:
    """Make `len(ends)` draws, `thin` sweeps apart. Draw i fills `nodes` up to `ends[i]`."""
    scalars, n_rows, end = chain.scalars[0], chain.trees[0, 1]["count"], np.int64(0)
    for draw in range(ends.size):
        for _ in range(thin):
            if prior.noise_degrees:
                scalars["variance"] = draw_variance(chain, prior, n_rows)
            else:
                draw_latents(
                    data.sign, chain.latent, chain.residual, scalars["shift"], chain.stream
                )
            scalars["shift"] = 0.0
            scalars["total"] = sum_over(chain.residual, chain.rows[1, 0])
            for t in range(chain.leaves.size):
                update_tree(data, prior, chain, t)
        for t in range(chain.leaves.size):
            end = _record_tree(data, chain, t, nodes, end)
        ends[draw], variances[draw] = end, scalars["variance"]


@part
def _record_tree(data: Data, chain: Chain, t: int, nodes: Array, end: np.int64) -> np.int64:
    tree, waiting = chain.trees[t], 1 << 1
    while waiting:
        node = lowest_bit(waiting)
        waiting &= waiting - 1
        kept = nodes[end]
        end += 1
        kept["node"], kept["column"], kept["rule"], kept["value"] = node, LEAF, 0, 0
        if chain.leaves[t] >> node & 1:
            kept["value"] = tree[node]["value"]
            continue
        waiting |= 3 << 2 * node
        kept["column"], kept["rule"] = tree[node]["column"], tree[node]["rule"]
        column = data.columns[tree[node]["column"]]
        if not column["gaps"]:
            # Training never saw a missing value here, so a later one follows the majority.
            most_go_left = tree[2 * node]["count"] > tree[2 * node + 1]["count"]
            if column["ordered"] and most_go_left:
                kept["rule"] |= MISSING_LEFT
            elif not column["ordered"] and not most_go_left:
                kept["rule"] |= MISSING_CATEGORY
    return end
