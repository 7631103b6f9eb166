from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import xlogy

from kingpost.failures.hazard.model import Covariate
from kingpost.failures.hazard.scan import Bank, RatePart


@given(st.integers(2, 255), st.integers(0, 2**32))
def test_each_shapes_gain_is_that_of_a_direct_fit(risk_set_of, levels, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(levels, size=3000, dtype=np.uint8)
    risk_set = risk_set_of(rng.random(3000) < 0.01 + 0.05 * codes / levels)
    part = RatePart.of(risk_set, rng.uniform(0.1, 1, len(risk_set.cases)), rng.uniform(1, 2, 3000))
    read, curve = partial(np.take, codes), np.arange(256, dtype=np.float32) ** 2
    bank = Bank([Covariate("x", read, 0), Covariate("x", read, 0, curve[None])], risk_set.sample)

    gains, shapes = bank.scan(part)

    x, at_cases, total = codes[risk_set.sample], codes[risk_set.cases], part.observed.sum()

    def step(code):
        seen, due = part.observed @ (at_cases >= code), part.expected @ (x >= code)
        rest = max(total - seen, 0)
        return (xlogy(seen, seen / due) + xlogy(rest, rest / (total - due))) * (seen > due)

    steps = [step(code) for code in range(1, x.max() + 1)]
    assert gains[0] == pytest.approx(max(steps), abs=1e-3)
    assert not gains[0] or step(shapes[0]) == pytest.approx(max(steps), abs=1e-3)
    ratio = curve[at_cases] * total / (curve[x] @ part.expected)
    best = minimize_scalar(lambda p: -part.observed @ np.log(1 - p + p * ratio), bounds=(0, 1))
    assert gains[1] == pytest.approx(max(-best.fun, 0), abs=0.05, rel=0.02)
