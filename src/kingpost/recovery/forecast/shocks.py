"""Forecasts with a fresh shock ahead.

The weights and bands are learnt from trials in a phase like the present one, which seldom had a
shock ahead. Rows that follow one are judged by the trials that did, whatever their phase.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.recovery.forecast.panel import Pairs, Panel
from kingpost.recovery.forecast.state import Floats
from kingpost.recovery.forecast.trials import Trials
from kingpost.recovery.forecast.weights import weigh

_USUAL = 0.98  # The quantile of the like trials up to which a movement or a fall is ordinary.
_MARGIN = 0.5  # In standardised covariates. A movement counts in full at one more than this.
# Past shocks may never have struck what was already damaged, so their errors understate it.
_UNTRIED = 2.0
_SHARE_MISSED = 0.3  # Of a new fall, and of what past shocks did.


class Shocks(NamedTuple):
    movements: Floats
    """(covariates,) Beyond these, a shock begins."""
    fall: float
    weights: Floats
    """The models', after a shock."""
    error: float
    """The mean error to expect of that blend."""

    def blend(self, panel: Panel, pairs: Pairs, predicted: Floats, weights: Floats) -> Floats:
        """The change by the ordinary `weights`, which give way as the covariates move."""
        strength = _strength(panel.departures(pairs), self.movements)
        return np.asarray(predicted @ weights + strength * (predicted @ (self.weights - weights)))

    def errors(self, panel: Panel, pairs: Pairs, change: Floats) -> Floats:
        """The mean error that the ordinary bands do not allow for."""
        strength = _strength(panel.departures(pairs), self.movements)
        fall = (_falls(pairs, change) - self.fall).clip(0)
        return np.asarray(np.hypot(_UNTRIED * strength * self.error, _SHARE_MISSED * fall))


def learn_shocks(panel: Panel, trials: Trials, weights: Floats) -> Shocks:
    pairs, actual = trials.pairs, panel.change(trials.pairs)
    departures = panel.departures(pairs)
    usual = np.quantile(
        np.c_[_falls(pairs, trials.predicted @ weights), departures],
        _USUAL,
        axis=0,
        weights=trials.relevance,
        method="inverted_cdf",
    )
    fall, movements = float(usual[0]), usual[1:] + _MARGIN
    relevance = _strength(departures, movements) * panel.weight[pairs.origin]
    if relevance.any():
        trials = trials._replace(relevance=relevance / relevance.sum())
        weights = weigh(trials, actual, weights) if len(weights) > 1 else weights
    error, size = np.abs([actual - trials.predicted @ weights, actual]) @ trials.relevance
    error = float(np.hypot(error, _SHARE_MISSED * size))
    return Shocks(movements, fall, weights, error)


def _strength(departures: Floats, movements: Floats) -> Floats:
    return np.asarray((departures - movements).max(axis=1, initial=0).clip(max=1))


def _falls(pairs: Pairs, change: Floats) -> Floats:
    """The deepest fall predicted on the way to each target."""
    peak = pd.Series(change.clip(0)).groupby(pairs.origin).cummax()
    return np.asarray((peak - change).groupby(pairs.origin).cummax())
