"""Correlation-based feature selection (Hall, 1999): a forward search on a subset's merit."""

from typing import NamedTuple

import numpy as np

from kingpost.runtime.arrays import Floats

_TIE = 1e-12  # merits this close are equal, and the earlier column wins on every machine


class Subset(NamedTuple):
    columns: tuple[int, ...]
    """In the order that they were added."""
    merit: float
    accepted: bool
    """False for the subset that ended the search."""


def forward_search(x: Floats, y: Floats, *, tolerance: float = 0.01, most: int) -> list[Subset]:
    """Add the column that gives the best merit until that falls by more than `tolerance`.

    Merit is k r_cy / √(k + k (k − 1) r_cc), with r_cy the mean absolute correlation of the k
    columns with `y`, and r_cc that among them. Constant columns are never chosen.
    """
    unit = unit_columns(x)
    relevance = np.abs(unit_columns(y[:, None])[:, 0] @ unit)
    available = np.ptp(unit, axis=0) > 0
    overlap = np.zeros(x.shape[1])  # each column's summed correlation with those chosen
    relevant = redundant = 0.0
    subsets: list[Subset] = []
    last = Subset((), 0.0, True)
    while last.accepted and available.any() and len(subsets) < most:
        merits = (relevant + relevance) / np.sqrt(len(subsets) + 1 + 2 * (redundant + overlap))
        best = int(np.argmax(available & (merits >= merits[available].max() - _TIE)))
        merit = float(merits[best])
        last = Subset((*last.columns, best), merit, merit >= last.merit - tolerance)
        subsets.append(last)
        relevant += relevance[best]
        redundant += overlap[best]
        overlap += np.abs(unit[:, best] @ unit)
        available[best] = False
    return subsets


def unit_columns(x: Floats) -> Floats:
    """Centred and of length one, so that products are correlations. Constants become zero."""
    size = np.abs(x).max(axis=0)
    centred = x / np.where(size > 0, size, 1)
    centred -= centred.mean(axis=0)
    varies = np.ptp(centred, axis=0) > 1e-13  # by more than rounding
    return np.asarray(centred / np.where(varies, np.linalg.norm(centred, axis=0), np.inf))
