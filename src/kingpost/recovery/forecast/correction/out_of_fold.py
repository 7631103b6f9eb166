"""Out-of-fold predictions: each candidate, tried on cases whose outcomes it did not learn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.recovery.forecast.models import MODELS
from kingpost.recovery.forecast.models.panel import Cases, Panel
from kingpost.runtime.arrays import Flags, Floats, Integers
from kingpost.runtime.parallel import run_tasks

_FOLDS = 5
_CUTS = 0.35, 0.55, 0.7, 0.85

Fold = tuple[Flags, Flags]
"""The cases to learn from, and those to predict."""


class OutOfFold(NamedTuple):
    cases: Cases
    predicted: Floats
    """(cases, models)"""
    weight: Floats
    """Each case's weight in scoring. It favours cases like the present more than fitting does."""
    evidence: float
    """Roughly how many independent forecasts the cases are worth."""

    @property
    def trust(self) -> float:
        """The weight of this evidence against a default, from 0 to 1."""
        return self.evidence / (self.evidence + 2)


def episodes(starts: Floats, ends: Floats) -> Integers:
    """Number the curves so that those which overlap in time, even through others, go together."""
    order = np.argsort(starts, kind="stable")
    apart = starts[order][1:] > np.maximum.accumulate(ends[order])[:-1]
    return np.asarray(np.r_[0, np.cumsum(apart)][np.argsort(order)])


def predict_out_of_fold(
    panel: Panel, cases: Cases, present: Integers, names: Sequence[str], seed: int
) -> OutOfFold:
    """Whole events are held out if there are enough, and otherwise later rows.

    `present` are the curves to be forecast.
    """
    groups = _independent_groups(panel, present)
    if groups is None:
        folds = _folds_in_time(panel, cases)
    else:
        fold = groups[panel.curve[cases.origin]] % _FOLDS
        folds = [(fold != k, fold == k) for k in range(_FOLDS)]
    folds = [(learn, test) for learn, test in folds if test.any()]
    predicted = np.full((len(cases.origin), len(names)), np.nan)
    answers = run_tasks(_try, (panel, cases, tuple(names), seed), folds, label="Testing the models")
    for (_, test), answer in zip(folds, answers, strict=True):
        predicted[test] = answer
    tried = np.flatnonzero(np.isfinite(predicted[:, 0]))
    cases = cases.take(tried)
    weight = cases.weight * np.sqrt(cases.relevance)
    weight /= weight.sum()
    return OutOfFold(cases, predicted[tried], weight, panel.evidence(cases, weight))


def correlation_across(panel: Panel, cases: Cases, scores: Floats) -> float:
    """The correlation between curves' errors at the same origins; 0.5 if they share none."""
    keys = [panel.time[cases.origin].round(), np.log2(cases.lead).round()]
    by_curve = pd.Series(scores).groupby([*keys, panel.curve[cases.origin]]).first()
    groups = pd.DataFrame({"score": by_curve, "square": by_curve**2}).groupby(level=[0, 1])
    sums, others = groups.sum(), groups.size() - 1
    products, possible = (sums.score**2 - sums.square).sum(), (sums.square * others).sum()
    return float(np.clip(products / possible, 0, 1)) if possible else 0.5


def _try(shared: tuple[Panel, Cases, tuple[str, ...], int], fold: Fold) -> Floats:
    panel, cases, names, seed = shared
    learnt, tested = (cases.take(np.flatnonzero(chosen)) for chosen in fold)
    if not len(learnt.origin):
        return np.tile(tested.expected[:, None], len(names))
    return np.column_stack([MODELS[n].fit(panel, learnt, seed)(panel, tested) for n in names])


def _independent_groups(panel: Panel, present: Integers) -> Integers | None:
    """Each curve's group for cross-validation, or None if the folds must be split by time."""
    starts = panel.time[np.diff(panel.curve, prepend=-1) > 0]
    ends = panel.time[np.diff(panel.curve, append=panel.curve[-1] + 1) > 0]
    groups = episodes(starts, ends)
    if groups.max() >= 2:
        return groups
    # A curve held out alone is predicted from other curves at the same dates. That leaks, unless
    # the present curves too have neighbours at the dates to be forecast.
    further_on = ends >= np.quantile(ends[present], 0.25) + panel.span / 2
    return np.arange(len(starts)) if further_on.sum() >= 3 else None


def _folds_in_time(panel: Panel, cases: Cases) -> list[Fold]:
    origin = panel.time[cases.origin]
    cuts = np.quantile(origin, _CUTS, method="lower")
    return [
        (panel.time[cases.target] <= cut, (origin >= cut) & (origin < end))
        for cut, end in zip(cuts, [*cuts[1:], np.inf], strict=True)
    ]
