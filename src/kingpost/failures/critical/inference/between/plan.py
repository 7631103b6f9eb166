"""Which of these tests a log calls for, and each one's part of the error rate."""

from collections.abc import Collection
from itertools import compress
from typing import NamedTuple

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.between import schedules
from kingpost.failures.critical.inference.between.attributes import Attributes
from kingpost.failures.critical.inference.between.evidence import Evidence
from kingpost.failures.critical.inference.between.slow import Slow

# Shares of α, where a log calls for the test. Units are few beside rows, so attributes get most.
# The test against referents has the rest.
_ATTRIBUTES, _SLOW, _TIMETABLES = 0.5, 0.2, 0.2


class Plan(NamedTuple):
    """The tests to run. The choice compares no signal with the failures, and so costs no α."""

    attributes: Attributes
    slow: Slow
    timetabled: bool

    @classmethod
    def of(cls, design: Design, alpha: float) -> "Plan":
        if (cohort := design.cohort) is None:
            return cls(Attributes({}, {}), Slow({}, {}, []), False)
        attributes = Attributes.of(design, cohort, _ATTRIBUTES * alpha)
        others = [c for c in range(len(design.components)) if c not in attributes.subsets]
        timetabled = schedules.keeps_time(design, _TIMETABLES * alpha)
        return cls(attributes, Slow.of(design, cohort, others), timetabled)

    @property
    def share_left(self) -> float:
        used = self.attributes.testable, self.slow.testable, self.timetabled
        return 1 - sum(compress((_ATTRIBUTES, _SLOW, _TIMETABLES), used))

    def run(
        self, design: Design, alpha: float, named: Collection[int], unrelated: Collection[int]
    ) -> dict[int, Evidence]:
        """Evidence on some of those that referents left `unrelated`, with p-values to set by α."""
        if (cohort := design.cohort) is None:
            return {}
        found = _scaled(self.attributes.test(design, cohort, _ATTRIBUTES * alpha), _ATTRIBUTES)
        found |= _scaled(self.slow.test(design, cohort, _SLOW * alpha, named), _SLOW)
        rest = [c for c in unrelated if c not in found]
        if design.outcome.exact_onsets:
            found |= schedules.find_hidden(design, cohort, rest)
        if self.timetabled and rest:
            found |= _scaled(
                schedules.test_timetables(design, rest, _TIMETABLES * alpha), _TIMETABLES
            )
        return {c: own for c, own in found.items() if c in unrelated}


def _scaled(found: dict[int, Evidence], share: float) -> dict[int, Evidence]:
    return {c: own._replace(p_value=min(own.p_value / share, 1.0)) for c, own in found.items()}
