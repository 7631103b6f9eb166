"""Full-batch Adam with early stopping, and prediction, for `LANES` networks at a time.

All that a network needs to go on training is one row of a *state* table: its weights, Adam's two
moments, then the counters named below. Networks take short turns in the lanes, so one that has
stopped soon gives up its place, and all near their end together.
"""

from typing import NamedTuple

import numpy as np

from kingpost.kernels.jit import part, routine
from kingpost.kernels.lanes import (
    LANES,
    Lanes,
    Pointer,
    add_products,
    if_less,
    lanes,
    lanes_in,
    rows_at,
    skip,
    sqrt,
    tiles_in,
    uniform,
)
from kingpost.nets.cells import backward, forward, step_at
from kingpost.nets.layout import Layout
from kingpost.runtime.arrays import Integers, Singles

COUNTERS = 7
RUNNING, EPOCHS, BEST_ERROR, WAITED, DROPOUT_KEY, _FIRST_MASS, _SECOND_MASS = range(COUNTERS)

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-7  # Keras' defaults

# Gradients start here and not at zero. The moments of a dead neuron would otherwise decay into
# subnormal numbers, which many processors handle a hundred times more slowly.
_NEXT_TO_NOTHING = 1e-15


class Blocks(NamedTuple):
    """Sequences in blocks of `ROWS`. Each array's last axis runs over a block's sequences."""

    inputs: Singles
    """(blocks, steps, inputs, ROWS)"""
    targets: Singles
    """(blocks, steps, ROWS)"""
    weights: Singles
    """(blocks, steps, ROWS), summing to 1."""
    lengths: Integers
    """(blocks,) The steps up to the last that has any weight."""


class Rules(NamedTuple):
    learning_rate: float
    max_epochs: float
    patience: float
    min_delta: float
    dropout: float


@part
def _add_gradient(
    net: Layout, data: Blocks, dropout: float, w: Pointer, dw: Pointer, tape: Pointer
) -> Lanes:
    """Add the squared error's gradient to `dw`, and return the mean absolute error."""
    inputs, targets, weights, lengths = data
    counters = skip(w, 3 * net.size)
    steps, m, n, drops = inputs.shape[1], net.inputs, net.neurons, dropout > 0
    error = lanes(0.0)
    for block in range(len(lengths)):
        length = lengths[block]
        for t in range(length):
            at, now = block * steps + t, step_at(net, tape, t)
            for j in range(m):
                now.x[j] = rows_at(inputs, at * m + j)
            if drops:
                for k in range(n):
                    chance = uniform(counters[DROPOUT_KEY], counters[EPOCHS], at * n + k)
                    now.kept[k] = if_less(chance, dropout, 0.0, 1 / (1 - dropout))
            forward(net, w, tape, t, drops)
            miss, weight = now.output[0] - rows_at(targets, at), rows_at(weights, at)
            error = add_products(error, if_less(miss, 0.0, 0.0 - miss, miss), weight)
            now.output[0] = 2.0 * weight * miss
        for t in range(length - 1, -1, -1):
            backward(net, w, dw, tape, t, t == length - 1, drops)
    return error


@part
def _adam(size: int, learning_rate: float, w: Pointer, dw: Pointer) -> None:
    """Step the networks that are still running, and clear the gradient."""
    first, second, counters = skip(w, size), skip(w, 2 * size), skip(w, 3 * size)
    counters[_FIRST_MASS] += (1.0 - counters[_FIRST_MASS]) * (1 - _BETA_1)
    counters[_SECOND_MASS] += (1.0 - counters[_SECOND_MASS]) * (1 - _BETA_2)
    rate = counters[RUNNING] * learning_rate * sqrt(counters[_SECOND_MASS]) / counters[_FIRST_MASS]
    for p in range(size):
        g = dw[p]
        mean = first[p] + (g - first[p]) * (1 - _BETA_1)
        square = second[p] + (g * g - second[p]) * (1 - _BETA_2)
        first[p], second[p], dw[p] = mean, square, lanes(_NEXT_TO_NOTHING)
        w[p] -= rate * mean / (sqrt(square) + _EPSILON)


@part
def _count_epoch(rules: Rules, error: Lanes, counters: Pointer) -> None:
    best, running = counters[BEST_ERROR], counters[RUNNING]
    waited = if_less(error, best - rules.min_delta, 0.0, counters[WAITED] + 1.0)
    epochs = counters[EPOCHS] + running
    counters[BEST_ERROR] = if_less(error, best - rules.min_delta, error, best)
    counters[WAITED], counters[EPOCHS] = waited, epochs
    running = if_less(waited, rules.patience, running, 0.0)
    counters[RUNNING] = if_less(epochs, rules.max_epochs, running, 0.0)


@routine
def take_turns(
    net: Layout,
    data: Blocks,
    rules: Rules,
    state: Singles,
    turns: int,
    epochs: int,
    seats: Singles,
    tape: Singles,
    seated: Integers,
) -> bool:
    """Train for up to `turns` turns of `epochs` epochs. Returns whether every network has stopped.

    `seats` is aligned room for a state and a gradient in each lane, and `tape` for one step more
    than the longest sequence. `seated` (LANES,) says which networks had the last turn.
    """
    count, width = state.shape
    w = lanes_in(seats)
    dw = skip(w, width)
    steps = skip(tiles_in(tape), net.step_size)
    for p in range(net.size):
        dw[p] = lanes(_NEXT_TO_NOTHING)
    for _ in range(turns):
        taken, previous = 0, seated[LANES - 1]
        for later in range(1, count + 1):
            network = (previous + later) % count
            if state[network, 3 * net.size + RUNNING] > 0:
                seated[taken] = network
                taken += 1
            if taken == LANES:
                break
        if taken == 0:
            return True
        for lane in range(taken, LANES):  # spare lanes repeat the work of the last
            seated[lane] = seated[taken - 1]
        for p in range(width):
            for lane in range(LANES):
                seats[p, lane] = state[np.uintp(seated[lane]), p]
        for _ in range(epochs):
            error = _add_gradient(net, data, rules.dropout, w, dw, steps)
            _adam(net.size, rules.learning_rate, w, dw)
            _count_epoch(rules, error, skip(w, 3 * net.size))
        for lane in range(taken):
            for p in range(width):
                state[np.uintp(seated[lane]), p] = seats[p, lane]
    return False


@routine
def run_forward(
    net: Layout, inputs: Singles, seats: Singles, tape: Singles, outputs: Singles
) -> None:
    """Write one tile of `outputs` for each block and step, for the weights in `seats`."""
    blocks, steps, m, _ = inputs.shape
    w, y, start = lanes_in(seats), tiles_in(outputs), tiles_in(tape)
    for block in range(blocks):
        for t in range(steps):
            at, now = block * steps + t, step_at(net, start, t)
            for j in range(m):
                now.x[j] = rows_at(inputs, at * m + j)
            forward(net, w, start, t, False)
            y[at] = now.output[0]
