"""Try the candidates on rows that they have not seen, in a way that mimics the forecast."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from kingpost.parallel import run_tasks
from kingpost.recovery.forecast.models import MODELS
from kingpost.recovery.forecast.panel import Pairs, Panel, Rows
from kingpost.recovery.forecast.state import Floats

_FOLDS = 5
_CUTS = 0.35, 0.55, 0.7, 0.85
_MOST_ORIGINS = 3000
_LADDER = np.array([0, 0.06, 0.15, 0.3, 0.45, 0.6, 0.8, 1])  # Shares of the horizon.
_PHASES_COMPARED = 40

Fold = tuple[NDArray[np.bool_], NDArray[np.bool_]]


class Trials(NamedTuple):
    pairs: Pairs
    predicted: Floats
    """(pairs, models)"""
    relevance: Floats
    """(pairs,) Sums to 1. Higher where the origin was as far into its event as the present is."""
    evidence: float
    """Roughly how many independent forecasts the pairs are worth."""
    held_out: str
    """`events`, or `later rows` when there are too few other events."""


def episodes(starts: Floats, ends: Floats) -> Rows:
    """Number the curves so that those which overlap in time, even through others, go together."""
    order = np.argsort(starts, kind="stable")
    apart = starts[order][1:] > np.maximum.accumulate(ends[order])[:-1]
    return np.asarray(np.r_[0, np.cumsum(apart)][np.argsort(order)])


def run_trials(panel: Panel, training: Pairs, names: Sequence[str], seed: int) -> Trials:
    pairs, groups = _ladders(panel), independent_groups(panel)
    if groups is None:
        folds = _folds_in_time(panel, training, pairs)
    else:
        fold = groups[panel.curve] % _FOLDS
        folds = [(fold[training.origin] != k, fold[pairs.origin] == k) for k in range(_FOLDS)]
    folds = [(learn, test) for learn, test in folds if test.any()]
    predicted = np.full((len(pairs.origin), len(names)), np.nan)
    shared = panel, training, pairs, tuple(names), seed
    answers = run_tasks(_try, shared, folds, label="Testing the models")
    for (_, test), answer in zip(folds, answers, strict=True):
        predicted[test] = answer
    tried = np.isfinite(predicted[:, 0])
    pairs = pairs.where(tried)
    if groups is None:
        spans = len(np.unique(panel.time[pairs.origin].round())) / panel.horizon / 2
        alike = max(correlation_across(panel, pairs, np.sign(panel.change(pairs))), 0.1)
        curves = panel.curve[-1] + 1
        evidence = spans * curves / (1 + (curves - 1) * np.sqrt(alike))
    else:
        # Curves that share their dates are worth less than one event each.
        curves, apart = len(np.unique(groups)), _episodes(panel).max() + 1
        evidence = float(np.sqrt(curves * apart))
    held_out = "later rows" if groups is None else "events"
    return Trials(pairs, predicted[tried], _relevance(panel, pairs), evidence, held_out)


def correlation_across(panel: Panel, pairs: Pairs, scores: Floats) -> float:
    """Between different curves' scores on the same dates; a half if they share none."""
    dates = [panel.time[rows].round() for rows in pairs]
    groups = pd.DataFrame({"score": scores, "square": scores**2}).groupby(dates)
    sums, others = groups.sum(), groups.size() - 1
    products, possible = (sums.score**2 - sums.square).sum(), (sums.square * others).sum()
    return float(np.clip(products / possible, 0, 1)) if possible else 0.5


def _try(shared: tuple[Panel, Pairs, Pairs, tuple[str, ...], int], fold: Fold) -> Floats:
    panel, training, pairs, names, seed = shared
    training, pairs = training.where(fold[0]), pairs.where(fold[1])
    if not len(training.origin):
        return np.zeros((len(pairs.origin), len(names)))
    return np.column_stack([MODELS[n].fit(panel, training, seed)(panel, pairs) for n in names])


def _ladders(panel: Panel) -> Pairs:
    """From each of many origins, the same few distances, so that errors can be compared."""
    rows = panel.observed
    line, curve = panel.line[rows], panel.curve[rows]
    origins = np.flatnonzero(np.diff(curve, append=-1) == 0)
    if len(origins) > _MOST_ORIGINS:
        # Whole dates are kept or dropped, and the deepest part of a long record is not missed.
        _, date = np.unique(panel.time[rows[origins]], return_inverse=True)
        chance = _likeness(panel, rows[origins])
        chance = np.bincount(date, chance) / np.bincount(date) * _MOST_ORIGINS / chance.sum()
        origins = origins[(np.diff(np.cumsum(chance.clip(max=1)) // 1, prepend=-1) > 0)[date]]
    rungs = np.unique(np.round(_LADDER * panel.horizon).clip(1))
    targets = np.searchsorted(line, line[origins, None] + rungs - 0.5).clip(max=len(rows) - 1)
    targets = np.maximum(targets, origins[:, None] + 1)
    near = line[targets] - line[origins, None] <= panel.horizon + 0.5
    near[:, 0] = True
    near &= (np.diff(targets, prepend=-1) > 0) & (curve[targets] == curve[origins, None])
    return Pairs(rows[np.repeat(origins, near.sum(axis=1))], rows[targets[near]])


def _spans(panel: Panel) -> tuple[Floats, Floats]:
    curve, time = panel.curve[panel.observed], panel.time[panel.observed]
    return time[np.diff(curve, prepend=-1) > 0], time[np.diff(curve, append=curve[-1] + 1) > 0]


def _episodes(panel: Panel) -> Rows:
    return episodes(*_spans(panel))


def independent_groups(panel: Panel) -> Rows | None:
    """Curves to hold out together. None if all are at one stage, so that none shows the way."""
    starts, ends = _spans(panel)
    groups = episodes(starts, ends)
    if groups.max() >= 2:
        return groups
    present = np.quantile((ends - starts)[np.unique(panel.curve[panel.asked.origin])], 0.25)
    further_on = ends - starts >= present + panel.horizon / 2
    return np.arange(len(starts)) if further_on.sum() >= 3 else None


def _folds_in_time(panel: Panel, training: Pairs, pairs: Pairs) -> list[Fold]:
    origin = panel.time[pairs.origin]
    cuts = np.quantile(panel.time[training.origin], _CUTS, method="lower")
    return [
        (panel.time[training.target] <= cut, (origin >= cut) & (origin < end))
        for cut, end in zip(cuts, [*cuts[1:], np.inf], strict=True)
    ]


def _likeness(panel: Panel, origins: Rows) -> Floats:
    phase = np.log1p(np.c_[panel.state.age, panel.state.since_trough])
    present = np.unique(panel.asked.origin)
    # Curves that have settled are forecast too, but count for less than those still in trouble.
    stake = np.cumsum(panel.state.shortfall[present].clip(0) + panel.state.jitter[present] + 1e-12)
    places = (np.arange(_PHASES_COMPARED) + 0.5) / _PHASES_COMPARED * stake[-1]
    compared = phase[present[stake.searchsorted(places)]]
    spread = 1 + 2 * cdist(phase[origins], compared, "sqeuclidean")
    return np.asarray(np.mean(1 / spread**2, axis=1))


def _relevance(panel: Panel, pairs: Pairs) -> Floats:
    origins, which = np.unique(pairs.origin, return_inverse=True)
    relevance = _likeness(panel, origins)[which] * panel.weight[pairs.origin]
    return np.asarray(relevance / relevance.sum())
