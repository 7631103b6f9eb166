import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks

from kingpost.recovery.compare.cfs import CFSSelector


@parametrize_with_checks([CFSSelector()])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


def merit(x, y, columns):
    k, r = len(columns), abs(np.corrcoef(np.c_[y, x[:, columns]].T))
    among = r[1:, 1:][np.triu_indices(k, 1)].mean() if k > 1 else 0
    return k * r[0, 1:].mean() / np.sqrt(k + k * (k - 1) * among)


@given(st.integers(0, 999), st.integers(1, 7))
def test_each_step_adds_the_column_of_highest_merit(seed, width):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(30, width)) + rng.normal(size=(30, 1))
    y = x @ rng.normal(size=width) + rng.normal(size=30)
    fitted = CFSSelector().fit(x * 10.0 ** rng.integers(-9, 9, width), y)
    for (*before, added), found in zip(fitted.subsets_, fitted.merits_, strict=True):
        rivals = {j: merit(x, y, [*before, j]) for j in range(width) if j not in before}
        assert added == max(rivals, key=rivals.get)
        assert found == pytest.approx(rivals[added])
    falls = np.diff(fitted.merits_) < -0.01
    assert not falls[:-1].any()
    assert len(fitted.subsets_) == width or falls[-1]


def test_it_keeps_the_drivers_by_name_and_no_copy_constant_or_noise():
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "noise"]
    )
    frame = frame.assign(copy=frame["a"], constant=0.1)
    selector = CFSSelector().fit(frame, frame["a"] - frame["b"])
    assert selector.get_feature_names_out().tolist() == ["a", "b"]
    assert CFSSelector(max_features=1).fit(frame, frame["a"] - frame["b"]).support_.sum() == 1
    assert not CFSSelector().fit(frame, frame["constant"]).support_.any()
