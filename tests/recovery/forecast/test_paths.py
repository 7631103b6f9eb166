import numpy as np

from kingpost.recovery.forecast.paths import Copula
from kingpost.recovery.forecast.prior.network import SCORES

LEADS = np.array([1.0, 4, 9])
NORMAL = np.tile(SCORES[:, None], 3)


def test_paths_have_the_stated_correlations():
    copulas = [Copula(0.3, 9, seed) for seed in range(30)]
    draws = np.vstack([np.hstack([c.paths(k, LEADS, NORMAL) for k in (0, 1)]) for c in copulas])
    along = 0.95 * LEADS**-0.3 + 0.05 * LEADS**-3
    np.testing.assert_allclose(np.corrcoef(draws.T)[0], np.r_[along, 0.3 * along], atol=0.025)


def test_a_path_is_the_same_however_far_it_is_followed():
    near, far = (Copula(0.5, farthest, 0).paths(0, LEADS, NORMAL) for farthest in (9, 600))
    np.testing.assert_array_equal(near, far)
