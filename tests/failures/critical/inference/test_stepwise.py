import numpy as np
import pytest

from kingpost.failures.critical.inference.stepwise import NEEDED, scan, select_stepwise, unexplained
from tests.failures.logs import ROWS, design_of, is_on, two_causes


def members_of(log):
    design = design_of(log)
    alone = scan(design, unexplained(design, {}))
    subset = select_stepwise(design, alone, range(len(alone)))
    return set(design.names(subset.members)), alone, subset


@pytest.mark.parametrize("seed", range(3))
def test_a_lamp_that_lights_with_a_cause_gains_much_alone_and_nothing_beside_it(seed):
    log, rng = two_causes(seed), np.random.default_rng(seed)
    members, alone, subset = members_of(
        log.assign(fan=log.fan | (log.pump & (rng.random(ROWS) < 0.7)))
    )
    assert members == {"pump", "valve"}
    assert alone[2].gain > 3 * NEEDED > NEEDED > subset.splits[2].gain


def test_of_two_copies_exactly_one_is_kept():
    log = two_causes()
    assert members_of(log.assign(fan=log.pump))[0] in ({"pump", "valve"}, {"fan", "valve"})


def test_overlap_weights_balance_what_the_model_uses():
    log = two_causes(rows=30_000)
    rng = np.random.default_rng(0)
    design = design_of(log.assign(failure=rng.random(30_000) < 0.002 + 0.2 * log.pump))
    holds = design.holds(is_on(0), design.sample.rows)
    plain, fitted = (
        [np.average(holds, weights=own) for own in unexplained(design, members)]
        for members in (None, {0: (is_on(0),)})
    )
    assert plain[0] - plain[1] > 0.5
    assert fitted[0] == pytest.approx(fitted[1], abs=0.05)
