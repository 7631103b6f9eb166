"""Which inputs shorten life: forward selection by score tests, with Bonferroni's adjustment."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc, fdtrc, ndtri_exp

from kingpost.failures.hazard.components import MOST_LABELS
from kingpost.failures.lives.cox import Cox, independent
from kingpost.failures.lives.laws import WeibullHazards
from kingpost.files.cells import tidy
from kingpost.records.columns.rows import BLANK
from kingpost.records.views.life_spans import Spans
from kingpost.records.views.lives import Lives
from kingpost.runtime.arrays import Floats

FEWEST_FAILURES = 5
"""For any test, and for each column of a regression."""
_DENSE = 10  # expected failures. With fewer, χ² is no guide, and a level gets an exact test.
_STILL_ADDS = 0.5  # of its χ² alone. One that keeps so much is not explained by the others.
_REVERSED = (
    "on its own, risk is highest where it is {}. The other inputs change that, and mislead if one"
    " of them was written down after the failures"
)


class Score(NamedTuple):
    """The test of one input, beside those in a model."""

    p_value: float
    """Adjusted for the ways in which the input was read."""
    statistic: float
    """On the scale of χ² with one degree of freedom."""
    risk_when: str


class _Model(NamedTuple):
    lives: Lives
    terms: Floats
    """(terms, lives) A constant, and the columns in the model."""
    expected: Floats
    frailty: float
    """The variance of a random factor on each unit's hazard."""

    @classmethod
    def of(cls, lives: Lives, model: Cox | WeibullHazards, columns: list[Floats]) -> "_Model":
        x, frailty = independent(columns, len(lives.spans))[0], 0.0
        expected = model.fit(x).expected.clip(1e-12)
        if lives.unit is not None and np.bincount(lives.unit).max() > 1:
            seen, due = (np.bincount(lives.unit, own) for own in (lives.spans.failed, expected))
            frailty = max(np.sum((seen - due) ** 2 - seen) / np.sum(due**2), 0)
        return cls(lives, np.vstack([np.ones(len(x)), x.T]), expected, frailty)

    def score(self, column: pd.Series) -> Score:
        """A number is tested by its ranks. A category is by its levels, as are a few numbers."""
        scores, ordered = [], column.dtype != "category"
        if ordered:
            ranks = column.rank().fillna((column.count() + 1) / 2).to_numpy().astype(float)
            log_p, slope = self._together(ranks[None])
            scores.append((log_p, "higher" if slope[0] > 0 else "lower"))
        if not ordered or (column.nunique() <= MOST_LABELS and not (column % 1).any()):
            scores += self._by_level(column)
        best = min(scores, key=lambda own: own[0])
        return Score(
            min(math.exp(best[0]) * len(scores), 1.0),
            float(ndtri_exp(best[0] - math.log(2)) ** 2),
            best[1],
        )

    def _by_level(self, column: pd.Series) -> list[tuple[float, str]]:
        """The log p-values of the common levels together and of the rare ones, with the worst."""
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        seen, due = (np.bincount(codes, own) for own in (self.lives.spans.failed, self.expected))
        worst = f"is {tidy(levels[int(np.argmax((seen - due) / np.sqrt(due)))]) or BLANK}"
        found, sparse, total = [], due < _DENSE, int(seen.sum())
        if np.sum(~sparse) > 1:
            found.append(self._together(np.equal.outer(np.flatnonzero(~sparse), codes) * 1.0)[0])
        if sparse.any():
            counts, shares = seen[sparse].astype(int), due[sparse] / due.sum()
            tails = np.minimum(bdtrc(counts - 1, total, shares), bdtr(counts, total, shares))
            found.append(
                math.log(2 * max(tails.min(), 1e-300) * (1 if len(levels) == 2 else sparse.sum()))
            )
        return [(min(log_p, 0.0), worst) for log_p in found]

    def _together(self, columns: Floats) -> tuple[float, Floats]:
        """The log of the p-value of (columns, lives) as one, and their scores."""
        root, unit = np.sqrt(self.expected), self.lives.unit
        x = (
            columns - np.linalg.lstsq((self.terms * root).T, (columns * root).T)[0].T @ self.terms
        ) * root
        scores, variance = x @ (self.lives.spans.failed / root - root), x @ x.T
        cases = int(self.lives.spans.count.sum())
        if self.frailty and unit is not None:
            by_unit = np.array([np.bincount(unit, own * root) for own in x])
            variance, cases = variance + self.frailty * by_unit @ by_unit.T, by_unit.shape[1]
        sizes, axes = np.linalg.eigh(variance)
        kept = sizes > 1e-9 * np.max(columns**2 @ self.expected)
        if not (rank := int(kept.sum())):
            return 0.0, scores
        statistic = np.sum((scores @ axes[:, kept]) ** 2 / sizes[kept])
        p_value = fdtrc(rank, max(cases - rank, 1), statistic / rank)
        # Past the smallest number that there is, the order of the statistics must still show.
        return math.log(p_value) if p_value > 1e-300 else -691 - statistic, scores


def hazards_of(spans: Spans) -> Cox | WeibullHazards:
    """The model of proportional hazards for some lives: Cox's, if their ages are exact."""
    return WeibullHazards(spans) if spans.inspected.any() else Cox(spans)


def select_inputs(lives: Lives, columns: dict[str, Floats], alpha: float) -> pd.DataFrame:
    """Whether each input is `critical`, and `related` to life on its own. The critical come first.

    `columns` are each one's in a regression.
    """
    hazards = hazards_of(lives.spans)
    named, alone, rest, level = (
        dict[str, Score](),
        dict[str, Score](),
        list(columns),
        alpha / max(len(columns), 1),
    )
    while rest:
        model = _Model.of(lives, hazards, [columns[name] for name in named])
        scores = {name: model.score(lives.inputs[name]) for name in rest}
        alone = alone or scores
        counting = {
            name: own
            for name, own in scores.items()
            if own.p_value <= level
            or (
                alone[name].p_value <= level
                and own.statistic >= _STILL_ADDS * alone[name].statistic
            )
        }
        if not counting:
            break
        # Of two that split the lives alike, neither explains the other.
        most = max(own.statistic for own in counting.values())
        named |= {name: own for name, own in counting.items() if np.isclose(own.statistic, most)}
        rest = [name for name in rest if name not in named]
    records: list[tuple[object, ...]] = [
        (name, True, True, min(own.p_value, alone[name].p_value), own.risk_when)
        for name, own in named.items()
    ]
    for name in sorted(rest, key=lambda name: alone[name].p_value):
        p_value = alone[name].p_value
        records.append((name, False, p_value <= level, p_value, None))
    table = pd.DataFrame(records, columns=["name", "critical", "related", "p_value", "risk_when"])
    reversed_ = {
        name: _REVERSED.format(alone[name].risk_when.removeprefix("is "))
        for name, own in named.items()
        if alone[name].p_value <= level and own.risk_when != alone[name].risk_when
    }
    table["doubt"] = table.name.map(reversed_).astype(object)
    table = table.astype({"critical": bool, "related": bool, "p_value": float, "risk_when": object})
    return table.assign(p_value=(table.p_value * len(columns)).clip(upper=1))
