"""Components that cannot be tested: confounded with time, or fixed for too few units."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.evidence import Evidence
from kingpost.failures.hazard.background import TIMETABLE
from kingpost.failures.hazard.causes import Causes
from kingpost.failures.hazard.features import NOW, Condition
from kingpost.failures.hazard.model import Hazard
from kingpost.failures.hazard.need import TAIL, Need
from kingpost.failures.hazard.scales import DATE, Scale
from kingpost.runtime.arrays import Array, Floats

_FOLLOWS = 0.85  # of its variance. The rest is too little to test.
_FEW_BAD_UNITS = "the units with one value of it fail more, but are too few to tell from bad luck"
_FEW_UNITS = "it is fixed for a unit, and too few units share a value"
_DRIFTS = "it drifts steadily, and cannot be told from anything else that changed over the log"
_BY_CLOCK = "{:.0%} of failures come with it, but it cannot be told from {}"
_PUNCTUALLY = "it keeps a timetable, so anything else that happens then would look the same"


def too_few_units(design: Design, crude: Sequence[Evidence], bars: Floats) -> dict[int, str]:
    """Attributes with too few units for any permutation test to pass, each with the reason."""
    firsts, found = np.array([unit.start for unit in design.timeline.units]), {}
    for c in (c for c, component in enumerate(design.components) if component.fixed):
        holds = design.holds(crude[c].split.condition, np.arange(len(design.timeline.unit)))
        units, picked = len(firsts), int(np.logical_or.reduceat(holds, firsts).sum())
        needed = math.exp(bars[c] + TAIL) * len(design.components[c].directions)
        if math.comb(units, min(units // 2, 9)) < needed:
            found[c] = _FEW_UNITS
        elif crude[c].margin > 0 and math.comb(units, min(picked, units - picked, 9)) < needed:
            found[c] = _FEW_BAD_UNITS
    return found


def following_time(
    design: Design, crude: Sequence[Evidence], among: Collection[int]
) -> dict[int, str]:
    """Components that drift, or are confounded with a time scale, each with the reason.

    `crude` has each component's evidence against a constant rate.
    """
    among, risk_set = [c for c in among if design.causes.has_past(c)], design.causes.risk_set
    conditions = {c: crude[c].split.condition for c in among if crude[c].margin > 0}
    sampled = [scale.at(risk_set.sample) for scale in design.scales]
    followed = design.causes.each(_followed, (sampled, conditions), "Checking the clock", among)
    position, found = design.timeline.position, {}
    later = position[risk_set.cases].mean() > np.average(position, weights=risk_set.time)
    for c, name in zip(among, followed, strict=True):
        if name == DATE:
            trend = f"failures {'rise' if later else 'fall'} with time; " * (c in conditions)
            found[c] = trend + _DRIFTS
        elif name:
            found[c] = _BY_CLOCK.format(design.holds(conditions[c], risk_set.cases).mean(), name)
    return found


def keeping_time(needs: dict[int, Need]) -> dict[int, str]:
    """A caveat for each needed component whose failures a timetable would otherwise explain."""

    def timed(model: Hazard) -> float:
        terms = model.failures.items()
        return sum(
            n for term, n in terms if TIMETABLE in (factor.covariate.source for factor in term)
        )

    return {
        c: _PUNCTUALLY
        for c, (_, model, rest) in needs.items()
        if timed(rest) - timed(model) > sum(map(model.failures.__getitem__, model.terms_of(c))) / 2
    }


def _followed(
    causes: Causes, shared: tuple[list[Scale], dict[int, Condition]], component: int
) -> str | None:
    """The name of a time scale that explains most of a component's level or condition."""
    (scales, conditions), rows = shared, causes.risk_set.sample

    def settles(scale: Scale, values: Array) -> bool:
        time = causes.risk_set.sample_time
        fits = scale.profile(values, time), np.average(values, weights=time)
        left, whole = ((values - fit) ** 2 @ time for fit in fits)
        return bool(left < (1 - _FOLLOWS) * whole)

    if settles(scales[0], causes.rank(causes.components[component].directions[0], NOW, rows)):
        return DATE
    if component not in conditions:
        return None
    direction, feature, threshold = conditions[component]
    holds = causes.rank(direction, feature, rows) >= threshold
    return next((scale.name for scale in scales if settles(scale, holds)), None)
