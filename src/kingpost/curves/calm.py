"""Which rows of a curve are calm, and how noisy calm is.

A curve is a level that may drift, plus noise, less one-sided shocks. A small convolutional network
tells those apart, having learnt from invented records whose parts are known (`python -m training`).
Any change to this file needs the weights trained again.
"""

from math import nan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kingpost.runtime.arrays import Floats, Integers, Singles
from kingpost.runtime.weights import dense, load_weights

WEIGHTS = Path(__file__).with_name("calm.npz")
CELLS = 96
"""A longer curve is read in so many runs of rows."""
LONGEST = 5000
"""Rows. The network was trained on no longer record, and is told of none."""
FINEST = 1e-3
"""Of the curve's range. Less noise than this is none."""
WINDOWS = 6
"""The choices of how long normal stays put, from one row to the whole record."""

_ENDS = 5  # Rows. A cell's sorting would hide a lead-in that is shorter than the cell.


class Context(NamedTuple):
    """What is known of a curve besides its values, which are better when higher."""

    hours: float = nan
    """In one step. NaN if unknown."""
    harm: bool = False
    """Whether the values are an amount of harm, negated."""
    ceiling: float | None = None
    """The best that is possible."""


class Calm(NamedTuple):
    """What the network makes of a curve."""

    cells: Floats
    """(cells, rows in a cell) The values, best first."""
    rows: Integers
    """(cells,) How many are calm. Shocks only pull down, so those are the best."""
    reach: Floats
    """(cells,) How far below normal noise alone may take the curve."""
    spread: Floats
    """(cells,) The standard deviation of that noise."""
    window: int
    """Of the running median that best follows normal, as a place among `WINDOWS`."""
    from_zero: bool
    """Whether it counts things out, and shows no calm to prove that its normal is above zero."""

    @property
    def median(self) -> float:
        """Of all the calm rows."""
        return float(np.median(self.cells[np.arange(self.cells.shape[1]) < self.rows[:, None]]))


def find_calm(values: Floats, context: Context) -> Calm:
    cells = as_cells(values)
    features = read_cells(values, cells, context)
    local, whole = network(load_weights(WEIGHTS), features, np.ones((len(cells), 1), np.float32))
    share, noise = (1 + np.tanh(local[:, 0] / 2)) / 2, np.exp(local[:, 1:].T.astype(float))
    reach, spread = np.ptp(values) * np.where(noise[0] > 2 * FINEST, noise, 0)
    rows = np.rint(share * cells.shape[1]).astype(int)
    return Calm(cells, rows, reach, spread, int(whole[1:].argmax()), whole[0] > 0)


def as_cells(values: Floats) -> Floats:
    """(cells, rows in a cell) Each sorted, best first. Neighbours may share a row."""
    count = min(len(values), CELLS)
    firsts = np.arange(count) * len(values) // count
    return -np.sort(-values[firsts[:, None] + np.arange(-(-len(values) // count))])


def read_cells(values: Floats, cells: Floats, context: Context) -> Singles:
    """(cells, features) None depends on the curve's units."""
    size = float(np.abs(values).max()) or 1.0
    span = float(np.ptp(values)) or size
    quartiles = np.linspace(0, cells.shape[1] - 1, 5).round().astype(int)
    best, upper, middle, lower, worst = cells[:, quartiles].T
    bends = as_cells(np.abs(np.diff(values, 2, prepend=values[0], append=values[-1])))
    ordered = np.sort(middle)
    differences = np.broadcast_arrays(
        *(one - middle for one in (best, upper, lower, worst)),
        *(one - middle for one in (values.max(), values.min(), middle[0], middle[-1])),
        *(np.median(rows) - middle for rows in (values[:_ENDS], values[-_ENDS:])),
        ordered[len(cells) // 2] - middle,
        np.maximum.accumulate(middle) - middle,
        np.maximum.accumulate(middle[::-1])[::-1] - middle,
        np.diff(middle, prepend=middle[0]),
        bends[:, quartiles[2]],
        np.median(bends),
        0 if context.ceiling is None else context.ceiling - middle,
    )
    shares = np.array([*differences, np.abs(middle) * span / size]) / span
    dated = not np.isnan(context.hours)
    others = np.broadcast_arrays(
        (ordered.searchsorted(middle) + ordered.searchsorted(middle, "right")) / len(cells),
        np.linspace(0, 1, len(cells)),
        np.log(span / size).clip(np.log(FINEST)),
        np.log(min(len(values), LONGEST)),
        np.log(context.hours * len(values)) if dated else 0,
        dated,
        context.harm,
        context.ceiling is not None,
        values.min() < 0 < values.max(),
    )
    # Each difference is given at the scale of the whole curve, and at that of its finest noise.
    return np.array([*np.tanh(shares), *np.arcsinh(shares / FINEST), *others], np.float32).T


def network(layers: list[Singles], features: Singles, used: Singles) -> tuple[Singles, Singles]:
    """Outputs for each cell, and for the whole. `used` is 0 at cells that only pad a batch.

    Each block sees a cell, two others twice as far off as the last block did, and the mean of all.
    """
    xp = features.__array_namespace__()  # JAX's, in training.
    first, *blocks, local, whole = layers
    state, count = dense(features, first) * used, used.sum(axis=-2, keepdims=True)
    for depth, (near, far) in enumerate(zip(blocks[::2], blocks[1::2], strict=True)):
        lag, active = min(2**depth, state.shape[-2]), state.clip(0)
        blank = active[..., :lag, :] * 0
        before = xp.concat([blank, active[..., :-lag, :]], axis=-2)
        after = xp.concat([active[..., lag:, :], blank], axis=-2)
        seen = dense(xp.concat([before, active, after], axis=-1), near)
        state = (state + seen + dense(active.sum(axis=-2, keepdims=True) / count, far)) * used
    active = state.clip(0)
    pooled = dense(active.sum(axis=-2, keepdims=True) / count, whole)
    return dense(active, local), pooled[..., 0, :]
