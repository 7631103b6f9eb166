"""Fit the `SurvivalModel` by landmarking: every running row is a life that starts there.

One BART learns whether it fails within the span, and one how long it lasts. Survivors count by
inverse-probability weights (Robins and Rotnitzky 1992), and in the Kaplan–Meier curves that turn
the second score into a distribution (Beran 1981). Both scores are judged and calibrated on folds.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from kingpost.failures.outcome import common_modes
from kingpost.failures.risk.learners import (
    Ensemble,
    Landmarks,
    calibrated,
    clearly_lower,
    fit_ensemble,
    log_odds,
    platt,
)
from kingpost.failures.risk.model import Features, SurvivalModel
from kingpost.failures.risk.runs import Runs, Waits, kaplan_meier
from kingpost.failures.risk.trends import Spans
from kingpost.kernels.bins import Bins
from kingpost.runtime.arrays import Flags, Floats, Integers, at_most

FOLDS, _LEAST_UNITS, _BLOCKS = 5, 10, 20  # With fewer units, folds are stretches of time.
_CASES, _CONTROLS, _LANDMARKS, _JUDGED = 8000, 16_000, 20_000, 250_000  # rows, at most
_THINNED = 3  # Neighbouring rows say the same, and a model of them all would learn units by heart.
_HORIZON = 1 / 3  # Life is learnt up to the time that this share of rows outlast.
_SPANS = 16, 5, 2  # so many to the horizon
_TIMES, _KNOTS, _WIDTH = 200, 61, 0.03  # of the curves; the width is a share of the rows
_LEAST_FAILURES = 30  # behind a curve. With fewer it takes in more rows.
_LEAST_FOLLOWED = 0.05  # bounds a row's weight at twenty


class HeldOut(NamedTuple):
    """Unbroken stretches of rows, each with the probability from a model that had not seen it."""

    rows: Integers
    probability: Floats
    fold: Integers
    weights: Floats
    """Zero where the outcome is unknown, and more than one in rows like those."""


def fit_model(
    runs: Runs,
    waits: Waits,
    signals: tuple[Bins, ...],
    within: float,
    modes: pd.Categorical | None,
    seed: int,
) -> tuple[SurvivalModel, HeldOut]:
    rng, pool = np.random.default_rng(seed), np.flatnonzero(runs.running & (waits.length > 0))
    whole, row = waits.at(pool), float(np.median(np.diff(runs.time)[np.diff(runs.unit) == 0]))
    times = np.unique(
        np.r_[
            np.linspace(0, np.quantile(whole.length, 0.99), _TIMES)[1:],
            np.linspace(0, within, 11)[1:],
        ]
    )
    overall = kaplan_meier(whole.length, whole.failed, np.ones(len(pool)), times)
    horizon = max(
        within,
        min(
            times[np.argmin(overall > _HORIZON) - (overall > _HORIZON).all()],
            np.quantile(whole.length, 0.8),
        ),
    )
    followed = kaplan_meier(whole.length, ~whole.failed, np.ones(len(pool)), times)

    def weights(own: Waits, span: float) -> Floats:
        chance = np.interp(
            np.minimum(own.length, span), np.r_[0, times], np.r_[1, np.nan_to_num(followed)]
        )
        return np.asarray(own.known(span) / chance.clip(_LEAST_FOLLOWED))

    soon, known = whole.within(within), whole.known(within)
    cases, controls = (
        at_most(most, pool[own], rng) for most, own in ((_CASES, soon), (_CONTROLS, known & ~soon))
    )
    landmarks, judged = at_most(_LANDMARKS * _THINNED, pool, rng), _stretches(pool, rng)
    rows = np.unique(np.concatenate([cases, controls, landmarks, judged]))
    fast, middle, slow = (horizon / row / own for own in _SPANS)
    spans = Spans(min(fast, max(within / row / 3, 2)), middle, slow, max(within / row, 1))
    features = Features.learn(signals, spans, runs, np.union1d(cases, controls))
    table = Landmarks(
        features.encode(runs, rows), sum(features.bins, ()), *_folds(runs, rows, horizon, rng)
    )
    own, (cases, controls, landmarks, judged) = (
        waits.at(rows),
        (np.searchsorted(rows, one) for one in (cases, controls, landmarks, judged)),
    )

    stands_for = np.zeros(len(rows))
    stands_for[cases], stands_for[controls] = (
        soon.sum() / len(cases),
        np.sum(known & ~soon) / max(len(controls), 1),
    )
    happened, seen = own.within(within), weights(own, within)
    sampled, weighted = stands_for > 0, stands_for * seen
    chance, scores = _fit_soon(table, happened, weighted, len(np.unique(own.ending[cases])), seed)
    life, lives = _fit_life(
        table, np.minimum(own.length, horizon), weights(own, horizon), landmarks, seed
    )
    knots, survival = _curves(lives[landmarks], own.at(landmarks), times)

    def calibration(among: Flags) -> Floats:
        among = among & sampled if (among & sampled).any() else sampled
        return platt(scores[among], happened[among], weighted[among])

    fold, probability = table.fold[judged], np.empty(len(judged))
    for k in range(FOLDS):
        own_scores = scores[judged[fold == k]]
        probability[fold == k] = expit(calibrated(calibration(table.fold != k), own_scores))
    sound = np.median(table.codes[:, controls if len(controls) else cases], 1).astype(np.uint8)
    kinds = {} if modes is None else _fit_modes(table, modes[own.ending], own.ending, cases, seed)
    model = SurvivalModel(
        features, within, chance, calibration(sampled), life, knots, times, survival, kinds, sound
    )
    return model, HeldOut(rows[judged], probability, fold, seen[judged])


def _stretches(pool: Integers, rng: np.random.Generator) -> Integers:
    """All rows or, of very many, some long stretches."""
    stretch = np.arange(len(pool)) // (_JUDGED // 50)
    return pool[np.isin(stretch, at_most(50, np.arange(stretch[-1] + 1), rng))]


def _folds(
    runs: Runs, rows: Integers, horizon: float, rng: np.random.Generator
) -> tuple[Integers, Flags, Integers]:
    """The rows' folds, which of them are clear of each fold, and their blocks."""
    units, unit = np.unique(runs.unit[rows], return_inverse=True)
    if len(units) >= _LEAST_UNITS:
        fold = (rng.permutation(len(units)) % FOLDS)[unit]
        return fold, fold != np.arange(FOLDS)[:, None], unit
    time = runs.time[rows]
    block = np.searchsorted(np.quantile(time, np.arange(1, _BLOCKS) / _BLOCKS), time)
    fold, edges = block * FOLDS // _BLOCKS, np.quantile(time, np.arange(FOLDS + 1) / FOLDS)
    # Rows on either side of a fold's edge wait for one failure, so a margin is left out.
    margin = min(horizon, np.ptp(time) / FOLDS / 2)
    return fold, (time < edges[:-1, None] - margin) | (time > edges[1:, None] + margin), block


