import numpy as np

from kingpost.failures.critical.inference.judgement import judge
from kingpost.failures.critical.inference.uncertainty import bootstrap, detection_limit
from kingpost.simulate.parts import up_and_down
from tests.failures.logs import design_of, pulses, two_causes, verdicts_of


def test_a_plain_cause_is_stable_and_its_range_holds_its_statistic():
    design = design_of(two_causes())
    selection = judge(design, 0.05)
    stability, low, high = bootstrap(design, selection)[0]
    assert stability == 1
    assert 0 < low < selection.evidence[0].margin < high


def test_a_cause_at_twice_the_detection_limit_is_found_and_one_at_a_third_is_not():
    log = two_causes(rows=30_000).drop(columns=["pump", "valve"])
    design = design_of(log)
    limit, onsets = detection_limit(design, judge(design, 0.05)), design.episodes.onsets
    own = up_and_down(30_000, 0.009, 6, np.random.default_rng(7))

    def verdict(caused):
        chosen = np.random.default_rng(1).choice(onsets, caused, replace=False)
        return verdicts_of(log.assign(x=own | pulses(log.index.isin(chosen - 1), 6)))["x"]

    assert (verdict(2 * limit), verdict(limit // 3)) == ("critical", "no evidence")
