import numpy as np
import pandas as pd

from kingpost.failures.critical.inference.groups import find_groups
from tests.failures.logs import ROWS, design_of, is_on, pulses, two_causes


def chain(delays, seed=0):
    """Members that fail so many rows before the system does."""
    starts = pd.Series(np.random.default_rng(seed).random(ROWS) < 0.004)
    log = pd.DataFrame(
        {name: pulses(starts.shift(-rows, fill_value=False), 20) for name, rows in delays.items()}
    )
    return log.assign(failure=pulses(starts, 16))


def groups_of(log, count, named):
    return find_groups(
        design_of(log), {c: is_on(c) for c in range(count)}, {c: [is_on(c)] for c in named}
    )


def test_a_chain_is_put_in_its_order():
    [group] = groups_of(chain({"b": 1, "c": 0, "a": 3}), 3, [1])
    assert (group.members, group.order_known) == ((2, 0, 1), True)


def test_members_that_fail_in_one_row_have_no_order():
    [group] = groups_of(chain({"a": 0, "b": 0}), 2, [0])
    assert (group.precedence, group.order_known) == ((), False)


def test_causes_of_different_failures_form_no_group():
    assert groups_of(two_causes(), 2, [0, 1]) == []