def _fit_soon(
    table: Landmarks, happened: Flags, weights: Floats, failures: int, seed: int
) -> tuple[Ensemble, Floats]:
    """Of no inputs, the age and all, the simplest that none beats; with held-out log odds."""
    rows, best = np.flatnonzero(weights), (Ensemble(0, ()), np.zeros(len(weights)))

    def loss(scores: Floats) -> Floats:
        logits = calibrated(platt(scores[rows], happened[rows], weights[rows]), scores[rows])
        return np.asarray(weights[rows] * (np.logaddexp(0, logits) - happened[rows] * logits))

    # Each failure has a span of rows before it, but is one case.
    share = failures / happened[rows].sum()
    for features in (1, len(table.codes)):
        model = fit_ensemble(table, features, rows, happened, seed, share)
        scores = log_odds(model.held_out(table.codes, table.fold))
        if clearly_lower(loss(scores), loss(best[1]), table.block[rows]):
            best = model, scores
    return best


def _fit_life(
    table: Landmarks, life: Floats, weights: Floats, landmarks: Integers, seed: int
) -> tuple[Ensemble, Floats]:
    """Likewise for the remaining life, with held-out predictions."""
    weights, rng = weights[landmarks], np.random.default_rng(seed)
    share = weights / weights.sum() * max(len(landmarks) / _THINNED, min(len(landmarks), 1000))
    learnt = landmarks[rng.random(len(landmarks)) < share]
    best = Ensemble(0, ()), np.full(len(life), np.average(life[landmarks], weights=weights))
    for features in (1, len(table.codes)) if np.ptp(life[learnt]) else ():
        model = fit_ensemble(table, features, learnt, life, seed)
        scores = model.held_out(table.codes, table.fold)
        one, other = (weights * (own - life)[landmarks] ** 2 for own in (scores, best[1]))
        if clearly_lower(one, other, table.block[landmarks]):
            best = model, scores
    return best


def _curves(scores: Floats, waits: Waits, times: Floats) -> tuple[Floats, Floats]:
    """Some scores, and the survival curve of the rows whose scores are near each."""
    ranks, knots = (
        pd.Series(scores).rank(pct=True).to_numpy(),
        np.linspace(0, 1, _KNOTS if np.ptp(scores) else 1),
    )
    failures = max(len(np.unique(waits.ending[waits.failed])), 1)
    width = _WIDTH * max(_LEAST_FAILURES / failures, 1) if len(knots) > 1 else np.inf
    centres, curves = [], []
    for knot in knots:
        # Near the ends the width narrows, or the shortest lives would be blurred with longer ones.
        near = np.exp(-0.5 * ((ranks - knot) / (width * min(1, 0.3 + 5 * knot))) ** 2)
        near *= near >= near.max() / 50
        centres.append(np.average(scores, weights=near))
        curves.append(kaplan_meier(waits.length, waits.failed, near, times))
    return np.maximum.accumulate(centres), np.array(curves)


def _fit_modes(
    table: Landmarks, modes: pd.Categorical, ending: Integers, cases: Integers, seed: int
) -> dict[str, Ensemble]:
    """For each common mode: whether a failure that is near is of that one."""
    cases = cases[pd.notna(modes[cases])]
    one_each = cases[np.unique(ending[cases], return_index=True)[1]]
    everyone = table._replace(apart=np.ones((1, len(ending)), bool))
    return {
        str(mode): fit_ensemble(everyone, len(table.codes), cases, np.asarray(modes == mode), seed)
        for mode in common_modes(modes[one_each])
    }
