"""Slow, obvious BART: trees as nested tuples, and every possible tree listed with its prior."""

from itertools import combinations, product

import numpy as np

MISSING = 255


def goes_right(codes, ordered, rule):
    if ordered:
        return np.where(codes == MISSING, rule < 256, codes > rule % 256)
    return np.array([bool(int(rule) >> min(int(code), 63) & 1) for code in codes])


def trees_of(posterior):
    """For each draw, its trees as {node: (column, rule, value)}."""
    start = 0
    for end in posterior.ends:
        trees = []
        for i in range(start, end):
            if posterior.node[i] == 1:
                trees.append({})
            trees[-1][int(posterior.node[i])] = (
                posterior.column[i],
                posterior.rule[i],
                posterior.value[i],
            )
        start = end
        yield trees


def leaves_of(tree, codes, ordered, node=1, rows=None):
    """[(rows, value)] for each leaf."""
    rows = np.ones(codes.shape[1], bool) if rows is None else rows
    column, rule, value = tree[node]
    if column < 0:
        return [(rows, value)]
    right = goes_right(codes[column], ordered[column], rule)
    sides = ((2 * node, rows & ~right), (2 * node + 1, rows & right))
    return [leaf for side in sides for leaf in leaves_of(tree, codes, ordered, *side)]


def every_tree(codes, ordered, rows, depth=0):
    """Yield (prior probability, leaves as sets of rows). The codes must be a full factorial."""
    options = [
        _right_sides(set(column[list(rows)]), kind)
        for column, kind in zip(codes, ordered, strict=True)
    ]
    usable = [j for j, sides in enumerate(options) if sides]
    split = 0.95 / (1 + depth) ** 2 if usable and depth < 5 else 0
    yield 1 - split, (rows,)
    for j in usable if split else ():
        for side in options[j]:
            right = frozenset(row for row in rows if codes[j, row] in side)
            below = (
                list(every_tree(codes, ordered, part, depth + 1)) for part in (rows - right, right)
            )
            for (p, left_leaves), (q, right_leaves) in product(*below):
                yield split / len(usable) / len(options[j]) * p * q, left_leaves + right_leaves


def _right_sides(values, ordered):
    if not ordered:
        return [set(side) for k in range(1, len(values)) for side in combinations(values, k)]
    present = sorted(values - {MISSING})
    sides = [set(present[k:]) for k in range(1, len(present))]
    if MISSING in values and present:
        return sides + [side | {MISSING} for side in sides] + [{MISSING}]
    return sides
