import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.recovery.storms import laid_out, storms


@given(st.integers(0, 99))
def test_past_cases_stay_within_a_curve_and_ask_what_followed(seed):
    panel, cases, *_ = laid_out(*storms(past=3), seed=seed)
    assert (panel.curve[cases.origin] == panel.curve[cases.target]).all()
    assert ((cases.lead >= 1) & (cases.lead < panel.span + 1)).all()
    np.testing.assert_allclose(cases.standing.value / cases.unit, panel.value[cases.origin])
    assert set(panel.curve[cases.origin]) == {0, 1, 2, 3}


def test_the_mean_of_a_covariate_is_over_the_rows_between():
    *_, panel, asked = laid_out(*storms(past=3))
    ends = zip(asked.origin, asked.target, strict=True)
    slow = [panel.covariates[a + 1 : b + 1].mean(axis=0) for a, b in ends]
    mean = panel.covariates[asked.origin] + panel.movements(asked)[1]
    np.testing.assert_allclose(mean, slow, atol=1e-9)
