"""What each component is: a part that fails, a gauge that only warns, or neither."""

from collections.abc import Mapping

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.non_causes import (
    is_momentary,
)
from kingpost.failures.critical.inference.timing import Timing
from kingpost.failures.critical.inference.verdicts import Selection
from kingpost.failures.hazard.components import GAUGE, PART
from kingpost.files import cells
from kingpost.files.names import words
from kingpost.kernels.bins import MOST_STATES, Bins
from kingpost.runtime.arrays import Flags

_WARNING_WORDS = words("warn warning warnings")
# A member is *idle* when it is abnormal and no failure follows. Every link of a cascade is so at
# times. One whose idle share exceeds this multiple of the lowest, plus this margin, is no link.
_TIMES_AS_IDLE, _MORE_IDLE = 3, 0.1
_SELDOM_IDLE = 0.15  # A member that is idle less than this is enough alone.
_PRESENT, _OWN_FAILURES = 0.8, 0.1  # shares of that member's failures


def assign_roles(design: Design, selection: Selection, abnormal: Mapping[int, Flags]) -> list[str]:
    """Each component's role: as the user gave it, or else as the log shows it."""
    given = {c: part.role for c, part in enumerate(design.components) if part.role}
    settled = selection.roles | given
    roles = [
        settled.get(c) or _on_its_own(design, selection, c) for c in range(len(design.components))
    ]
    for group in selection.groups:
        parts = {c: abnormal[c] for c in group.members if roles[c] == PART}
        for c in _no_links(design, parts) - settled.keys():
            roles[c] = PART if design.is_stop(c) else GAUGE
    return roles


def _on_its_own(design: Design, selection: Selection, component: int) -> str:
    part = design.components[component]
    if design.is_stop(component):
        return PART
    if _is_reading(design.log.signals.bins[part.columns[0]]) or words(part.name) & _WARNING_WORDS:
        return GAUGE
    # An event that is over well before the failure starts has only announced it.
    first = selection.conditions.get(component, [None])[0]
    if first and first.feature.lookback and is_momentary(design, first):
        waits = Timing.of(design, first).since[design.holds(first, design.episodes.onsets)]
        return GAUGE if np.median(waits) > design.episodes.tolerance else PART
    return PART


def _is_reading(bins: Bins) -> bool:
    """Whether its values are measurements. The codes of states are few, whole and small."""
    if len(bins) > MOST_STATES:
        return bins.edges is not None
    numbers = np.array([cells.number(str(value)) for value in bins.values], float)
    return bool(np.any(numbers % 1 > 0) or (len(bins) > 2 and np.min(abs(numbers)) > MOST_STATES))


def _no_links(design: Design, members: Mapping[int, Flags]) -> set[int]:
    """The members of a group that are not links of its cascade, judged against the least idle."""
    if len(members) < 2:
        return set()
    idle = {c: _idle_share(design, abnormal) for c, abnormal in members.items()}
    surest = min(idle, key=idle.__getitem__)
    found = {c for c in members if idle[c] > _TIMES_AS_IDLE * idle[surest] + _MORE_IDLE}
    onsets = design.episodes.onsets[members[surest][design.episodes.onsets]]
    if len(onsets) and idle[surest] <= _SELDOM_IDLE:
        for c, failed in members.items():
            # One that is often absent may be a cause in its own right, with failures of its own.
            alone = np.sum((failed & ~members[surest])[design.episodes.onsets])
            if failed[onsets].mean() < _PRESENT and alone <= _OWN_FAILURES * len(onsets):
                found.add(c)
    return found


def _idle_share(design: Design, abnormal: Flags) -> float:
    """Of its abnormal rows, the share in which the system runs and no failure is about to start."""
    (starts, stops), rows = design.timeline.runs(abnormal), np.flatnonzero(abnormal)
    onsets, ends = design.episodes.onsets, np.repeat(stops, stops - starts)
    coming = np.append(onsets, np.inf)[np.searchsorted(onsets, rows)]
    idle = ~design.episodes.down[rows] & (coming >= ends + design.episodes.tolerance)
    return float(idle.sum() / max(len(rows), 1))
