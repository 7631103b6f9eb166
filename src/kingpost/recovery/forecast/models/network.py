"""The paper's networks and the GRU, trained across curves.

A recurrent one reads the last rows up to the origin, so it has a memory. The distance to the
target and what is known of the covariates' future go in beside each row.
"""

import numpy as np

from kingpost import nets
from kingpost.recovery.forecast.models.base import TINY, Predict
from kingpost.recovery.forecast.models.panel import Cases, Panel
from kingpost.runtime.arrays import Floats

_MEMORY = 8
_NEURONS = 7
_MOST_CASES = 1000
_TRAINING = nets.Training(max_epochs=120, patience=20, min_delta=1e-3)


def fit(panel: Panel, cases: Cases, seed: int, *, cell: nets.Cell) -> Predict:
    cases = cases.take(np.random.default_rng(seed).permutation(len(cases.lead))[:_MOST_CASES])
    rows = 1 if cell == "ann" else _MEMORY
    sequences, change = _sequences(panel, cases, rows), cases.change
    centre, spread = sequences.mean(axis=(0, 1)), sequences.std(axis=(0, 1))
    spread[spread < TINY] = np.inf
    usual = np.abs(change).mean() + TINY
    targets = np.full(sequences.shape[:2], np.nan)
    targets[:, -1] = np.arcsinh(change / usual)
    least, most = targets[:, -1].min(), targets[:, -1].max()
    networks = nets.train(
        cell,
        np.arcsinh((sequences - centre) / spread),
        targets,
        cases.weight[:, None],
        neurons=_NEURONS,
        seed=seed,
        training=_TRAINING,
    )

    def predict(panel: Panel, cases: Cases) -> Floats:
        outputs = networks.predict(np.arcsinh((_sequences(panel, cases, rows) - centre) / spread))
        return np.asarray(np.sinh(outputs[:, :, -1].mean(axis=0).clip(least, most)) * usual)

    return predict


def _sequences(panel: Panel, cases: Cases, rows: int) -> Floats:
    """(cases, rows, inputs) A curve's first row stands in for any before it."""
    first = np.searchsorted(panel.curve, panel.curve[cases.origin])
    past = np.maximum(cases.origin[:, None] + np.arange(1 - rows, 1), first[:, None])
    below = (cases.shortfall + panel.value[cases.origin])[:, None] - panel.value[past]
    ahead = np.c_[cases.lead, cases.standing.depth / cases.unit, *panel.movements(cases)]
    ago = panel.time[cases.origin, None] - panel.time[past]
    return np.dstack(
        [
            below,
            panel.momentum[past, 0],
            panel.covariates[past],
            ago,
            np.repeat(ahead[:, None], rows, axis=1),
        ]
    )
