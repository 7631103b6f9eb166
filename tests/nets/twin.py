"""The networks written the obvious way in JAX, which differentiates them itself."""

import jax
import jax.numpy as jnp
import numpy as np


def unpack(net, flat):
    kernel = flat[net.kernel : net.recurrent].reshape(net.units, net.inputs + 1)
    return {
        "head": flat[: net.neurons],
        "head_bias": flat[net.neurons],
        "kernel": kernel[:, :-1],
        "bias": kernel[:, -1],
        "recurrent_bias": flat[net.recurrent_bias : net.kernel],
        "recurrent": flat[net.recurrent :].reshape(-1, net.neurons),
    }


def predict(cell, net, flat, inputs):
    w, n = unpack(net, flat), net.neurons

    def step(state, x):
        h, c = state
        z = x @ w["kernel"].T + w["bias"]
        back = h @ w["recurrent"].T if w["recurrent"].size else jnp.zeros_like(z)
        if cell == "ann":
            h = jax.nn.relu(z)
        elif cell == "rnn":
            h = jnp.tanh(z + back)
        elif cell == "lstm":
            z += back
            gate = jax.nn.sigmoid(z)
            kept = gate[:, 3 * n :] * c if net.units == 4 * n else 0
            c = kept + gate[:, :n] * jnp.tanh(z[:, n : 2 * n])
            h = gate[:, 2 * n : 3 * n] * jnp.tanh(c)
        else:
            back += w["recurrent_bias"]
            update, reset, _ = jnp.split(jax.nn.sigmoid(z + back), 3, axis=1)
            h = update * h + (1 - update) * jnp.tanh(z[:, 2 * n :] + reset * back[:, 2 * n :])
        return (h, c), h @ w["head"] + w["head_bias"]

    zero = jnp.zeros((len(inputs), n))
    return jax.lax.scan(step, (zero, zero), jnp.swapaxes(inputs, 0, 1))[1].T


def gradient(cell, net, inputs, targets, weights):
    """A function from weights to the squared error's gradient and the mean absolute error."""

    def errors(flat):
        miss = predict(cell, net, flat, inputs) - targets
        return jnp.average(miss**2, weights=weights), jnp.average(abs(miss), weights=weights)

    return jax.jit(jax.grad(errors, has_aux=True))


def train(gradient, flat, training):
    """Keras' Adam and EarlyStopping. Returns the weights and the epochs taken."""
    first = second = waited = 0
    best = np.inf
    for epoch in range(1, training.max_epochs + 1):
        g, error = map(np.asarray, gradient(flat))
        first, second = 0.9 * first + 0.1 * g, 0.999 * second + 0.001 * g**2
        rate = training.learning_rate * (1 - 0.999**epoch) ** 0.5 / (1 - 0.9**epoch)
        flat = flat - rate * first / (np.sqrt(second) + 1e-7)
        best, waited = (error, 0) if error < best - training.min_delta else (best, waited + 1)
        if waited >= training.patience:
            break
    return flat, epoch
