import numpy as np
import pandas as pd

from kingpost.failures.critical.inference.groups import find_groups
from kingpost.simulate.parts import wandering
from tests.failures.logs import ROWS, design_of, pulses, two_causes


def chain(delays, seed=0):
    """Members that fail so many rows before the system does."""
    starts = pd.Series(np.random.default_rng(seed).random(ROWS) < 0.004)
    log = pd.DataFrame(
        {name: pulses(starts.shift(-rows, fill_value=False), 20) for name, rows in delays.items()}
    )
    return log.assign(failure=pulses(starts, 16))


def test_a_chain_is_put_in_its_order():
    [group] = find_groups(design_of(chain({"b": 1, "c": 0, "a": 3})), [0, 1, 2], {1})
    assert (group.members, group.order_known) == ((2, 0, 1), True)


def test_members_that_fail_in_one_row_have_no_order():
    [group] = find_groups(design_of(chain({"a": 0, "b": 0})), [0, 1], {0})
    assert (group.precedence, group.order_known) == ((), False)


def test_causes_of_different_failures_form_no_group():
    assert find_groups(design_of(two_causes()), [0, 1], {0, 1}) == []


def test_two_sensors_of_one_drifting_quantity_form_a_group():
    rng = np.random.default_rng(0)
    heat = wandering((ROWS,), 0.95, rng)
    log = pd.DataFrame({"a": heat, "b": heat + rng.normal(0, 0.05, ROWS), "failure": heat > 2})
    assert [sorted(group.members) for group in find_groups(design_of(log), [0, 1], {0})] == [[0, 1]]
