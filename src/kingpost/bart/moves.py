"""One tree's turn: a Metropolis-Hastings move on its shape, then new leaf values.

Leaf values are integrated out of the moves. A move that would leave a leaf empty is refused.
"""

import math

from kingpost.bart.state import Chain, Data, Prior
from kingpost.bart.tree import (
    can_split,
    depth_of,
    draw_rule,
    pick_node,
    send_right,
    twigs_of,
)
from kingpost.kernels.jit import part
from kingpost.kernels.random import normal, uniform
from kingpost.kernels.rowsets import add_over, count_bits, count_shared, lowest_bit, sum_over

# Grow, prune and change are proposed as in bartMachine, in the ratio 2.5 : 2.5 : 4.
_GROW = _PRUNE = 2.5 / 9


@part
def update_tree(data: Data, prior: Prior, chain: Chain, t: int) -> None:
    """Propose to grow, prune or change tree `t`, then redraw its leaf values."""
    tree, leaves = chain.trees[t], chain.leaves[t]
    _total_leaves(chain, t)

    # Every move is a merge of two leaves, a split of one, or both at the same node.
    n_leaves, twigs = count_bits(leaves), twigs_of(leaves)
    move = uniform(chain.stream) if n_leaves > 1 else 0.0
    merges, splits = move >= _GROW, not _GROW <= move < _GROW + _PRUNE
    node = pick_node(twigs if merges else leaves, chain.stream) >> merges
    if merges or can_split(tree, node, data.columns):
        here, odds = tree[node], 0.0
        if merges:
            here["total"] = tree[2 * node]["total"] + tree[2 * node + 1]["total"]
            right = tree[2 * node + 1]
            odds -= _split_odds(data, prior, chain, t, node, right["count"], right["total"])
        old_column, old_rule, count, total = here["column"], here["rule"], 0, 0.0
        if splits:
            here["column"], here["rule"] = draw_rule(tree, node, data.columns, chain.stream)
            count, total = _propose_rows(data, chain, t, node, merges)
            odds += _split_odds(data, prior, chain, t, node, count, total)
        if not merges:
            grown = leaves ^ (1 << node) ^ (3 << 2 * node)
            odds += _way_back(n_leaves, count_bits(twigs_of(grown)))
        elif not splits:
            odds -= _way_back(n_leaves - 1, count_bits(twigs))
        if (not splits or 0 < count < here["count"]) and uniform(chain.stream) < math.exp(odds):
            if merges:
                _merge(chain, t, node)
            if splits:
                _split(chain, t, node, count, total)
        else:
            here["column"], here["rule"] = old_column, old_rule
    _draw_leaves(chain, t, prior.leaf_variance)


@part
def _total_leaves(chain: Chain, t: int) -> None:
    """Sum each leaf's partial residuals. The first leaf's sum is found by subtraction."""
    tree, leaves, scalars = chain.trees[t], chain.leaves[t], chain.scalars[0]
    first, rest = tree[lowest_bit(leaves)], scalars["total"]
    leaves &= leaves - 1
    while leaves:
        node = lowest_bit(leaves)
        leaves &= leaves - 1
        leaf = tree[node]
        total = sum_over(chain.residual, chain.rows[node, t]) + scalars["shift"] * leaf["count"]
        leaf["total"] = total + leaf["value"] * leaf["count"]
        rest -= total
    first["total"] = rest + first["value"] * first["count"]


@part
def _propose_rows(data: Data, chain: Chain, t: int, node: int, is_twig: bool) -> tuple[int, float]:
    """The count and total of the rows that the node's new rule sends right."""
    tree = chain.trees[t]
    column, rule = tree[node]["column"], tree[node]["rule"]
    ordered = data.columns[column]["ordered"]
    count = send_right(data.codes[column], ordered, rule, chain.rows[node, t], chain.proposed)
    total = sum_over(chain.residual, chain.proposed) + chain.scalars[0]["shift"] * count
    if not is_twig:
        return count, total + tree[node]["value"] * count
    stay = count_shared(chain.proposed, chain.rows[2 * node + 1, t])
    left, right = tree[2 * node], tree[2 * node + 1]
    return count, total + right["value"] * stay + left["value"] * (count - stay)


@part
def _split_odds(
    data: Data, prior: Prior, chain: Chain, t: int, node: int, count: int, total: float
) -> float:
    """Log posterior odds of a node split, with `count` and `total` on its right, to a leaf.

    The rule's own probability is left out: rules are proposed from their prior, so it cancels.
    """
    tree, variance = chain.trees[t], chain.scalars[0]["variance"]
    here, spread = tree[node], prior.leaf_variance / variance
    whole = 1 + spread * here["count"]
    left, right = 1 + spread * (here["count"] - count), 1 + spread * count
    fit = (here["total"] - total) ** 2 / left + total**2 / right - here["total"] ** 2 / whole
    depth = depth_of(node)
    odds = prior.split_base / ((1 + depth) ** 2 - prior.split_base)
    for child in range(2 * node, 2 * node + 2):
        if can_split(tree, child, data.columns):
            odds *= 1 - prior.split_base / (2 + depth) ** 2
    return float(spread * fit / variance + math.log(odds * odds * whole / (left * right))) / 2


@part
def _way_back(leaves_before: int, twigs_after: int) -> float:
    """Log ratio of proposing the prune that undoes a grow, to proposing that grow."""
    grow = _GROW if leaves_before > 1 else 1.0
    return math.log(_PRUNE * leaves_before / (grow * twigs_after))


@part
def _merge(chain: Chain, t: int, node: int) -> None:
    tree = chain.trees[t]
    left, right = tree[2 * node], tree[2 * node + 1]
    change = right["value"] - left["value"]
    add_over(chain.residual, chain.rows[2 * node + 1, t], change)
    chain.scalars[0]["total"] += change * right["count"]
    tree[node]["value"] = left["value"]
    chain.leaves[t] ^= (1 << node) ^ (3 << 2 * node)


@part
def _split(chain: Chain, t: int, node: int, count: int, total: float) -> None:
    tree = chain.trees[t]
    here, left, right = tree[node], tree[2 * node], tree[2 * node + 1]
    left["count"], right["count"] = here["count"] - count, count
    left["total"], right["total"] = here["total"] - total, total
    left["value"] = right["value"] = here["value"]
    for word in range(chain.proposed.size):
        chain.rows[2 * node, t, word] = chain.rows[node, t, word] ^ chain.proposed[word]
        chain.rows[2 * node + 1, t, word] = chain.proposed[word]
    chain.leaves[t] ^= (1 << node) ^ (3 << 2 * node)


@part
def _draw_leaves(chain: Chain, t: int, leaf_variance: float) -> None:
    """Draw the leaf values from their normal posteriors, and update the residuals.

    The first leaf's change is applied to all rows through `shift`, which saves one pass.
    """
    tree, leaves, scalars = chain.trees[t], chain.leaves[t], chain.scalars[0]
    first, common = lowest_bit(leaves), 0.0
    while leaves:
        node = lowest_bit(leaves)
        leaves &= leaves - 1
        leaf = tree[node]
        variance = 1 / (1 / leaf_variance + leaf["count"] / scalars["variance"])
        mean = variance * leaf["total"] / scalars["variance"]
        change = leaf["value"] - mean - math.sqrt(variance) * normal(chain.stream)
        leaf["value"] -= change
        scalars["total"] += change * leaf["count"]
        if node == first:
            common = change
        else:
            add_over(chain.residual, chain.rows[node, t], change - common)
    scalars["shift"] += common
