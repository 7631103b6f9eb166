"""Which of these tests a log calls for, and each one's part of the error rate."""

from collections.abc import Collection
from typing import NamedTuple

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.between import schedules
from kingpost.failures.critical.inference.between.attributes import Attributes
from kingpost.failures.critical.inference.between.evidence import Evidence
from kingpost.failures.critical.inference.between.slow import Slow

_SHARE = 0.25  # of α, for each test that is called for. The test against referents has the rest.


class Plan(NamedTuple):
    """It is made before any signal has been compared with the failures."""

    attributes: Attributes
    slow: Slow
    timetabled: bool

    @classmethod
    def of(cls, design: Design, alpha: float) -> "Plan":
        if (cohort := design.cohort) is None:
            return cls(Attributes({}), Slow({}), False)
        attributes = Attributes.of(design, cohort, _SHARE * alpha)
        others = [c for c in range(len(design.components)) if c not in attributes.subsets]
        timetabled = schedules.keeps_time(design, _SHARE * alpha)
        return cls(attributes, Slow.of(design, cohort, others), timetabled)

    @property
    def share_left(self) -> float:
        return 1 - _SHARE * (self.attributes.testable + bool(self.slow.series) + self.timetabled)

    def run(
        self, design: Design, alpha: float, named: Collection[int], unrelated: Collection[int]
    ) -> dict[int, Evidence]:
        """Evidence on some of those that referents left `unrelated`, with p-values to set by α."""
        if (cohort := design.cohort) is None:
            return {}
        level = _SHARE * alpha
        found = self.attributes.test(design, cohort, level)
        found |= self.slow.test(design, cohort, level, named)
        rest = [c for c in unrelated if c not in found]
        if design.outcome.exact_onsets:
            found |= schedules.find_hidden(design, cohort, rest)
        if self.timetabled and rest:
            found |= schedules.test_timetables(design, rest, level)
        return {
            c: own._replace(p_value=min(own.p_value / _SHARE, 1.0))
            for c, own in found.items()
            if c in unrelated
        }
