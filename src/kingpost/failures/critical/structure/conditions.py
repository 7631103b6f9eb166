"""When a critical component counts as abnormal: as conditions on rows, and in the user's words."""

from itertools import groupby

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.gain import Split, Weights, best_splits
from kingpost.failures.critical.inference.stepwise import NEEDED
from kingpost.failures.exposures.features import CHANGE, HIGH, NOW, STEP, Condition
from kingpost.kernels.bins import MISSING, MOST_STATES, Bins
from kingpost.records.labels import is_yes

_LOOKBACKS = 24  # Finer than the test's, since the one chosen is shown as the delay.
_LOOKBACK_DISCOUNT = 2 / 3  # A lookback is chosen only if it explains clearly more.
_MINOR = 0.2  # of the best condition's gain: a further one with less would only blur it


def abnormal_conditions(design: Design, component: int, weights: Weights) -> list[Condition]:
    """The best condition of each direction that matters, the strongest first."""
    lookbacks = design.sample.lookbacks
    if lookbacks:
        lookbacks = tuple(sorted({*map(int, np.geomspace(2, 2 * lookbacks[-1], _LOOKBACKS))}))
    splits = best_splits(design, component, design.sample.rows, weights, lookbacks)

    def merit(split: Split) -> float:
        return split.gain * (_LOOKBACK_DISCOUNT if split.condition.feature.lookback else 1)

    lasting = (split for split in splits if split.condition.feature != CHANGE)
    bests = [
        max(own, key=merit) for _, own in groupby(lasting, lambda one: one.condition.direction)
    ]
    (most, best), *others = sorted(bests, key=merit, reverse=True)
    # The far end of a band counts too. "It was low just before it rose" does not.
    return [best] + [
        other
        for gain, other in others
        if gain >= max(2 * NEEDED, _MINOR * most)
        and (other.feature == NOW or other.direction.column != best.direction.column)
    ]


def describe(design: Design, component: int, conditions: list[Condition]) -> str:
    """The conditions in words, such as "above 2.6, or below -2.6"."""
    phrases, part, signals = [], design.components[component], design.log.signals
    part = part.failing_when(conditions)
    for condition in conditions:
        column = condition.direction.column
        bins, failed = signals.bins[column], part.failed_codes.get(column)
        plain = column not in part.presumed or is_yes(bins.values[failed])
        phrase = _reading(condition, bins, failed if plain else None)
        if rows := condition.feature.lookback:
            phrase += f" within the last {design.timeline.in_words(rows)}"
        signal = signals.names[column]
        phrases.append(phrase if signal == part.name else f"{signal} {phrase}")
    return ", or ".join(phrases)


def _reading(condition: Condition, bins: Bins, failed_code: int | None) -> str:
    (_, which, levels, _), feature, threshold = condition
    if which == MISSING:
        return "missing"
    high, threshold = which == HIGH, min(threshold, levels)
    code = which if which >= 0 else threshold - 1 if high else levels - threshold
    if threshold == levels and code == failed_code:
        return "failed"
    if feature == STEP and which < 0:
        return f"after a sudden {'rise' if high else 'drop'}"
    if bins.edges is not None and levels > MOST_STATES and threshold > 1:
        return f"above {bins.edges[code - 1]:.4g}" if high else f"below {bins.edges[code]:.4g}"
    value = bins.values[code] if bins.edges is None else f"{bins.values[code]:g}"
    return f"is {value}" + ("" if threshold == levels else " or more" if high else " or less")
