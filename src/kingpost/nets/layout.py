"""Where a network's weights lie in its one flat array, and the values that they start from."""

from typing import Literal, NamedTuple

import numpy as np

from kingpost.runtime.arrays import Singles

Cell = Literal["ann", "rnn", "lstm", "gru"]
CELLS: tuple[Cell, ...] = ("ann", "rnn", "lstm", "gru")
ANN, RNN, LSTM, GRU = range(4)

_GATES = {ANN: 1, RNN: 1, LSTM: 4, GRU: 3}


class Layout(NamedTuple):
    """A *unit* is one gate of one neuron. Units are in order of gate, then neuron.

    The LSTM's gates are input, candidate, output, forget; the GRU's are update, reset, candidate.
    The weights open with the output layer's, one a neuron, and its bias. Those that a first step
    cannot reach come last, and a network for one-step sequences goes without them.
    """

    cell: int
    inputs: int
    neurons: int
    units: int
    first_units: int
    """The units that act on a first step, where there is nothing to forget."""
    recurrent_bias: int
    """Start of (units,). Only the GRU has it."""
    kernel: int
    """Start of (units, inputs + 1), the bias last."""
    recurrent: int
    """Start of (units, neurons)."""
    size: int
    step_size: int
    """The tiles that one step takes on the tape."""


def lay_out(cell: Cell, inputs: int, neurons: int, steps: int) -> Layout:
    code = CELLS.index(cell)
    memory = steps > 1 and code != ANN
    first_units = neurons * (3 if code == LSTM else _GATES[code])
    units = neurons * _GATES[code] if memory else first_units
    kernel = neurons + 1 + units * (code == GRU)
    recurrent = kernel + units * (inputs + 1)
    size = recurrent + units * neurons * memory
    step_size = 1 + inputs + 2 * neurons + 2 * units
    return Layout(
        code, inputs, neurons, units, first_units, neurons + 1, kernel, recurrent, size, step_size
    )


def initial_weights(net: Layout, repeats: int, rng: np.random.Generator) -> Singles:
    """(repeats, size), as Keras starts: Glorot kernels, orthogonal recurrence, forget bias 1.

    The first networks are the same however many are asked for.
    """
    n = net.neurons
    limits = np.zeros(net.recurrent)
    limits[:n] = np.sqrt(6 / (n + 1))
    kernel = limits[net.kernel :].reshape(net.units, net.inputs + 1)
    kernel[:, :-1] = np.sqrt(6 / (net.inputs + n * _GATES[net.cell]))
    centres = np.zeros(net.recurrent)
    centres[net.kernel :].reshape(kernel.shape)[net.first_units :, -1] = 1

    weights = np.empty((repeats, net.size), np.float32)
    weights[:, : net.recurrent] = centres + limits * rng.uniform(-1, 1, (repeats, net.recurrent))
    if net.size > net.recurrent:
        q, r = np.linalg.qr(rng.spawn(1)[0].standard_normal((repeats, net.units, n)))
        signs = np.sign(np.diagonal(r, axis1=1, axis2=2))
        weights[:, net.recurrent :] = (q * signs[:, None]).reshape(repeats, -1)
    return weights
