import numpy as np

from kingpost.failures.critical.structure.attribution import attribute
from kingpost.failures.critical.structure.cut_sets import CutSet
from kingpost.failures.outcome import Failures
from tests.failures.logs import timeline_of


def test_overlapping_causes_both_stand_behind_a_row_and_an_unexplained_outage_has_none():
    a, b, down = (
        np.array(list(text)) == "x"
        for text in ("-xxx-----x----", "--xxxx------x-", "-xxxxx---x-xx-")
    )
    outcome = Failures(down, timeline_of([0] * 14))
    cuts = [CutSet((k,), [k], 1, 1.0, 1.0) for k in range(2)]
    downtime = attribute(cuts, [a, b], outcome)
    assert [downtime.rows[own].tolist() for own in downtime.behind] == [[1, 2, 3, 9], [2, 3, 4, 5]]
    assert downtime.share(downtime.behind.any(0)) == 6 / 8
    assert downtime.lengths.tolist() == [5, 1, 2]
