"""One step of each cell, forwards and backwards, with the equations of Keras' layers.

Weights and gradients are lanes; everything else is a tile. So each line reads as it would for one
network on one sequence.
"""

from typing import NamedTuple

from kingpost.kernels.jit import part
from kingpost.kernels.lanes import Pointer, Tile, add_products, if_less, skip, tile
from kingpost.nets.layout import ANN, GRU, LSTM, RNN, Layout


class Step(NamedTuple):
    """What a step leaves on the tape for the backward pass."""

    output: Pointer
    """(1,) The output, until the loss replaces it with its derivative."""
    x: Pointer
    h: Pointer
    kept: Pointer
    """(neurons,) Under dropout, what multiplies `h` on its way to the output."""
    gates: Pointer
    """(units,) The backward pass replaces each gate with the derivative of its input."""
    inner: Pointer
    """LSTM: the cell state, then its tanh. GRU: each unit's recurrent input, or its derivative."""


@part
def step_at(net: Layout, tape: Pointer, t: int) -> Step:
    output = skip(tape, t * net.step_size)
    h = skip(output, 1 + net.inputs)
    gates = skip(h, 2 * net.neurons)
    return Step(output, skip(output, 1), h, skip(h, net.neurons), gates, skip(gates, net.units))


@part
def tanh(x: Tile) -> Tile:
    """A minimax rational fit, within 2e-6 everywhere."""
    x = if_less(x, -7.0, -7.0, x)
    x = if_less(7.0, x, 7.0, x)
    s = x * x
    above = ((3.894387623e-6 * s + 2.267504828e-3) * s + 1.229153565e-1) * s + 1.0
    below = ((1.414027174e-4 * s + 2.102687685e-2) * s + 4.562387141e-1) * s + 1.0
    return x * above / below


@part
def sigmoid(x: Tile) -> Tile:
    return 0.5 * tanh(0.5 * x) + 0.5


@part
def _weigh(total: Tile, weights: Pointer, values: Pointer, count: int) -> Tile:
    for j in range(count):
        total += weights[j] * values[j]
    return total


@part
def _credit(gradient: Pointer, slope: Tile, values: Pointer, count: int) -> None:
    for j in range(count):
        gradient[j] = add_products(gradient[j], slope, values[j])


@part
def forward(net: Layout, w: Pointer, tape: Pointer, t: int, drops: bool) -> None:
    """Fill step `t` of the tape from its inputs and the step before."""
    n, m = net.neurons, net.inputs
    now, before = step_at(net, tape, t), step_at(net, tape, t - 1)
    gates, inner, h = now.gates, now.inner, now.h
    remembers = t > 0 and net.cell != ANN
    units = net.units if remembers else net.first_units

    for u in range(units):
        row = skip(w, net.kernel + u * (m + 1))
        gates[u] = _weigh(tile(row[m]), row, now.x, m)
    if net.cell == GRU:
        for u in range(units):
            inner[u] = tile(w[net.recurrent_bias + u])
    if remembers:
        into = inner if net.cell == GRU else gates
        for u in range(units):
            into[u] = _weigh(into[u], skip(w, net.recurrent + u * n), before.h, n)

    if net.cell == ANN:
        for k in range(n):
            h[k] = if_less(gates[k], 0.0, 0.0, gates[k])
    elif net.cell == RNN:
        for k in range(n):
            h[k] = tanh(gates[k])
    elif net.cell == LSTM:
        for k in range(n):
            i, g = sigmoid(gates[k]), tanh(gates[n + k])
            gates[k], gates[n + k] = i, g
            inner[k] = i * g
        for k in range(units - 3 * n):
            f = sigmoid(gates[3 * n + k])
            gates[3 * n + k] = f
            inner[k] += f * before.inner[k]
        for k in range(n):
            o, squashed = sigmoid(gates[2 * n + k]), tanh(inner[k])
            gates[2 * n + k], inner[n + k] = o, squashed
            h[k] = o * squashed
    else:
        for u in range(2 * n):
            gates[u] = sigmoid(gates[u] + inner[u])
        for k in range(n):
            g = tanh(gates[2 * n + k] + gates[n + k] * inner[2 * n + k])
            gates[2 * n + k] = g
            h[k] = g + gates[k] * ((before.h[k] if remembers else tile(0.0)) - g)

    output = tile(w[n])
    for k in range(n):
        output += w[k] * (h[k] * now.kept[k] if drops else h[k])
    now.output[0] = output


@part
def backward(
    net: Layout, w: Pointer, dw: Pointer, tape: Pointer, t: int, last: bool, drops: bool
) -> None:
    """Add step `t`'s share to the gradient `dw`. Steps are taken from the last to the first.

    Derivatives of the state pass from step to step in the tape's spare step, numbered -1.
    """
    n, m = net.neurons, net.inputs
    now, before, spare = step_at(net, tape, t), step_at(net, tape, t - 1), step_at(net, tape, -1)
    gates, inner, h, dh, dc = now.gates, now.inner, now.h, spare.h, spare.inner
    remembers = t > 0 and net.cell != ANN
    units = net.units if remembers else net.first_units

    dy = now.output[0]
    dw[n] = add_products(dw[n], dy, 1.0)
    for k in range(n):
        d = dy * now.kept[k] if drops else dy
        dw[k] = add_products(dw[k], d, h[k])
        d *= w[k]
        if net.cell == ANN:
            gates[k] = if_less(0.0, h[k], d, 0.0)
            continue
        if not last:
            d += dh[k]
        if net.cell == RNN:
            gates[k] = d * (1.0 - h[k] * h[k])
            dh[k] = tile(0.0)
        elif net.cell == LSTM:
            i, g, o, squashed = gates[k], gates[n + k], gates[2 * n + k], inner[n + k]
            gates[2 * n + k] = d * h[k] * (1.0 - o)
            d *= o - h[k] * squashed
            if not last:
                d += dc[k]
            gates[k], gates[n + k] = d * i * (g - g * i), d * i * (1.0 - g * g)
            if remembers:
                f = gates[3 * n + k]
                gates[3 * n + k] = d * f * (1.0 - f) * before.inner[k]
                dh[k], dc[k] = tile(0.0), d * f
        else:
            z, r, g = gates[k], gates[n + k], gates[2 * n + k]
            dz = d * (1.0 - z) * (h[k] - g)
            dg = d * (1.0 - z) * (1.0 - g * g)
            dr = dg * r * (1.0 - r) * inner[2 * n + k]
            gates[k], gates[n + k], gates[2 * n + k] = dz, dr, dg
            inner[k], inner[n + k], inner[2 * n + k] = dz, dr, dg * r
            dh[k] = d * z

    for u in range(units):
        row = skip(dw, net.kernel + u * (m + 1))
        slope = gates[u]
        row[m] = add_products(row[m], slope, 1.0)
        _credit(row, slope, now.x, m)
    if net.cell == GRU:
        for u in range(units):
            dw[net.recurrent_bias + u] = add_products(dw[net.recurrent_bias + u], inner[u], 1.0)
    if remembers:
        slopes = inner if net.cell == GRU else gates
        for u in range(units):
            _credit(skip(dw, net.recurrent + u * n), slopes[u], before.h, n)
        for k in range(n):
            d = dh[k]
            for u in range(units):
                d += w[net.recurrent + u * n + k] * slopes[u]
            dh[k] = d
