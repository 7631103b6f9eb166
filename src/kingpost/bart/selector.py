"""The published selection as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from kingpost.bart.estimators import TableEstimator
from kingpost.bart.sampler import Inputs, Model, Settings
from kingpost.bart.selection import Procedure, Rule, select
from kingpost.runtime.arrays import Flags
from kingpost.runtime.errors import InputError


class BARTSelector(SelectorMixin, TableEstimator):  # type: ignore[misc]
    """Keep the columns whose inclusion proportion beats its null under a permuted outcome.

    A two-valued y is fitted by probit, other numbers by regression. `rule` is "local",
    "global-max" or "global-se". With `alpha=None`, α is chosen by a classifier's F1, and the
    selection uses half of the rows. The null assumes independent rows: for a log in time order,
    use `find_critical`.

    Fitted, it has `alpha_`, and `inclusion_proportions_` and `thresholds_` by column name.
    """

    def __init__(
        self,
        alpha: float | None = 0.05,
        rule: Rule = "local",
        *,
        n_trees: int = 20,
        n_burn: int = 250,
        n_draws: int = 1000,
        n_replicates: int = 10,
        n_permutations: int = 100,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.rule = rule
        self.n_trees = n_trees
        self.n_burn = n_burn
        self.n_draws = n_draws
        self.n_replicates = n_replicates
        self.n_permutations = n_permutations
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        procedure = Procedure(self.rule, self.alpha, self.n_replicates, self.n_permutations)
        table, y = self._training(X, y)
        values, counts = np.unique(y, return_counts=True)
        if len(values) < 2:
            raise InputError("y has only one class, so there is nothing to explain.")
        if len(values) > 2 and y.dtype.kind not in "iuf":
            raise InputError("Unknown label type: y must have two values, or be numbers.")
        # F1 is that of the rarer class.
        outcome = y == values[counts.argmin()] if len(values) == 2 else y.astype(float)
        settings = Settings(self.n_trees, self.n_burn, self.n_draws)
        model = Model(Inputs.of(table.codes, table.bins), outcome, settings)
        with self._team():
            selection = select(model, procedure, self._seed())
        self.alpha_ = selection.alpha
        self.inclusion_proportions_ = pd.Series(selection.inclusion.proportions, table.names)
        self.thresholds_ = pd.Series(
            selection.inclusion.thresholds(self.rule, self.alpha_), table.names
        )
        return self

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return np.asarray(self.inclusion_proportions_ > self.thresholds_)
