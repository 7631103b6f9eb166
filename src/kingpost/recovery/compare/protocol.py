"""The rules of a comparison: which rows serve what, and how changes become a curve.

Row 0 only supplies the step before row 1, so a curve of n + 1 rows has n to fit and score.
"""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from kingpost.runtime.arrays import Floats

TRAIN_SHARES = (0.6, 0.7)


class Split(NamedTuple):
    train: slice
    validation: slice
    test: slice


@dataclass(frozen=True)
class Protocol:
    published: bool
    rows: int
    bounds: tuple[float, float] = (-inf, inf)

    def split(self, share: float, model: str = "") -> Split:
        """The published regression has no validation rows; all else has as many as test rows."""
        n, percent = self.rows - 1, round(100 * share)
        if self.published and model == "mlri":
            trained, tested = n * percent // 100, round(n * (100 - percent) / 100)
            return Split(slice(1, 1 + trained), slice(0, 0), slice(self.rows - tested, self.rows))
        held = round(n * (100 - percent) / 200)
        second, third = self.rows - 2 * held, self.rows - held
        return Split(slice(1, second), slice(second, third), slice(third, self.rows))

    def seen(self, share: float) -> slice:
        """The rows from which covariates are chosen and scaled."""
        return slice(0, self.rows if self.published else self.split(share).train.stop)

    def scored(self, split: Split) -> slice:
        """The rows behind MSE, MAPE and adjusted R²."""
        return slice(1 if self.published else split.validation.start, self.rows)

    @property
    def network_lag(self) -> int:
        """The published networks get the previous row's covariates; the regression its own."""
        return int(self.published)

    def curve(self, observed: Floats, changes: Floats, split: Split) -> Floats:
        """Add up predicted changes, from row 0 alone if published, else afresh for each part."""
        curve = observed.copy()
        for rows in [slice(1, self.rows)] if self.published else split:
            curve[rows] = observed[rows.start - 1] + np.cumsum(changes[rows])
        return np.clip(curve, *self.bounds)
