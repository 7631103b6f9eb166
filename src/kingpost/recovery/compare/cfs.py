"""Correlation-based feature selection as a scikit-learn transformer."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data

from kingpost.recovery.compare.merit import forward_search
from kingpost.runtime.arrays import Flags


class CFSSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the columns that correlate with the target and not with each other.

    A forward search adds columns until the subset's merit falls by more than `tolerance`, or it
    has `max_features`. The subset of highest merit is kept.

    After `fit`, `subsets_` holds the column numbers of each subset visited, in the order added,
    and `merits_` their merits.
    """

    def __init__(self, tolerance: float = 0.01, max_features: int | None = None) -> None:
        self.tolerance = tolerance
        self.max_features = max_features

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_scalar(self.tolerance, "tolerance", Real, min_val=0)
        if self.max_features is not None:
            check_scalar(self.max_features, "max_features", Integral, min_val=1)
        x, target = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        subsets = forward_search(
            x, target.astype(float), tolerance=self.tolerance, most=self.max_features or x.shape[1]
        )
        self.subsets_ = [subset.columns for subset in subsets]
        self.merits_ = np.array([subset.merit for subset in subsets])
        self.support_ = np.zeros(x.shape[1], bool)
        if self.merits_.any():
            self.support_[list(self.subsets_[self.merits_.argmax()])] = True
        return self

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
