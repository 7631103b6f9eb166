"""When a critical component counts as abnormal: the thresholds that best sum up how it acts."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.evidence import CLEAR, Split, condition_of, splits
from kingpost.failures.hazard.features import CHANGE, NOW, STEP, Condition, Feature
from kingpost.failures.hazard.model import Hazard
from kingpost.failures.hazard.scan import RatePart

_LOOKBACKS = 24  # Finer than the model's, since the one chosen is shown as the delay.
_DISCOUNT = 2 / 3  # on the gain of a lookback or a change, to favour the present state
_MINOR = 0.2  # of the best condition's gain: a further one with less would only blur it


def conditions_in(design: Design, model: Hazard, component: int) -> list[Condition]:
    """The abnormal conditions of a component of the model, fitted to the failures it causes."""
    factors = [factor for term in model.terms_of(component) for factor in term]
    fitted = [condition_of(one) for one in factors if component in one.covariate.owners]
    return abnormal_conditions(design, component, RatePart.without(model, component), fitted)


def abnormal_conditions(
    design: Design, component: int, part: RatePart, searched: Iterable[Condition] = ()
) -> list[Condition]:
    """The best condition of each direction that matters, the strongest first.

    The lags and partners of the conditions that were `searched` for are tried too.
    """
    causes, features = design.causes, [NOW]
    if causes.has_past(component):
        lookbacks = np.unique(np.geomspace(2, 2 * causes.risk_set.reach, _LOOKBACKS).astype(int))
        features += [Feature("level", rows) for rows in lookbacks.tolist()]
    ways = [
        (one.direction, one.feature)
        for one in searched
        if one.feature.lag or one.feature.partner is not None
    ]
    for direction in design.components[component].directions:
        sudden = [STEP, CHANGE] * bool(direction.typical_change)
        ways += [(direction, feature) for feature in (*features, *sudden)]
    found = sorted(splits(causes, ways, part), key=lambda split: split.condition.direction)
    bests = [
        max(group, key=_merit) for _, group in groupby(found, lambda one: one.condition.direction)
    ]
    (most, best), *others = sorted(bests, key=_merit, reverse=True)
    return [best] + [
        other
        for gain, other in others
        if gain >= max(2 * CLEAR, _MINOR * most) and _adds(other, best)
    ]


def _adds(other: Condition, best: Condition) -> bool:
    """Whether a second condition is worth stating beside the best one.

    The other end of a band is. "It was low just before it rose" is not.
    """
    if best.feature.partner is not None or other.feature.partner is not None:
        return False
    if other.direction.column != best.direction.column:
        return True
    if other.feature == NOW:
        return best.feature.kind != "level" or not {*other.codes} & {*best.codes}
    return other.feature.lag == best.feature.lag > 0 or other.feature == best.feature == CHANGE


def _merit(split: Split) -> float:
    feature = split.condition.feature
    return split.gain * (_DISCOUNT if feature.lookback or feature == CHANGE else 1)
