"""The published LSTM's 50 repeats, trained by Kingpost, by JAX and by a Keras loop, on one core.

    python -m benchmarks.networks [KERAS_FITS]

All use float32, the same rows, optimiser and stopping rule. JAX is jitted, vmapped over the repeats
and starts from Kingpost's own weights; like Kingpost, it skips the forget gate and the recurrence,
which one-step sequences never use. Only Kingpost's time includes drawing the initial weights.
"""

import os
import subprocess
import sys
import tempfile
import time

# Before JAX starts, so that it sizes its thread pool to the one core.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.environ["KERAS_BACKEND"] = "jax"

import jax
import jax.numpy as jnp
import keras
import numpy as np

from benchmarks.common import DATA, print_table, seconds
from kingpost import nets
from kingpost.nets.networks import initial_state
from kingpost.recovery.compare.api import compare_models
from kingpost.tables import read_table

COVARIATES, NEURONS, ROWS, REPEATS = ["X19", "X14", "X4", "X7"], 7, 20, 50
RULES = nets.Training()


def jax_trainer(x, y):
    def errors(w):
        i, g, o = jnp.split(x @ w["kernel"] + w["bias"], 3, axis=1)
        h = jax.nn.sigmoid(o) * jnp.tanh(jax.nn.sigmoid(i) * jnp.tanh(g))
        miss = h @ w["head"] + w["head_bias"] - y
        return jnp.mean(miss**2), jnp.mean(jnp.abs(miss))

    def epoch(state):
        w, first, second, count, best, waited = state
        gradient, error = jax.grad(errors, has_aux=True)(w)
        count += 1
        rate = RULES.learning_rate * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
        w = jax.tree.map(lambda p, m, v: p - rate * m / (jnp.sqrt(v) + 1e-7), w, first, second)
        better = error < best - RULES.min_delta
        best, waited = jnp.where(better, error, best), jnp.where(better, 0, waited + 1)
        return w, first, second, count, best, waited

    def running(state):
        return (state[3] < RULES.max_epochs) & (state[5] < RULES.patience)

    def fit(w):
        zero = jax.tree.map(jnp.zeros_like, w)
        w, _, _, count, _, _ = jax.lax.while_loop(running, epoch, (w, zero, zero, 0.0, jnp.inf, 0))
        return w, count

    return jax.jit(jax.vmap(fit))


def jax_weights(net):
    flat = initial_state(net, REPEATS, seed=0)
    kernel = flat[:, net.kernel : net.size].reshape(REPEATS, net.units, -1)
    return jax.device_put(
        {
            "head": flat[:, :NEURONS],
            "head_bias": flat[:, NEURONS],
            "kernel": kernel[..., :-1].transpose(0, 2, 1),
            "bias": kernel[..., -1],
        }
    )


def keras_fit(x, y, seed):
    """One repeat as it is usually written: a new model and a call of `fit`. Returns its epochs."""
    keras.utils.set_random_seed(seed)
    model = keras.Sequential(
        [keras.Input(x.shape[1:]), keras.layers.LSTM(NEURONS), keras.layers.Dense(1)]
    )
    model.compile(keras.optimizers.Adam(RULES.learning_rate), "mse", metrics=["mae"])
    stop = keras.callbacks.EarlyStopping("mae", RULES.min_delta, RULES.patience, mode="min")
    fit = model.fit(x, y, batch_size=ROWS, epochs=RULES.max_epochs, callbacks=[stop], verbose=0)
    return len(fit.epoch)


def flops_an_epoch(net):
    """Work that any trainer must do, counting a tanh or a sigmoid as a single operation."""
    products = 4 * net.units * (net.inputs + 1) + 6 * NEURONS  # forward and gradient
    gates = NEURONS * (4 + 2 + 14)  # activations, their products, their derivatives
    return ROWS * (products + gates) + 12 * net.size  # the last is Adam


def first_use_seconds():
    """What an empty cache adds to a process that trains and predicts."""
    code = "from kingpost.nets import *; train('gru', [[[1]]], [[1]], neurons=1).predict([[[1]]])"
    with tempfile.TemporaryDirectory() as cache:
        marks = [time.perf_counter()]
        for _ in range(2):
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", code], env=environment, check=True)
            marks.append(time.perf_counter())
    cold, warm = np.diff(marks)
    return cold - warm


def main(keras_fits=10):
    data = read_table(DATA / "recovery/job_losses_covid/dataset.xlsx")
    x = data[COVARIATES].to_numpy(np.float32)[:ROWS, None]
    y = np.diff(data["Y"]).astype(np.float32)[:ROWS, None]

    def ours():
        return nets.train("lstm", x, y, neurons=NEURONS, repeats=REPEATS)

    trained, fit = ours(), jax_trainer(x[:, 0], y[:, 0])
    start = jax_weights(trained.layout)
    runs = {
        "Kingpost": (seconds(ours, 10) / REPEATS, trained.epochs.mean()),
        "JAX, jitted and vmapped": (
            seconds(lambda: jax.block_until_ready(fit(start)), 10) / REPEATS,
            float(fit(start)[1].mean()),
        ),
    }
    keras_fit(x, y, seed=keras_fits)  # to warm it
    began = time.perf_counter()
    epochs = np.mean([keras_fit(x, y, seed) for seed in range(keras_fits)])
    runs[f"Keras, {keras_fits} fits"] = (time.perf_counter() - began) / keras_fits, epochs
    print_table(
        [
            {
                "Trainer": name,
                "ms a fit": f"{1000 * taken:,.3f}",
                "Mean epochs": round(epochs),
                "GFLOP/s": float(flops_an_epoch(trained.layout) * epochs / taken / 1e9),
                "Time over Kingpost's": f"{taken / runs['Kingpost'][0]:,.1f}",
            }
            for name, (taken, epochs) in runs.items()
        ]
    )
    grid = seconds(
        lambda: compare_models(data, performance="Y", time="Date", method="published", jobs=1), 1
    )
    print(f"The whole published grid of 24,000 networks: {grid:.1f} s on one core.")
    print(f"Compiling the kernels, once: {first_use_seconds():.1f} s.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
