"""Cox's (1972) proportional hazards model, with late entry, and Efron's (1977) rule for ties."""

from typing import NamedTuple

import numpy as np

from kingpost.records.views.life_spans import Spans
from kingpost.runtime.arrays import Flags, Floats

_STEPS, _HALVINGS, _SETTLED = 60, 30, 1e-9
_ALIASED = 1e-7  # of a column's variance is left, once the columns before it are taken out
_RIDGE = 1e-10  # keeps a step finite where a level has no failures, and changes no printed digit


class Fit(NamedTuple):
    """Log hazard ratios, and their standard errors."""

    coefficients: Floats
    errors: Floats
    expected: Floats
    """(lives,) The failures that the model expects of each: its cumulative hazard."""


class Cox:
    """The risk sets of some lives, for fitting one model after another."""

    def __init__(self, spans: Spans) -> None:
        self._order = np.argsort(-spans.age, kind="stable")
        spans = spans[self._order]
        self._failed = spans.failed & ((spans.age > spans.entry) | (spans.entry == 0))
        self._count = spans.count
        self._tie = np.cumsum(np.diff(spans.age, prepend=spans.age[0]) < 0)
        self._ends = np.flatnonzero(np.diff(self._tie, append=-1))
        ages, late = spans.age[self._ends], np.flatnonzero(spans.entry)
        self._late = late[np.argsort(-spans.entry[late], kind="stable")]
        self._absent = np.searchsorted(-spans.entry[self._late], -ages, "right")
        """For each distinct age, how many of the `_late` lives had not yet entered."""
        self._entered = np.where(spans.entry > 0, np.searchsorted(-ages, -spans.entry), len(ages))
        self._own = self._tie[self._failed]
        before = np.arange(len(self._own)) - np.searchsorted(self._own, self._own)
        self._gone = before / np.bincount(self._own)[self._own]
        """For each failure, the share of those tied with it that Efron takes to have gone."""

    def fit(self, inputs: Floats) -> Fit:
        """By Newton's method, for (lives, columns) of full rank."""
        scale = inputs.std(0)
        x, beta = ((inputs - inputs.mean(0)) / scale)[self._order], np.zeros(inputs.shape[1])
        likelihood, expected, information = self._at(x, beta)
        for _ in range(_STEPS):
            step, last = np.linalg.solve(information, (self._failed - expected) @ x), likelihood
            for _ in range(_HALVINGS):
                if (trial := self._at(x, beta + step))[0] >= last:
                    beta, (likelihood, expected, information) = beta + step, trial
                    break
                step /= 2
            if likelihood - last < _SETTLED:
                break
        errors = np.sqrt(np.abs(np.diag(np.linalg.inv(information))))
        return Fit(beta / scale, errors / scale, expected[np.argsort(self._order)])

    def _at(self, x: Floats, beta: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, each life's expected failures, and the information."""
        failed, tie, own = self._failed, self._tie, self._own
        score = x @ beta
        score -= score.max()
        risk = np.exp(score.clip(-300)) * self._count
        weighted = np.column_stack([risk, x * risk[:, None]])
        tied = np.add.reduceat(weighted * failed[:, None], np.r_[0, self._ends[:-1] + 1])
        sums = weighted.cumsum(0)[self._ends[own]] - self._gone[:, None] * tied[own]
        sums -= np.vstack([0 * sums[0], weighted[self._late].cumsum(0)])[self._absent[own]]
        total = np.maximum(sums[:, 0], risk[failed] / len(own))  # whatever rounding has left
        means = sums[:, 1:] / total[:, None]
        hazard, spared = (np.bincount(own, top / total, len(self._ends)) for top in (1, self._gone))
        hazard = np.append(hazard[::-1].cumsum()[::-1], 0)
        expected = risk * (hazard[tie] - hazard[self._entered] - failed * spared[tie])
        information = (x.T * expected) @ x - means.T @ means + _RIDGE * len(own) * np.eye(len(beta))
        likelihood = score[failed].sum() - np.log(total).sum()
        return float(likelihood), expected, information


def independent(columns: list[Floats], rows: int) -> tuple[Floats, Flags]:
    """The columns side by side, less those that earlier ones make up; and which are kept."""
    x = np.hstack([np.empty((rows, 0)), *columns])
    centred = (x - x.mean(0)) / x.std(0)
    products, kept = centred.T @ centred / rows, np.zeros(x.shape[1], bool)
    for j in range(len(kept)):
        if products[j, j] > _ALIASED:
            kept[j] = True
            products -= np.outer(products[j], products[j]) / products[j, j]
    return x[:, kept], kept
