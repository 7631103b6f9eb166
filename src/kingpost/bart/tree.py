"""A tree, and the prior on its splitting rules.

A tree is an array of nodes in heap order: the root is 1, and node k has children 2k and 2k + 1.
Sets of nodes are the bits of a word.

A rule is a word too. For categories, its bits are those that go right, the top bit standing for
a missing value. For ordered codes, the low byte is the cut, above which codes go right; missing
values go right as well, unless MISSING_LEFT is set.
"""

import numpy as np

from kingpost.kernels.jit import part
from kingpost.kernels.random import Stream, below, next_word
from kingpost.kernels.rowsets import WORD, RowSet, above, count_bits, lowest_bit
from kingpost.runtime.arrays import Array, Codes

MAX_DEPTH = 5
NODES = 2 ** (MAX_DEPTH + 1)
MISSING_LEFT = 256
MISSING_CATEGORY = -(2**63)

NODE = np.dtype(
    [
        ("column", np.int64),
        ("rule", np.int64),
        ("count", np.int64),  # of training rows
        ("value", np.float64),  # of a leaf
        ("total", np.float64),  # over a leaf's rows, of what the other trees leave unexplained
    ]
)
COLUMN = np.dtype([("levels", np.int32), ("ordered", np.bool_), ("gaps", np.bool_)], align=True)

Tree = Array
"""(NODES,) of NODE"""
Columns = Array
"""(columns,) of COLUMN. `gaps` says that some training values are missing."""


@part
def depth_of(node: int) -> int:
    depth = 0
    while node > 1:
        node >>= 1
        depth += 1
    return depth


@part
def twigs_of(leaves: int) -> int:
    """The left children of those nodes whose children are both leaves."""
    return leaves & (leaves >> 1) & 0x5555555555555554


@part
def pick_node(nodes: int, stream: Stream) -> int:
    for _ in range(below(stream, count_bits(nodes))):
        nodes &= nodes - 1
    return int(lowest_bit(nodes))


@part
def send_right(codes: Codes, ordered: bool, rule: int, rows: RowSet, out: RowSet) -> int:
    """Put in `out` those of `rows` that the rule sends right, and count them."""
    count = 0
    turn = rule >> 8  # adding one wraps the missing code, 255, round to the bottom
    for word in range(rows.size):
        if ordered:
            right = above(codes, word, np.uint8(turn), np.uint8(rule + turn))
        else:
            right = 0
            for bit in range(WORD):
                right |= ((rule >> (codes[word * WORD + bit] & 63)) & 1) << bit
        out[word] = right & rows[word]
        count += count_bits(out[word])
    return count


@part
def draw_rule(tree: Tree, node: int, columns: Columns, stream: Stream) -> tuple[int, int]:
    """A column and rule from the prior: uniform over what the node's ancestors leave open.

    The node must be one that `can_split`.
    """
    while True:
        column = below(stream, columns.size)
        if columns[column]["ordered"]:
            low, high, gaps = _open_range(tree, node, column, columns)
            choices = _count_cuts(low, high, gaps)
            if choices:
                choice = below(stream, choices)
                # With gaps, cutting at `high` parts the missing values from all the rest.
                cuts = high - low + gaps
                return column, low + choice if choice < cuts else low + choice - cuts + MISSING_LEFT
        else:
            categories = _open_categories(tree, node, column, columns)
            while count_bits(categories) > 1:
                rule = categories & int(np.int64(next_word(stream)))
                if rule != 0 and rule != categories:
                    return column, rule


@part
def can_split(tree: Tree, node: int, columns: Columns) -> bool:
    if node >= NODES // 2:
        return False
    for column in range(columns.size):
        if columns[column]["ordered"]:
            low, high, gaps = _open_range(tree, node, column, columns)
            if _count_cuts(low, high, gaps):
                return True
        elif count_bits(_open_categories(tree, node, column, columns)) > 1:
            return True
    return False


@part
def _count_cuts(low: int, high: int, gaps: int) -> int:
    return (high - low) * (1 + gaps) + gaps if high >= low else 0


@part
def _open_range(tree: Tree, node: int, column: int, columns: Columns) -> tuple[int, int, int]:
    """The least and greatest code that can reach the node, and 1 if a missing value can."""
    low, high, gaps = 0, columns[column]["levels"] - 1, 1 if columns[column]["gaps"] else 0
    while node > 1:
        parent, right = tree[node >> 1], node & 1
        if parent["column"] == column:
            cut = parent["rule"] & 255
            if right:
                low = cut + 1 if cut >= low else low
            else:
                high = cut if cut < high else high
            gaps &= right ^ (parent["rule"] >> 8)
        node >>= 1
    return low, high, gaps


@part
def _open_categories(tree: Tree, node: int, column: int, columns: Columns) -> int:
    categories: int = ~(-1 << columns[column]["levels"])
    if columns[column]["gaps"]:
        categories |= MISSING_CATEGORY
    while node > 1:
        parent = tree[node >> 1]
        if parent["column"] == column:
            categories &= parent["rule"] if node & 1 else ~parent["rule"]
        node >>= 1
    return categories
