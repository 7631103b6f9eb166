"""The paper's networks and the GRU, trained across curves.

A recurrent one reads the last rows up to the origin, so it has a memory. The distance to the
target and what is known of the covariates' future go in beside each row.
"""

import numpy as np

from kingpost import nets
from kingpost.recovery.forecast.models.base import TINY, Predict
from kingpost.recovery.forecast.panel import Pairs, Panel
from kingpost.recovery.forecast.state import Floats

_MEMORY = 8
_NEURONS = 7
_MOST_PAIRS = 1000
_TRAINING = nets.Training(max_epochs=120, patience=20, min_delta=1e-3)


def fit(panel: Panel, pairs: Pairs, seed: int, *, cell: nets.Cell) -> Predict:
    pairs = pairs.where(np.random.default_rng(seed).permutation(len(pairs.origin)) < _MOST_PAIRS)
    rows = 1 if cell == "ann" else _MEMORY
    sequences, change = _sequences(panel, pairs, rows), panel.change(pairs)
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
        panel.weight[pairs.origin, None],
        neurons=_NEURONS,
        seed=seed,
        training=_TRAINING,
    )

    def predict(panel: Panel, pairs: Pairs) -> Floats:
        outputs = networks.predict(np.arcsinh((_sequences(panel, pairs, rows) - centre) / spread))
        return np.asarray(np.sinh(outputs[:, :, -1].mean(axis=0).clip(least, most)) * usual)

    return predict


def _sequences(panel: Panel, pairs: Pairs, rows: int) -> Floats:
    """(pairs, rows, inputs) A curve's first row stands in for any before it."""
    first = np.searchsorted(panel.curve, panel.curve[pairs.origin])
    past = np.maximum(pairs.origin[:, None] + np.arange(1 - rows, 1), first[:, None])
    state, known = panel.state, panel.inputs(pairs)
    each_row = np.c_[state.shortfall, state.depth, state.fast, panel.covariates]
    ahead = np.c_[known.steps, known.change, known.mean_change]
    ago = panel.time[pairs.origin, None] - panel.time[past]
    return np.dstack([each_row[past], ago, np.repeat(ahead[:, None], rows, axis=1)])
