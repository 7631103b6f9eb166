import numpy as np
import pytest

from kingpost.failures.critical.inference.leakage import find_leakage
from tests.failures.logs import ROWS, design_of, two_causes


def copies_in(log, **roles):
    design = design_of(log, **roles)
    return set(design.names(find_leakage(design)[0]))


@pytest.mark.parametrize("independent_rows", [False, True])
def test_the_label_in_other_forms_is_found_and_a_near_miss_is_not(independent_rows):
    log, rng = two_causes(), np.random.default_rng(0)
    log = log.assign(
        running=1 - log.failure,
        mode=np.where(log.failure, "halt", rng.choice(["slow", "fast"], ROWS)),
        flow=50 * (1 - log.failure) + rng.normal(size=ROWS),
        alarm=log.failure | (rng.random(ROWS) < 0.005),
    )
    assert copies_in(log, independent_rows=independent_rows) == {"running", "mode", "flow"}


def test_an_output_in_other_units_is_a_copy_and_its_only_cause_is_not():
    log = two_causes().drop(columns="failure")
    output = 100 - 50 * log.pump + np.random.default_rng(0).normal(0, 0.1, ROWS)
    assert copies_in(log.assign(kw=output, hp=1.34 * output), performance="kw") == {"hp"}
