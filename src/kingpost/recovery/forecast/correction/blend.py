"""The prior and the candidates together, learnt from one history."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from kingpost.recovery.forecast.correction.cases import Query, future_cases, past_cases
from kingpost.recovery.forecast.correction.intervals import Corrected, Intervals, learn_intervals
from kingpost.recovery.forecast.correction.out_of_fold import (
    correlation_across,
    predict_out_of_fold,
)
from kingpost.recovery.forecast.correction.stacking import stack
from kingpost.recovery.forecast.history import Observations, Track
from kingpost.recovery.forecast.models import MODELS
from kingpost.recovery.forecast.models.base import Predict
from kingpost.recovery.forecast.models.panel import Cases, Panel
from kingpost.recovery.forecast.models.repair import Repair
from kingpost.recovery.forecast.prior.network import Prior
from kingpost.runtime.arrays import Floats

_REACH = 3  # With known covariates, a change may reach this multiple of the widest range.


@dataclass(frozen=True, eq=False)
class Blend:
    history: Observations
    prior: Prior
    known_ahead: bool
    models: dict[str, Predict]
    weights: Floats
    error_ratios: Floats
    """Each model's out-of-fold error, as a ratio to that of repeating the last value."""
    intervals: Intervals
    together: float
    """The correlation between curves' errors on the same date."""
    tested: float
    """The longest lead that the models were tried at."""
    trusted: float
    """The longest lead at which the models are used, unless planned covariates go further."""
    swing: float
    """The widest range of any curve, as a share of its unit."""

    def quantiles(self, queries: Sequence[Query]) -> Floats:
        """(levels, all the queries' leads) The change from the last value."""
        panel, cases = self._cases(queries)
        lead = np.concatenate([query.leads for query in queries])
        shift = cases.encode(self._change(panel, cases)) - cases.encode(cases.expected)
        shift *= cases.lead / lead  # Beyond what was learnt, the correction fades.
        prior = self.prior.quantiles(cases.standing, lead) / cases.unit
        forecast = Corrected.of(cases, prior, shift)
        reach = cases.standing.reach
        if self.known_ahead:
            reach = np.maximum(reach, _REACH * self.swing * cases.unit)
        found = (forecast.median + self.intervals.offsets(forecast)) * cases.unit
        return np.where(np.abs(found) < 1e-12 * reach, 0, found.clip(-reach, reach))

    def effects(self, queries: Sequence[Query]) -> list[Floats]:
        """How far each covariate moves the median at each lead. See `Panel.without`."""
        panel, cases = self._cases(queries)
        whole = self._change(panel, cases)
        return [
            cases.unit * (whole - self._change(panel.without(column), cases))
            for column in range(panel.covariates.shape[1])
        ]

    def _cases(self, queries: Sequence[Query]) -> tuple[Panel, Cases]:
        """The queries as cases, with leads capped at the end of the plan, or else at `trusted`."""
        within = [
            query._replace(
                leads=query.leads.clip(max=query.planned_leads.max(initial=self.trusted))
            )
            for query in queries
        ]
        return future_cases(self.history, within, self.prior, self.known_ahead)

    def _change(self, panel: Panel, cases: Cases) -> Floats:
        change = np.zeros(len(cases.lead))
        for model, weight in zip(self.models.values(), self.weights, strict=True):
            if not isinstance(model, Repair):
                change += weight * model(panel, cases)
                continue
            mended, damaged = model.outcome(panel, cases)
            change += weight * (mended - damaged)
            # The other models cannot foresee fresh damage, so averaging with them would dilute it.
            # It is added to their share too, in proportion to the repair model's weight.
            change -= (1 - weight) * weight * damaged
        return change


def learn_blend(
    history: Observations,
    present: Sequence[Track],
    prior: Prior,
    *,
    known_ahead: bool,
    names: Sequence[str],
    seed: int,
) -> Blend:
    """Fit and stack the candidates `names`. `present` are the tracks to be forecast."""
    panel, cases = past_cases(history, present, prior, known_ahead, np.random.default_rng(seed))
    places = {event: place for place, event in enumerate(history.tracks)}
    curves = np.array([places[track.curve.event] for track in present])
    tried = predict_out_of_fold(panel, cases, curves, names, seed)
    weights = stack(tried, names, informed=known_ahead)
    intervals, scores = learn_intervals(tried, tried.predicted @ weights)
    across = correlation_across(panel, tried.cases, scores.clip(-2.5, 2.5))
    change = tried.cases.change[:, None]
    naive, *errors = tried.cases.relevance @ np.abs(np.c_[change, change - tried.predicted])
    firsts = np.flatnonzero(panel.elapsed == 0)
    swings = np.maximum.reduceat(panel.value, firsts) - np.minimum.reduceat(panel.value, firsts)
    return Blend(
        history=history,
        prior=prior,
        known_ahead=known_ahead,
        models={name: MODELS[name].fit(panel, cases, seed) for name in names},
        weights=weights,
        error_ratios=np.array(errors) / (naive or np.nan),
        intervals=intervals,
        together=tried.trust * across + (1 - tried.trust) * 0.5,
        tested=float(tried.cases.lead.max()),
        trusted=panel.span if "prior" in names else inf,
        swing=float(swings.max()),
    )
