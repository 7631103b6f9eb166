"""Train a set of networks from different random starts, and predict with them."""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kingpost.kernels.lanes import LANES, ROWS, aligned_zeros
from kingpost.nets import kernels
from kingpost.nets.kernels import Blocks, Rules
from kingpost.nets.layout import ANN, Cell, Layout, initial_weights, lay_out
from kingpost.runtime.arrays import Floats, Integers, Singles

# Changing places costs about two epochs; a network that stops idles for half a turn.
_EPOCHS_A_TURN = 40
# Weights × steps in one call of a kernel: a small part of a second, so that Ctrl-C is prompt.
_WORK_A_CALL = 30_000_000
_MOST_EPOCHS = 2**24  # float32 counts no further


@dataclass(frozen=True)
class Training:
    """Full-batch Adam on the squared error.

    A network stops once its mean absolute training error has gone `patience` epochs without
    falling by `min_delta`, and keeps its last weights.
    """

    learning_rate: float = 0.01
    max_epochs: int = 1000
    patience: int = 100
    min_delta: float = 1e-4
    dropout: float = 0.0
    """The chance that a neuron is hidden from the output at a step: Keras' `Dropout` layer."""

    def __post_init__(self) -> None:
        if not (
            0 < self.learning_rate < np.inf
            and 1 <= self.max_epochs <= _MOST_EPOCHS
            and self.patience >= 1
            and self.min_delta >= 0
            and 0 <= self.dropout < 1
        ):
            raise ValueError(f"A setting is out of range in {self}.")


@dataclass(frozen=True, eq=False)
class Networks:
    layout: Layout
    weights: Singles
    """(repeats, layout.size)"""
    epochs: Integers
    """(repeats,) How long each trained."""

    def predict(self, inputs: ArrayLike) -> Floats:
        """(sequences, steps, inputs) in; (repeats, sequences, steps) out."""
        x, net = _as_sequences(inputs), self.layout
        sequences, steps, width = x.shape
        if width != net.inputs:
            raise ValueError(f"These networks take {net.inputs} inputs, not {width}.")
        if steps > 1 and net.cell != ANN and net.size == net.recurrent:
            raise ValueError("These networks were trained on single steps and have no memory.")
        blocks = _in_blocks(x)
        seats, tape = aligned_zeros(net.size, LANES), _tape(net, steps)
        tiles = aligned_zeros(len(blocks) * steps, ROWS * LANES)
        stride = max(1, _WORK_A_CALL // (net.size * steps * ROWS))
        outputs = np.empty((len(self.weights), sequences, steps))
        for first in range(0, len(outputs), LANES):
            group = self.weights[first : first + LANES]
            seats[:, : len(group)] = group.T
            for b in range(0, len(blocks), stride):
                kernels.run_forward(net, blocks[b : b + stride], seats, tape, tiles[b * steps :])
            by_lane = tiles.reshape(-1, steps, ROWS, LANES).transpose(3, 0, 2, 1)
            in_order = by_lane.reshape(LANES, -1, steps)
            outputs[first : first + LANES] = in_order[: len(group), :sequences]
        return outputs


def train(
    cell: Cell,
    inputs: ArrayLike,
    targets: ArrayLike,
    weights: ArrayLike = 1.0,
    *,
    neurons: int,
    repeats: int = LANES,
    seed: int | np.random.SeedSequence = 0,
    training: Training = Training(),
) -> Networks:
    """Train `repeats` networks with one hidden layer and one output a step, on one thread.

    `inputs` is (sequences, steps, inputs) and finite; `targets` and `weights` are (sequences,
    steps). A target that is NaN or has no weight is left out, so pad short sequences at the end.
    Up to 16 repeats cost the same as one. Each depends only on `seed` and its own number.
    """
    if neurons < 1 or repeats < 1:
        raise ValueError("There must be at least one neuron and one repeat.")
    x = _as_sequences(inputs)
    data = as_blocks(x, targets, weights)
    net = lay_out(cell, x.shape[2], neurons, x.shape[1])
    state = initial_state(net, repeats, seed)
    run_to_end(net, data, training, state)
    epochs = state[:, 3 * net.size + kernels.EPOCHS].astype(np.intp)
    return Networks(net, state[:, : net.size].copy(), epochs)


def epoch_cost(cell: Cell, shape: tuple[int, int, int], *, neurons: int, repeats: int) -> int:
    """Weights × steps × networks, for inputs of this shape. Training time is in proportion."""
    sequences, steps, inputs = shape
    return lay_out(cell, inputs, neurons, steps).size * sequences * steps * max(repeats, LANES)


def initial_state(net: Layout, repeats: int, seed: int | np.random.SeedSequence) -> Singles:
    for_weights, for_dropout = np.random.default_rng(seed).integers(2**63, size=2)
    state = np.zeros((repeats, 3 * net.size + kernels.COUNTERS), np.float32)
    state[:, : net.size] = initial_weights(net, repeats, np.random.default_rng(for_weights))
    counters = state[:, 3 * net.size :]
    counters[:, kernels.RUNNING] = 1
    counters[:, kernels.BEST_ERROR] = np.inf
    counters[:, kernels.DROPOUT_KEY] = (for_dropout % 2**24 + np.arange(repeats)) % 2**24
    return state


def run_to_end(net: Layout, data: Blocks, training: Training, state: Singles) -> None:
    rules = Rules(*map(float, astuple(training)))
    epochs_a_call = max(1, _WORK_A_CALL // (net.size * ROWS * int(data.lengths.sum())))
    epochs = min(_EPOCHS_A_TURN, epochs_a_call, training.max_epochs)
    room = (
        aligned_zeros(state.shape[1] + net.size, LANES),
        _tape(net, data.inputs.shape[1] + 1),
        np.full(LANES, -1, np.intp),
    )
    while not kernels.take_turns(net, data, rules, state, epochs_a_call // epochs, epochs, *room):
        pass


def as_blocks(x: Singles, targets: ArrayLike, weights: ArrayLike) -> Blocks:
    y = np.asarray(targets, np.float32)
    if y.shape != x.shape[:2]:
        raise ValueError(f"The targets must have the shape {x.shape[:2]}, not {y.shape}.")
    share = np.where(np.isnan(y), 0.0, np.broadcast_to(np.asarray(weights, float), y.shape))
    y = np.where(share > 0, y, np.float32(0))
    if not (np.isfinite(y).all() and (share >= 0).all() and 0 < share.sum() < np.inf):
        raise ValueError("Targets must be finite, and weights not negative and not all zero.")
    shares = _in_blocks(share / share.sum())
    lengths = (shares.any(axis=2) * np.arange(1, y.shape[1] + 1)).max(axis=1)
    return Blocks(_in_blocks(x), _in_blocks(y), shares, lengths)


def _as_sequences(inputs: ArrayLike) -> Singles:
    x = np.asarray(inputs, np.float32)
    if x.ndim != 3 or 0 in x.shape[:2] or not np.isfinite(x).all():
        raise ValueError("The inputs must be finite, with the shape (sequences, steps, inputs).")
    return x


def _in_blocks(values: NDArray[np.floating]) -> Singles:
    """(sequences, ...) as (blocks, ..., ROWS), filled up with zeros."""
    blocks = -(-len(values) // ROWS)
    padded = np.zeros((blocks * ROWS, *values.shape[1:]), np.float32)
    padded[: len(values)] = values
    return np.ascontiguousarray(np.moveaxis(padded.reshape(blocks, ROWS, *values.shape[1:]), 1, -1))


def _tape(net: Layout, steps: int) -> Singles:
    return aligned_zeros(steps * net.step_size, ROWS * LANES)
