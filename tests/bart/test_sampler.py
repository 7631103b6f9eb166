from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import ndtr

from kingpost.bart.sampler import Inputs, Model, Settings, run_chain
from kingpost.bart.state import Prior
from kingpost.kernels.bins import Binned
from tests.bart.twin import every_tree, leaves_of, trees_of

SEED = np.random.SeedSequence(0)
TINY = {
    "numbers": [[0, 1, 2], [0, 1]],
    "categories": [["a", "b", "c"], [0, 1]],
    "gaps": [[0, 1, np.nan], ["a", None]],
}


def tiny(kind):
    table = Binned.from_frame(pd.DataFrame(product(*TINY[kind])))
    return table.codes, [bins.ordered for bins in table.bins], Inputs.of(table.codes, table.bins)


def fixed_noise(leaf_variance, variance):
    return Prior(leaf_variance, noise_degrees=1e12, noise_scale=variance)


def distance_from_exact(posterior, codes, ordered, likelihood):
    """Total variation between the sampled and the exact distribution of a tree's partition."""
    exact = Counter()
    for prior, leaves in every_tree(codes, ordered, frozenset(range(codes.shape[1]))):
        exact[frozenset(leaves)] += prior
    exact = {leaves: prior * likelihood(leaves) for leaves, prior in exact.items()}
    seen = Counter(
        frozenset(frozenset(np.flatnonzero(rows)) for rows, _ in leaves_of(tree, codes, ordered))
        for (tree,) in trees_of(posterior)
    )
    assert seen.keys() <= exact.keys()
    total = sum(exact.values())
    return sum(abs(p / total - seen[leaves] / seen.total()) for leaves, p in exact.items()) / 2


@pytest.mark.parametrize("kind", TINY)
def test_recovers_its_prior_when_the_likelihood_is_off(kind):
    codes, ordered, inputs = tiny(kind)
    settings = Settings(1, 100, 20_000, thin=50)
    posterior = run_chain(inputs, np.zeros(6), 0.0, fixed_noise(0.25, 1e12), settings, SEED)
    assert distance_from_exact(posterior, codes, ordered, lambda leaves: 1) < 0.02
    assert stats.kstest(posterior.value[posterior.column < 0] / 0.5, "norm").pvalue > 0.001


def test_tree_sizes_follow_the_branching_process():
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(2000, 30)))
    table = Binned.from_frame(frame)
    inputs, settings = Inputs.of(table.codes, table.bins), Settings(20, 200, 2000, thin=10)
    posterior = run_chain(inputs, np.zeros(2000), 0.0, fixed_noise(1, 1e12), settings, SEED)
    splits = 0.0
    for depth in (4, 3, 2, 1, 0):
        splits = 0.95 / (1 + depth) ** 2 * (1 + 2 * splits)
    assert posterior.split_counts().sum() / 20 == pytest.approx(splits, rel=0.015)


@pytest.mark.parametrize("kind", TINY)
def test_regression_matches_exact_enumeration(kind):
    codes, ordered, inputs = tiny(kind)
    y = np.array([0.9, -0.4, 1.3, 0.2, -1.1, -0.8])

    def likelihood(leaves):
        covariances = [0.2 * np.eye(len(rows)) + 0.5 for rows in leaves]
        parts = zip(leaves, covariances, strict=True)
        return np.prod([stats.multivariate_normal(cov=c).pdf(y[list(rows)]) for rows, c in parts])

    posterior = run_chain(inputs, y, 0.0, fixed_noise(0.5, 0.2), Settings(1, 100, 20_000, 50), SEED)
    assert distance_from_exact(posterior, codes, ordered, likelihood) < 0.02
    assert distance_from_exact(posterior, codes, ordered, lambda leaves: 1) > 0.2


def test_probit_matches_exact_enumeration():
    codes, ordered, inputs = tiny("numbers")
    sign = np.array([1, -1, 1, 1, -1, -1])
    values = 1.5 * stats.norm.ppf((np.arange(2000) + 0.5) / 2000)

    def likelihood(leaves):
        return np.prod([ndtr(np.outer(values - 0.3, sign[list(r)])).prod(1).mean() for r in leaves])

    posterior = run_chain(inputs, sign, -0.3, Prior(1.5**2), Settings(1, 100, 20_000, 50), SEED)
    assert distance_from_exact(posterior, codes, ordered, likelihood) < 0.02


