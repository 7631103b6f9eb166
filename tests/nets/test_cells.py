import numpy as np
import pytest

from kingpost.nets import CELLS, Networks, Training
from kingpost.nets.layout import lay_out
from kingpost.nets.networks import as_blocks, initial_state, run_to_end
from tests.nets import twin


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize(("sequences", "steps", "inputs", "neurons"), [(21, 1, 4, 7), (6, 5, 3, 2)])
def test_outputs_and_gradients_match_automatic_differentiation(
    cell, sequences, steps, inputs, neurons
):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(sequences, steps, inputs)).astype(np.float32)
    y = rng.normal(size=(sequences, steps))
    weights = rng.random(y.shape) * (rng.random(y.shape) < 0.7)
    weights[:4, 3:] = 0  # one block ends early
    net = lay_out(cell, inputs, neurons, steps)
    state = initial_state(net, 3, seed=0)
    start = rng.normal(0, 0.7, (3, net.size)).astype(np.float32)  # no bias is left at zero
    state[:, : net.size] = start

    outputs = Networks(net, start, np.zeros(3, int)).predict(x)
    run_to_end(net, as_blocks(x, y, weights), Training(max_epochs=1), state)
    gradients = 10 * state[:, net.size : 2 * net.size]  # Adam's first moment after one step

    np.testing.assert_allclose(outputs[2], twin.predict(cell, net, start[2], x), atol=2e-5)
    exact = twin.gradient(cell, net, x, y, weights)
    for ours, flat in zip(gradients, start, strict=True):
        np.testing.assert_allclose(ours, exact(flat)[0], atol=2e-5, rtol=1e-4)


def test_the_gradient_under_dropout_is_that_of_the_thinned_network():
    net, x, y, weights = lay_out("rnn", 1, 12, 2), np.ones((1, 2, 1)), np.ones((1, 2)), [[0, 1]]
    state = initial_state(net, 1, seed=0)
    start = state[0, : net.size].copy()
    run_to_end(net, as_blocks(x, y, weights), Training(max_epochs=1, dropout=0.5), state)
    ours = 10 * state[0, net.size : 2 * net.size]
    thinning = np.r_[2.0 * (abs(ours[:12]) > 1e-9), np.ones(net.size - 12)]
    assert 0 < np.count_nonzero(thinning[:12]) < 12
    exact = twin.gradient("rnn", net, x, y, np.array(weights))(start * thinning)[0] * thinning
    np.testing.assert_allclose(ours, exact, atol=2e-5, rtol=1e-4)


def test_tanh_is_accurate_everywhere():
    x = np.r_[np.linspace(-12, 12, 20_001), -1e30, 1e30]
    just_tanh = Networks(lay_out("rnn", 1, 1, 1), np.float32([[1, 0, 1, 0]]), np.zeros(1, int))
    np.testing.assert_allclose(just_tanh.predict(x[:, None, None]).ravel(), np.tanh(x), atol=2e-6)
