"""The prior: perceptrons that give quantiles of a curve's change over a given lead."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from kingpost.recovery.forecast.prior.features import Standing
from kingpost.recovery.forecast.prior.storms import Outage
from kingpost.runtime.arrays import Floats, Singles
from kingpost.runtime.weights import dense, load_weights

LEVELS = np.array([0.005, 0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975, 0.995])
SCORES = ndtri(LEVELS)
MEDIAN = len(LEVELS) // 2
BANDS = {"lower_80": 0.1, "upper_80": 0.9, "lower_95": 0.025, "upper_95": 0.975}
RECOVERIES, STORMS = (Path(__file__).with_name(f"{name}.npz") for name in ("recoveries", "storms"))

_ROWS_AT_ONCE = 2000  # Each takes 5 kB of activations.


def perceptron(layers: list[Singles], inputs: Singles) -> Singles:
    """(members, rows, levels) for layers of (members, inputs + 1, outputs)."""
    for layer in layers[:-1]:
        inputs = dense(inputs, layer).clip(0)
    return dense(inputs, layers[-1])


def _predict(layers: list[Singles], state: Standing | Outage, lead: Floats) -> Floats:
    """(levels, origins) The mean over the members, decoded."""
    parts = np.array_split(np.arange(len(lead)), len(lead) // _ROWS_AT_ONCE + 1)
    inputs = (state.take(rows).inputs(lead[rows]) for rows in parts)
    outputs = np.vstack([perceptron(layers, part).mean(axis=0) for part in inputs])
    return state.decode(np.sort(outputs).T.astype(float))


@dataclass(frozen=True, eq=False)
class Prior:
    recoveries: list[Singles]
    storms: list[Singles]

    def quantiles(self, standing: Standing, lead: Floats) -> Floats:
        """(levels, origins) The change in value after `lead` steps."""
        changes, in_storm = np.empty((len(LEVELS), len(lead))), np.isfinite(standing.outage.peak)
        if len(rows := np.flatnonzero(~in_storm)):
            changes[:, rows] = _predict(self.recoveries, standing.take(rows), lead[rows])
        if len(rows := np.flatnonzero(in_storm)):
            outage, reach = standing.outage.take(rows), standing.reach[rows]
            later = _predict(self.storms, outage, lead[rows] * standing.hours[rows])
            changes[:, rows] = (outage.shortfall - later[::-1]).clip(-reach, reach)
        return changes


def shipped() -> Prior:
    return Prior(load_weights(RECOVERIES), load_weights(STORMS))
