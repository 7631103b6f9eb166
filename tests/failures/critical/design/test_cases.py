import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.failures.logs import ROWS, design_of, two_causes


@given(st.integers(0, 2**32))
def test_the_sample_is_the_onsets_and_rows_in_which_the_system_kept_running(seed):
    log = two_causes(seed, 3000)
    sample, onsets = design_of(log).sample, np.flatnonzero(log.failure.diff() == 1)
    assert (
        sample.rows[sample.cases].tolist() == sample.rows[sample.target].tolist() == onsets.tolist()
    )
    assert set(sample.rows) == set(sample.referents.ravel())
    assert not log.failure[sample.rows - 1].any()


@pytest.mark.parametrize(("every", "longest"), [(10, 12), (100, 32), (1100, 500)])
def test_lookbacks_stop_at_half_the_time_between_failures(every, longest):
    log = two_causes().assign(failure=np.arange(ROWS) % every == every - 1)
    assert design_of(log).sample.lookbacks[-1] == longest


def test_cases_in_one_stretch_of_time_share_a_cluster():
    log = two_causes(rows=3200).assign(failure=np.isin(np.arange(3200), [110, 150, 190, 250, 3150]))
    assert design_of(log).sample.cluster.tolist() == [0, 0, 0, 1, 2]
