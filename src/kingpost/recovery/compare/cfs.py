"""Correlation-based feature selection as a scikit-learn transformer."""

from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data

from kingpost.recovery.compare.merit import forward_search
from kingpost.runtime.arrays import Flags


class CFSSelector(SelectorMixin, BaseEstimator):
    """Keep the columns that correlate with the target and not with each other.

    A forward search adds columns, and the subset of highest merit is kept.

    Parameters
    ----------
    tolerance
        The search stops when the merit falls by more than this.
    max_features
        It also stops at so many columns.

    Attributes
    ----------
    subsets_, merits_
        The column numbers of each subset visited, in the order added, and their merits.

    Examples
    --------
    >>> import kingpost
    >>> X = [[x, x * 37 % 101] for x in range(100)]
    >>> kingpost.CFSSelector().fit(X, range(100)).get_support().tolist()
    [True, False]
    """

    def __init__(self, tolerance: float = 0.01, max_features: int | None = None) -> None:
        self.tolerance = tolerance
        self.max_features = max_features

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Search for the subset.

        Parameters
        ----------
        X, y
            (rows, columns) numbers, and each row's target.
        """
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

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.target_tags.required = True
        return tags
