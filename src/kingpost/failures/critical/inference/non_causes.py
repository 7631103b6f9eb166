"""Signals that come with failures, but are no cause of them: normal running states, and repairs."""

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.evidence import CLEAR, Split
from kingpost.failures.critical.inference.timing import Timing, time_component
from kingpost.failures.hazard.components import NORMAL, REPAIR
from kingpost.failures.hazard.features import CHANGE, NOW, Condition
from kingpost.records.columns.labels import is_no

_MOMENTARY = 0.9  # of its spells last one row
_PREVENTIVE = 0.1  # of a repair's occasions, at least, come with no failure
# the least share of its failures that a condition precedes; its least lift
_FORETOLD, _BEYOND_CHANCE = 0.5, 3
_MOST_COMPARED = 50


def find_non_causes(design: Design, alone: list[Split]) -> dict[int, str]:
    """The components that are repairs or normal states, with that role."""
    parts = design.components
    found = {c: part.role for c, part in enumerate(parts) if part.role in (NORMAL, REPAIR)}
    strong = [c for c, one in enumerate(alone) if one.gain >= CLEAR and c not in found]
    strong = sorted(strong, key=lambda c: -alone[c].gain)[:_MOST_COMPARED]
    states = [c for c in strong if alone[c].condition.direction.levels <= 2 and not parts[c].role]
    # A listed event whose absence goes with failures is the running state.
    listed = _listed_events(design).intersection(states)
    found |= {c: NORMAL for c in listed if is_absence(design, alone[c].condition)}
    timings = {c: time_component(design, c) for c in states if c not in found}
    instant = (c for c, timing in timings.items() if _is_instant(design, c, timing))
    moments = [c for c in instant if is_momentary(design, alone[c].condition)]
    earlier = [alone[c].condition for c in strong if c not in moments and c not in found]
    for c in moments:
        if _repeats_a_mode(design, c) or _is_foretold(design, timings[c], earlier):
            found[c] = REPAIR
    return {c: role for c, role in found.items() if role}


def is_momentary(design: Design, condition: Condition) -> bool:
    """Whether a condition marks point events, and not a state that lasts."""
    starts, stops = design.timeline.runs(design.holds(condition.lasting))
    return bool(len(starts) and np.mean(stops - starts == 1) >= _MOMENTARY)


def is_absence(design: Design, condition: Condition) -> bool:
    """Whether the condition is that a signal is off: 0, false or no."""
    values = design.log.signals.bins[condition.direction.column].values
    return any(code < len(values) and is_no(values[code]) for code in condition.codes)


def _listed_events(design: Design) -> set[int]:
    """The components that are events of a list, unless the user has given them a role."""
    names = design.log.listed
    return {c for c, part in enumerate(design.components) if part.name in names and not part.role}


def _is_instant(design: Design, component: int, timing: Timing) -> bool:
    """Whether a component turns abnormal in the very rows in which failures start."""
    tied = timing.simultaneous()
    return bool(tied.any() and not timing.since[tied].any() and not design.is_stop(component))


def _repeats_a_mode(design: Design, component: int) -> bool:
    """Whether a listed event is named after a failure mode, as its work order would be."""
    name, modes = design.components[component].name, design.log.modes
    listed = modes.categories if modes is not None and name in design.log.listed else ()
    return any(name.endswith(f" {mode}") for mode in listed)


def _is_foretold(design: Design, timing: Timing, conditions: list[Condition]) -> bool:
    """Whether an often harmless event is predicted by one of `conditions`, as a repair is.

    A demand that finds a standby failed is often harmless too, but it occurs whatever the standby's
    state.
    """
    tied, risk_set = design.episodes.onsets[timing.simultaneous()], design.causes.risk_set
    if timing.harmless < _PREVENTIVE * (timing.harmless + len(tied)):
        return False
    occasions = np.flatnonzero(
        design.holds(Condition(timing.direction, NOW, timing.direction.levels))
    )
    for condition in conditions:
        state = condition.lasting if condition.feature == CHANGE else condition
        if design.holds(state, tied).mean() >= _FORETOLD:
            usual = np.average(design.holds(state, risk_set.sample), weights=risk_set.sample_time)
            if design.holds(state, occasions).mean() >= _BEYOND_CHANCE * usual:
                return True
    return False
