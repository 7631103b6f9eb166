import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from kingpost.failures.critical.structure.cut_sets import Element, find_cut_sets
from kingpost.failures.outcome import Failures
from tests.failures.logs import ROWS, design_of, timeline_of


@given(
    st.lists(st.frozensets(st.integers(0, 4), min_size=1, max_size=3), min_size=1, max_size=3),
    st.integers(0, 99),
)
def test_the_minimal_cut_sets_of_any_fault_tree_are_recovered(cuts, seed):
    failed = np.random.default_rng(seed).random((5, 20_000)) < 0.2
    down = np.any([failed[list(cut)].all(0) for cut in cuts], axis=0)
    outcome = design_of(pd.DataFrame({"x": failed[0], "failure": down}), True).outcome
    elements = [Element((c,), own, 0) for c, own in enumerate(failed)]
    found = find_cut_sets(elements, outcome.timeline, outcome.episodes)
    assert {frozenset(cut.elements) for cut in found} == {
        a for a in cuts if not any(b < a for b in cuts)
    }
    assert {cut.chance for cut in found} == {1}


def test_the_chance_of_a_cause_that_only_raises_the_risk():
    rows = np.arange(ROWS)
    outcome = Failures(rows % 200 == 12, timeline_of(0 * rows))
    element = Element((0,), (rows % 50 >= 10) & (rows % 50 < 14), 3)
    [cut] = find_cut_sets([element], outcome.timeline, outcome.episodes)
    assert (cut.occasions, cut.chance) == (160, 0.25)
