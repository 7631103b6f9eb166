"""When a critical component counts as abnormal, in the user's words."""

from kingpost.failures.critical.design import Design
from kingpost.failures.hazard.features import CHANGE, HIGH, STEP, Condition, least_rise
from kingpost.kernels.bins import MISSING, MOST_STATES, Bins
from kingpost.records.columns.labels import is_yes


def describe(
    design: Design, component: int, conditions: list[Condition], can_fail: bool = True
) -> str:
    """The conditions in words, such as "above 2.6, or below -2.6".

    A state is called "failed" only if the component `can_fail`, as a part does.
    """
    phrases, part, signals = [], design.components[component], design.log.signals
    if (partner := conditions[0].feature.partner) is not None:
        other = conditions[0].direction.column if partner in part.columns else partner
        return f"disagrees with {signals.names[other]}"
    part = part.failing_when(conditions)
    for condition in conditions:
        column = condition.direction.column
        bins, failed = signals.bins[column], part.failed_codes.get(column, ())
        plain = [
            code
            for code in (failed if can_fail and MISSING not in failed else ())
            if column not in part.presumed or is_yes(bins.values[code])
        ]
        phrase = _reading(condition, bins, plain[0] if len(plain) == 1 else None)
        if rows := condition.feature.lookback:
            when = ", {} earlier" if condition.feature.lag else " within the last {}"
            phrase += when.format(design.timeline.in_words(rows))
        signal = signals.names[column]
        phrases.append(phrase if signal == part.name else f"{signal} {phrase}")
    return ", or ".join(phrases)


def _reading(condition: Condition, bins: Bins, failed_code: int | None) -> str:
    (_, which, levels, _), feature, threshold = condition
    if which == MISSING:
        return "missing"
    high, threshold = which == HIGH, min(threshold, levels)
    code = which if which >= 0 else threshold - 1 if high else levels - threshold
    if feature == CHANGE:
        return f"{'rises' if high else 'drops'} by {least_rise(condition):.3g} or more in one row"
    if threshold == levels and code == failed_code:
        return "failed"
    if feature == STEP and which < 0:
        return f"after a sudden {'rise' if high else 'drop'}"
    if bins.edges is not None and levels > MOST_STATES and threshold > 1:
        return f"above {bins.edges[code - 1]:.4g}" if high else f"below {bins.edges[code]:.4g}"
    value = bins.values[code] if bins.edges is None else f"{bins.values[code]:g}"
    return f"is {value}" + ("" if threshold == levels else " or more" if high else " or less")
