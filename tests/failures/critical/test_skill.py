import numpy as np
import pytest

from kingpost.failures.critical.skill import held_out_skill
from tests.failures.logs import ROWS, design_of, two_causes


def test_nothing_is_learnt_from_the_rows_that_are_held_out():
    log = two_causes()
    lasting = held_out_skill(design_of(log), 0.05)
    later = log.index >= 0.7 * ROWS
    changed = held_out_skill(
        design_of(log.assign(failure=np.where(later, log.fan, log.failure))), 0.05
    )
    assert (lasting.value, lasting.rows) == pytest.approx((1, later.sum()))
    assert changed.base == log.fan[later].mean()
    assert changed.value < 2 * changed.base
