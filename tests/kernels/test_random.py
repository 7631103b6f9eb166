import numpy as np
import pytest
from scipy import stats

from kingpost.bart.latents import draw_latents
from kingpost.kernels import random
from kingpost.kernels.jit import kernel


@kernel
def quantiles(p):
    return np.array([random.normal_quantile(np.float32(-u if u < 0.5 else 1 - u)) for u in p])


@kernel
def tails(x):
    return np.array([random.normal_tail(np.float32(value)) for value in x])


@kernel
def scalars(stream, count, degrees):
    normals = np.array([random.normal(stream) for _ in range(count)])
    return normals, np.array([random.chi_square(stream, degrees) for _ in range(count)])


@kernel
def redraw(sign, latent, residual, stream):
    draw_latents(sign, latent, residual, 0.0, stream)


def latents(fit, sign, count, stream=None):
    latent, residual = np.full(count, fit, np.float32), np.zeros(count, np.float32)
    stream = random.new_stream(np.random.SeedSequence(0)) if stream is None else stream
    redraw(np.full(count, sign, np.float32), latent, residual, stream)
    np.testing.assert_allclose(latent[:100] - residual[:100], fit, atol=1e-5)
    return latent.astype(float)


def test_quantiles_match_scipy_far_into_both_tails():
    p = np.r_[np.geomspace(1e-29, 0.5, 3000), 1 - np.geomspace(1e-12, 0.5, 3000)]
    np.testing.assert_allclose(quantiles(p), stats.norm.ppf(p), rtol=1e-6, atol=1e-5)


def test_tail_matches_scipy():
    x = np.linspace(0, random.TAIL_LIMIT, 3000)
    np.testing.assert_allclose(tails(x), stats.norm.sf(x), rtol=2e-5)


def test_scalar_draws_have_their_distributions():
    normals, squares = scalars(random.new_stream(np.random.SeedSequence(1)), 200_000, 4.0)
    assert stats.kstest(normals, "norm").pvalue > 0.01
    assert stats.kstest(squares, stats.chi2(4).cdf).pvalue > 0.01


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("margin", [-8, -3, -0.5, 0, 1, 4, 30])
def test_latents_are_truncated_normals(margin, sign):
    drawn = sign * latents(sign * margin, sign, 200_000)
    assert drawn.min() > -1e-4
    assert stats.kstest(drawn, stats.truncnorm(-margin, np.inf, loc=margin).cdf).pvalue > 0.001


def test_a_hopeless_fit_still_gives_a_latent_on_the_right_side():
    assert -1e-4 < latents(-40, 1, 10_000).min() < 0.01


def test_the_tails_have_their_share():
    noise = latents(20, 1, 20_000_000) - 20
    for limit in (3, 4, 4.5):
        for count in ((noise > limit).sum(), (noise < -limit).sum()):
            assert stats.binomtest(int(count), len(noise), stats.norm.sf(limit)).pvalue > 0.001


def test_rows_and_sweeps_are_uncorrelated():
    stream = random.new_stream(np.random.SeedSequence(2))
    first, second = (latents(20, 1, 1_000_000, stream) - 20 for _ in range(2))
    pairs = [(first, second), (first**2, second**2)]
    pairs += [(first[:-lag] ** k, first[lag:] ** k) for lag in (1, 2, 16, 64) for k in (1, 2)]
    assert max(abs(np.corrcoef(a, b)[0, 1]) for a, b in pairs) < 0.004
