import pytest

from kingpost.failures.critical.inference.judgement import judge
from kingpost.failures.critical.structure.fault_tree import find_structure
from tests.failures.logs import design_of, two_causes


def test_shares_of_downtime_are_those_in_which_each_cause_is_failed():
    log = two_causes()
    design = design_of(log)
    shares = find_structure(design, judge(design, 0.05)).shares
    expected = {0: log.pump.sum() / log.failure.sum(), 1: log.valve.sum() / log.failure.sum()}
    assert shares == pytest.approx(expected, abs=0.002)
