"""The published selection as a scikit-learn transformer."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from kingpost.bart.estimators import Features, Seed, TableEstimator
from kingpost.bart.sampler import Inputs, Model, Settings
from kingpost.bart.selection import Procedure, Rule, select
from kingpost.runtime.arrays import Flags
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import team


@dataclass(repr=False, eq=False)
class BARTSelector(SelectorMixin, TableEstimator):
    """Keep the columns whose inclusion proportion beats its null under a permuted outcome.

    The null assumes independent rows. For a log in time order, use `find_critical`.

    Parameters
    ----------
    alpha
        The level of each test. With None it is chosen by a classifier's F1, and the selection
        uses half of the rows.
    rule
        ``"local"``, ``"global-max"`` or ``"global-se"``, as in Bleich et al. (2014).
    n_trees, n_burn, n_draws
        In each fit: the trees, the sweeps discarded, and the draws kept.
    n_replicates, n_permutations
        The fits to the outcome, and those to the permuted outcome.
    random_state
        A seed, as scikit-learn takes it.
    n_jobs
        Threads: one a core if None or -1, and one fewer if -2. The result does not depend on it.

    Attributes
    ----------
    alpha_
        The level that was used.
    inclusion_proportions_, thresholds_
        Each column's share of the splits, and what that had to pass, by its name.

    Examples
    --------
    >>> import kingpost
    >>> X = [[x, x * 37 % 101] for x in range(200)]
    >>> kingpost.BARTSelector(random_state=0).fit(X, [x > 120 for x, _ in X]).get_support().tolist()
    [True, False]
    """

    alpha: float | None = 0.05
    rule: Rule = "local"
    _: KW_ONLY
    n_trees: int = 20
    n_burn: int = 250
    n_draws: int = 1000
    n_replicates: int = 10
    n_permutations: int = 100
    random_state: Seed = None
    n_jobs: int | None = None

    def fit(self, X: Features, y: ArrayLike) -> Self:
        """Make the fits, and select.

        Parameters
        ----------
        X
            An array, or a frame of numbers, text, ordered categories and gaps.
        y
            Two classes, which are fitted by probit, or numbers.
        """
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
        with team(self.n_jobs):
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
