import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.nets import CELLS, Training, networks, train
from kingpost.nets.layout import lay_out
from tests.nets import twin


def problem(sequences=10, steps=3, inputs=2, seed=0):
    x = np.random.default_rng(seed).normal(size=(sequences, steps, inputs)).astype(np.float32)
    return x, np.sin(x.sum(axis=2)) / 2


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("steps", [1, 3])
def test_training_follows_a_jax_twin_and_stops_when_it_does(cell, steps):
    x, y = problem(steps=steps)
    training = Training(max_epochs=300, patience=7, min_delta=0.004)
    ours = train(cell, x, y, neurons=3, repeats=3, training=training)
    gradient = twin.gradient(cell, ours.layout, x, y, np.ones_like(y))
    starts = networks.initial_state(ours.layout, 3, seed=0)[:, : ours.layout.size]
    for start, weights, epochs in zip(starts, ours.weights, ours.epochs, strict=True):
        expected, stopped = twin.train(gradient, start, training)
        assert epochs == stopped < 300
        np.testing.assert_allclose(weights, expected, atol=1e-3)


@given(st.sampled_from(CELLS), st.integers(1, 3), st.integers(1, 40), st.integers(0, 99))
def test_a_network_does_not_depend_on_its_company(cell, steps, repeats, seed):
    training = Training(max_epochs=200, patience=10, min_delta=0.003, dropout=0.2)
    few, many = (
        train(cell, *problem(steps=steps), neurons=2, repeats=count, seed=seed, training=training)
        for count in (repeats, 53)
    )
    assert len(set(many.epochs)) > 5  # so networks did change lanes
    np.testing.assert_array_equal(few.weights, many.weights[:repeats])
    np.testing.assert_array_equal(few.epochs, many.epochs[:repeats])


def test_cutting_the_work_into_short_calls_changes_nothing(monkeypatch):
    x, y = problem()
    whole = train("gru", x, y, neurons=3, repeats=20)
    expected = whole.predict(x)
    monkeypatch.setattr(networks, "_WORK_A_CALL", 1)
    np.testing.assert_array_equal(train("gru", x, y, neurons=3, repeats=20).predict(x), expected)


@pytest.mark.parametrize("cell", CELLS)
def test_only_recurrent_cells_recall_an_earlier_step(cell):
    def recall(seed):
        x, _ = problem(sequences=64, steps=4, inputs=1, seed=seed)
        return x, np.c_[np.full((64, 3), np.nan), x[:, 0, 0]]

    x, y = recall(seed=1)
    forecast = train(cell, *recall(seed=0), neurons=6).predict(x).mean(axis=0)
    unexplained = np.nanmean((forecast - y) ** 2) / np.nanvar(y)
    assert unexplained > 0.9 if cell == "ann" else unexplained < 0.05


def test_padding_and_weightless_targets_change_nothing():
    x, y = problem()
    longer = np.concatenate([x, 9 * x], axis=1), np.c_[y, y + 5], np.c_[y * 0 + 1, y * 0]
    plain, padded = train("lstm", x, y, neurons=2), train("lstm", *longer, neurons=2)
    np.testing.assert_array_equal(plain.weights, padded.weights)


def test_dropout_hides_neurons_independently_and_rescales_the_rest():
    net, repeats, rate = lay_out("ann", 1, 1, 2), 4000, 0.2
    state = networks.initial_state(net, repeats, seed=0)
    state[:, : net.size] = 1, 0, 1, 0  # the output is the input
    # The output bias's gradient is then a sum whose binary digits say where the neuron was kept.
    data = networks.as_blocks(2 ** np.arange(10.0).reshape(5, 2, 1), np.zeros((5, 2)), 1)
    networks.run_to_end(net, data, Training(max_epochs=1, dropout=rate), state)
    sums = 10 * state[:, net.size + 1] * 10 / 2 * (1 - rate)
    np.testing.assert_allclose(sums, sums.round(), atol=1e-2)
    kept = sums.round().astype(int)[:, None] >> np.arange(10) & 1
    np.testing.assert_allclose(kept.mean(axis=0), 1 - rate, atol=0.02)
    np.testing.assert_allclose(np.corrcoef(kept.T), np.eye(10), atol=0.06)


def test_networks_start_as_keras_starts_them():
    net = lay_out("lstm", 4, 7, steps=2)
    starts = [twin.unpack(net, row[: net.size]) for row in networks.initial_state(net, 200, 0)]
    for name, limit in ("kernel", (6 / (4 + 28)) ** 0.5), ("head", (6 / 8) ** 0.5):
        values = np.array([start[name] for start in starts])
        assert abs(values).max() == pytest.approx(limit, rel=0.01)
        assert values.std() == pytest.approx(limit / 3**0.5, rel=0.05)
    recurrent = starts[0]["recurrent"]
    np.testing.assert_allclose(recurrent.T @ recurrent, np.eye(7), atol=1e-6)
    assert starts[0]["bias"].tolist() == [0] * 21 + [1] * 7


def test_arrays_that_the_kernels_cannot_take_are_refused():
    x, y = problem(steps=1)
    one_step = train("lstm", x, y, neurons=1)
    for message, call in {
        "finite": lambda: train("ann", x * np.nan, y, neurons=1),
        "shape": lambda: train("ann", x, y[1:], neurons=1),
        "not all zero": lambda: train("ann", x, y * np.nan, neurons=1),
        "one neuron": lambda: train("ann", x, y, neurons=0),
        "out of range": lambda: Training(dropout=1),
        "take 2 inputs": lambda: one_step.predict(x[..., :1]),
        "no memory": lambda: one_step.predict(problem(steps=2)[0]),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