def test_two_trees_and_unknown_noise_match_exact_enumeration():
    codes, ordered, inputs = tiny("numbers")
    y = np.array([0.9, -0.4, 1.3, 0.2, -1.1, -0.8])
    partitions = Counter()
    for prior, leaves in every_tree(codes, ordered, frozenset(range(6))):
        partitions[frozenset(leaves)] += prior
    together = [sum(np.outer(*[np.isin(range(6), list(r))] * 2) for r in p) for p in partitions]
    signal = 0.3 * np.array([a + b for a, b in product(together, repeat=2)])
    variances = 3 * 0.2 / stats.chi2(3).ppf((np.arange(100) + 0.5) / 100)
    covariance = signal[:, None] + variances[:, None, None] * np.eye(6)
    solved = np.linalg.solve(covariance, y)
    weights = np.outer(*[list(partitions.values())] * 2).reshape(-1, 1)
    weights = weights * np.exp(-solved @ y / 2) / np.sqrt(np.linalg.det(covariance))
    weights /= weights.sum()

    prior = Prior(0.3, noise_degrees=3.0, noise_scale=0.2)
    posterior = run_chain(inputs, y, 0.0, prior, Settings(2, 100, 40_000, 10), SEED)

    mean = np.einsum("tv,tij,tvj->i", weights, signal, solved)
    np.testing.assert_allclose(posterior.draws(codes).mean(0), mean, atol=0.012)
    assert posterior.noise_sd.mean() == pytest.approx(weights.sum(0) @ variances**0.5, rel=0.015)


@given(st.integers(2, 150), st.booleans(), st.integers(0, 2**32))
def test_draws_are_whole_trees_with_no_empty_leaf_and_predict_as_the_twin(n_rows, probit, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=n_rows), "kind": rng.choice(list("abcd"), n_rows)})
    table = Binned.from_frame(frame.mask(rng.random(frame.shape) < rng.choice([0, 0.3])))
    outcome = frame.x.to_numpy() > 0 if probit else 5 + frame.x.to_numpy()
    model = Model(Inputs.of(table.codes, table.bins), outcome, Settings(3, 30, 3))
    posterior = model.sample(np.random.SeedSequence(seed))
    for trees, drawn in zip(trees_of(posterior), posterior.draws(table.codes), strict=True):
        leaves = [leaf for t in trees for leaf in leaves_of(t, table.codes, posterior.ordered)]
        assert len(trees) == 3
        assert all(rows.any() for rows, _ in leaves)
        twin = posterior.offset + sum(rows * float(value) for rows, value in leaves)
        np.testing.assert_allclose(drawn, twin, atol=1e-5)


def test_predictions_and_split_counts_agree_with_bartz():
    bartz = pytest.importorskip("bartz")
    rng = np.random.default_rng(0)
    x = rng.integers(5, size=(6, 400)).astype(np.float32)
    label = 0.4 * x[0] - 1.2 + (x[1] > 2) * (x[2] > 1) + rng.normal(size=400) > 0
    table, chains = Binned.from_frame(pd.DataFrame(x.T)), 8
    peer = bartz.Bart(
        x, label.astype(np.float32), outcome_type="binary", num_trees=10, n_burn=500, n_save=500,
        n_skip=10, num_chains=chains, printevery=None, pbar=False,
        init_kw={"min_points_per_leaf": 1, "min_points_per_decision_node": None},
    )  # fmt: skip
    fits = np.asarray(peer.predict(x[:, :40], kind="latent_samples"))
    theirs = np.hstack([np.asarray(peer.varcount), ndtr(fits)]).reshape(chains, 500, -1).mean(1)
    model = Model(Inputs.of(table.codes, table.bins), label, Settings(10, 500, 500, 10))
    posteriors = [model.sample(seed) for seed in np.random.SeedSequence(0).spawn(chains)]
    ours = np.array(
        [[*p.split_counts(), *ndtr(p.draws(table.codes[:, :40])).mean(0)] for p in posteriors]
    )
    z = stats.ttest_ind(ours, theirs).statistic
    assert np.abs(z).max() < 4.5
    assert np.mean(z**2) < 2
    np.testing.assert_allclose(ours.mean(0)[:6], theirs.mean(0)[:6], rtol=0.07)
