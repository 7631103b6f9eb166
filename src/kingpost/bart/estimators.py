"""BART as scikit-learn estimators."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from kingpost.bart.diagnostics import diagnose
from kingpost.bart.posterior import Posterior
from kingpost.bart.sampler import Inputs, Model, Settings
from kingpost.kernels.bins import MISSING, Binned, encode
from kingpost.runtime.arrays import Array, Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_tasks, team

_PROBE_ROWS = 32


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """Takes arrays, or frames with numbers, ordered and unordered categories, and gaps."""

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame) and X.size:
            for name, column in X.items():
                if column.dtype.kind in "mMc":
                    raise InputError(
                        f"Column {name!r} holds {column.dtype}. Convert it to numbers."
                    )
            validate_data(self, X, reset=reset, skip_check_array=True)
            return X
        array = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(array.shape[1])])
        return pd.DataFrame(array, columns=names)

    def _training(self, X: Any, y: Any) -> tuple[Binned, Array]:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        for name, value in self.get_params().items():
            if name in ("n_trees", "n_draws", "n_chains", "n_replicates", "n_permutations", "thin"):
                check_scalar(value, name, Integral, min_val=1)
        check_scalar(self.n_burn, "n_burn", Integral, min_val=0)
        frame = self._frame(X, reset=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(frame, y)
        return Binned.from_frame(frame), y

    def _seed(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(check_random_state(self.random_state).randint(2**31 - 1))

    def _team(self) -> AbstractContextManager[None]:
        return team(None if self.n_jobs == -1 else self.n_jobs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags


class _BART(TableEstimator):
    def __init__(
        self,
        n_trees: int = 50,
        n_burn: int = 250,
        n_draws: int = 1000,
        n_chains: int = 2,
        random_state: Any = None,
        *,
        thin: int = 1,
        k: float = 2.0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.n_burn = n_burn
        self.n_draws = n_draws
        self.n_chains = n_chains
        self.random_state = random_state
        self.thin = thin
        self.k = k
        self.n_jobs = n_jobs

    def _fit(self, table: Binned, outcome: Array, noise_guess: float | None = None) -> Self:
        check_scalar(self.k, "k", (int, float), min_val=0, include_boundaries="neither")
        settings = Settings(self.n_trees, self.n_burn, self.n_draws, self.thin, self.k)
        model = Model(Inputs.of(table.codes, table.bins), outcome, settings, noise_guess)
        seeds = self._seed().spawn(self.n_chains)
        with self._team():
            chains = run_tasks(Model.sample, model, seeds, label="Sampling")
        self.bins_ = table.bins
        self.posterior_ = Posterior.join(chains)
        self.inclusion_proportions_ = pd.Series(
            self.posterior_.inclusion_proportions(), table.names
        )
        self.set_aside_ = [
            name
            for name, codes in zip(table.names, table.codes, strict=True)
            if codes.min() == codes.max()
        ]
        probes = np.unique(np.linspace(0, len(outcome) - 1, _PROBE_ROWS).astype(int))
        traces = self.posterior_.draws(table.codes[:, probes]).T.reshape(
            len(probes), self.n_chains, -1
        )
        self.r_hat_, self.effective_size_ = np.median(diagnose(traces), axis=1).tolist()
        return self

    def _reduce(self, X: Any, summary: Callable[[Floats], Any]) -> Floats:
        """Summarise the draws a block of rows at a time, so that memory is not rows × draws."""
        check_is_fitted(self)
        codes = encode(self._frame(X, reset=False), self.bins_)
        return np.concatenate([summary(block) for block in self.posterior_.blocks(codes)])


class BARTClassifier(ClassifierMixin, _BART):  # type: ignore[misc]
    """Probit BART for two classes.

    Each of `n_chains` chains discards `n_burn` sweeps, then keeps `n_draws`, `thin` sweeps apart.
    A larger `k` shrinks the fit harder. `n_jobs` threads run the chains, one a core if None.

    Fitted, it has `inclusion_proportions_` by column name, `set_aside_` (constant columns), and
    `r_hat_` and `effective_size_`, the medians over 32 training rows of those of the fit.
    """

    def fit(self, X: Any, y: Any) -> Self:
        table, y = self._training(X, y)
        check_classification_targets(y)
        if (kind := type_of_target(y, input_name="y")) != "binary":
            raise InputError(f"Only binary classification is supported, and y is {kind}.")
        self.classes_, index = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class, so there is nothing to tell apart.")
        return self._fit(table, index == 1)

    def predict_proba(self, X: Any) -> Floats:
        """(rows, 2) posterior mean probabilities, in the order of `classes_`."""
        second = self._reduce(X, lambda draws: ndtr(draws).mean(0))
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> Array:
        likelier = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[likelier])

    def predict_interval(self, X: Any, level: float = 0.95) -> Floats:
        """(rows, 2) credible limits of the probability of `classes_[1]`."""
        return self._reduce(X, lambda draws: ndtr(_limits(draws, level)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class BARTRegressor(RegressorMixin, _BART):  # type: ignore[misc]
    """Gaussian BART. Parameters and fitted attributes are those of `BARTClassifier`."""

    def fit(self, X: Any, y: Any) -> Self:
        table, y = self._training(X, y)
        outcome = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        return self._fit(table, outcome, _linear_noise(table, outcome))

    def predict(self, X: Any) -> Floats:
        return self._reduce(X, lambda draws: draws.mean(0))

    def predict_interval(self, X: Any, level: float = 0.95, *, noise: bool = True) -> Floats:
        """(rows, 2) limits of a new observation or, without `noise`, of its mean."""
        check_is_fitted(self)
        sd = self.posterior_.noise_sd * noise
        errors = (sd * np.random.default_rng(0).standard_normal(len(sd)))[:, None]
        return self._reduce(X, lambda draws: _limits(draws + errors, level))


def _limits(draws: Floats, level: float) -> Floats:
    if not 0 < level < 1:
        raise InputError(f"The level must lie between 0 and 1, not {level}.")
    return np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0).T


def _linear_noise(table: Binned, outcome: Floats) -> float | None:
    """The residual sd of least squares, on which the noise prior is centred if rows allow."""
    rows = slice(None, None, -(-len(outcome) // 5000))
    numbers = [
        np.where(codes == MISSING, np.median(bins.values), bins.values.take(codes, mode="clip"))
        for bins, codes in zip(table.bins, table.codes[:, rows], strict=True)
        if bins.edges is not None and len(bins) > 1
    ]
    target = outcome[rows] - outcome[rows].mean()
    spare = len(target) - len(numbers) - 1
    if not numbers or spare < 2:
        return None
    design = np.column_stack([(values - values.mean()) / (values.std() or 1) for values in numbers])
    residuals = target - design @ np.linalg.lstsq(design, target)[0]
    return float(np.sqrt(residuals @ residuals / spare))
