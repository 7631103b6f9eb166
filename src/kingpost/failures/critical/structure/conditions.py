"""When a critical component counts as abnormal, as a rule for rows and in the user's words."""

from itertools import groupby

import numpy as np

from kingpost.failures.critical.inference.selection import NEEDED, Explanation, Inquiry, Lead
from kingpost.failures.exposures.components import Component
from kingpost.failures.exposures.features import (
    CHANGE,
    HIGH,
    LOW,
    MOST_STATES,
    NOW,
    RECENT,
    STEP,
    Condition,
)
from kingpost.failures.timeline import Flags, Timeline
from kingpost.kernels.bins import MISSING

_LOOKBACK_DISCOUNT = 2 / 3


def abnormal_conditions(
    inquiry: Inquiry, explanation: Explanation, component: int, in_group: bool
) -> list[Condition]:
    """The best condition of each side that matters, with no lookback if none is needed."""
    leads = inquiry.leads(
        component, inquiry.uniform() if in_group else explanation.without(component)
    )

    def merit(lead: Lead) -> float:
        return lead.gain * (1 if lead.condition.view < RECENT else _LOOKBACK_DISCOUNT)

    lasting = (lead for lead in leads if lead.condition.view != CHANGE)
    sides = [max(own, key=merit) for _, own in groupby(lasting, lambda lead: lead.condition.side)]
    best, *others = sorted(sides, key=merit, reverse=True)
    # The far end of a band counts too. "It was low just before it rose" does not.
    others = [
        lead
        for lead in others
        if lead.gain >= max(2 * NEEDED, best.gain / 5)
        and (lead.condition.view == NOW or lead.condition.side.column != best.condition.side.column)
    ]
    return [lead.condition for lead in (best, *others)]


def abnormal_rows(inquiry: Inquiry, timeline: Timeline, conditions: list[Condition]) -> Flags:
    everywhere = timeline.moments(np.arange(len(timeline.unit)))
    return np.asarray(np.any([inquiry.holds(condition, everywhere) for condition in conditions], 0))


def describe(
    inquiry: Inquiry, timeline: Timeline, conditions: list[Condition], component: Component
) -> str:
    """Such as "above 2.6, or below -2.6". Signals are named unless they are the component."""
    phrases = []
    for condition in conditions:
        signal = inquiry.signals.names[condition.side.column]
        phrase = _reading(inquiry, condition, component)
        if span := inquiry.study.span(condition.view):
            phrase += f" within the last {timeline.in_words(span)}"
        phrases.append(phrase if signal == component.name else f"{signal} {phrase}")
    return ", or ".join(phrases)


def _reading(inquiry: Inquiry, condition: Condition, component: Component) -> str:
    (column, which, levels, _), view, least = condition
    bins = inquiry.signals.bins[column]
    if which == MISSING:
        return "missing"
    only = which if which >= 0 else (levels - 1) * (which == HIGH) if least >= levels else MISSING
    if component.failed_codes.get(column) == only:
        return "failed"
    if which not in (HIGH, LOW):
        return f"is {bins.values[which]}"
    if view == STEP:
        return f"after a sudden {'rise' if which == HIGH else 'drop'}"
    least = min(least, levels)
    code = least - 1 if which == HIGH else levels - least
    if bins.edges is not None and levels > MOST_STATES and least > 1:
        return (
            f"above {bins.edges[code - 1]:.4g}"
            if which == HIGH
            else f"below {bins.edges[code]:.4g}"
        )
    value = bins.values[code] if bins.edges is None else f"{bins.values[code]:g}"
    return f"is {value}" + ("" if least == levels else " or more" if which == HIGH else " or less")
