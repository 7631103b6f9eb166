"""Stage two as a whole: the causes of all failures, those of each mode, and what only follows."""

from dataclasses import replace
from functools import partial

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.max_t import max_t_test
from kingpost.failures.critical.inference.stepwise import unexplained
from kingpost.failures.critical.inference.timing import is_consequence
from kingpost.failures.critical.inference.verdicts import (
    BYSTANDER,
    CRITICAL,
    NO_EVIDENCE,
    REPEATS_LABEL,
    VICTIM,
    Selection,
    select_causes,
)
from kingpost.failures.exposures.components import ATTRIBUTE, NORMAL, PART, REPAIR
from kingpost.failures.exposures.features import HIGH, NOW, Condition
from kingpost.failures.outcome import common_modes
from kingpost.runtime.arrays import Floats, covered
from kingpost.runtime.parallel import run_here, together

_RECORDED = 0.01  # of the downtime


def judge(design: Design, alpha: float) -> Selection:
    """Select the causes, and test the aftermath for what only follows failures."""
    if not (delay := design.episodes.aftermath):
        return select_by_mode(design, alpha)
    weights: dict[int | None, Floats] = {None: unexplained(design, None).case[None]}
    selection, after = together(
        partial(select_by_mode, design, alpha), partial(max_t_test, design, weights, alpha, delay)
    )
    verdicts = list(selection.verdicts)
    for c in set(after.passed(alpha)).intersection(selection.having(NO_EVIDENCE, BYSTANDER)):
        if is_consequence(design, after.findings[c].condition, selection.subset.without(c)):
            verdicts[c] = VICTIM
    return replace(selection, verdicts=verdicts, aftermath=after)


def select_by_mode(design: Design, alpha: float) -> Selection:
    """Half of α goes to all failures together, and the modes share the other half."""
    if not (modes := _common_modes(design)):
        return _with_recorded_stops(design, select_causes(design, alpha))
    whole = select_causes(design, alpha / 2)
    # What the whole log shows to be a cause is no copy of one mode, though it may equal it.
    settled = dict.fromkeys(whole.conditions.keys() - whole.doubts.keys(), PART)
    settled |= {c: role for c, role in whole.roles.items() if role != ATTRIBUTE}
    parts = [own._replace(role=settled.get(c, own.role)) for c, own in enumerate(design.components)]
    designs = {mode: _of_one_mode(replace(design, components=parts), mode) for mode in modes}
    studies = {mode: own for mode, own in designs.items() if own}
    select = partial(
        select_causes, alpha=alpha / 2 / len(modes), copies=whole.having(REPEATS_LABEL)
    )
    selections = run_here(select, list(studies.values()), label="Analysing each mode")
    verdicts, p_values = list(whole.verdicts), 2 * whole.p_values
    conditions, doubts = dict(whole.conditions), dict(whole.doubts)
    for own in selections:
        p_values = np.fmin(p_values, 2 * len(modes) * own.p_values)
        for c in own.conditions.keys() - conditions.keys():
            verdicts[c], conditions[c] = CRITICAL, own.conditions[c]
            doubts.pop(c, None)
            doubts |= {c: own.doubts[c]} if c in own.doubts else {}
    return replace(
        whole,
        verdicts=verdicts,
        p_values=p_values.clip(max=1),
        conditions=conditions,
        doubts=doubts,
        elsewhere=whole.elsewhere | conditions.keys() - whole.conditions.keys(),
        modes=dict(zip(studies, zip(studies.values(), selections, strict=True), strict=True)),
    )


def _with_recorded_stops(design: Design, selection: Selection) -> Selection:
    """A cause that its own list shows to have opened outages, or held them alone, needs no test.

    One long stop, or one bad day's burst, is a single case however much it cost.
    """
    if (stops := design.stops) is None:
        return selection
    causes = [c for c in range(len(design.components)) if design.is_stop(c)]
    count = np.zeros(len(stops.outage), np.int32)
    for c in causes:
        count += design.stopped_by(design.signals([c]))
    alone, least = stops.duration * (count == 1), _RECORDED * stops.duration.sum()
    opened = np.bincount(np.searchsorted(stops.outage, stops.outage), stops.duration, len(alone))
    verdicts, added = list(selection.verdicts), {}
    for c in set(causes) - selection.conditions.keys():
        barred = design.components[c].role in (NORMAL, REPAIR)
        is_open = design.stopped_by(design.signals([c]))
        if not barred and max(alone @ is_open, opened @ is_open) >= least > 0:
            ways = [one for one in design.components[c].directions if one.which == HIGH]
            verdicts[c], added[c] = CRITICAL, [Condition(one, NOW, one.levels) for one in ways]
    return replace(
        selection,
        verdicts=verdicts,
        p_values=np.where(np.isin(range(len(verdicts)), list(added)), np.nan, selection.p_values),
        conditions=selection.conditions | added,
        roles={c: role for c, role in selection.roles.items() if c not in added},
        doubts={c: doubt for c, doubt in selection.doubts.items() if c not in added},
        elsewhere=selection.elsewhere.union(added),
    )


def _common_modes(design: Design) -> list[str]:
    """The modes that start enough failures on their own to be studied."""
    if (modes := design.log.modes) is None:
        return []
    return sorted(common_modes(modes[design.episodes.onsets]))


def _of_one_mode(design: Design, mode: str) -> Design | None:
    """Other failures are competing risks: their rows are neither cases nor referents."""
    assert design.log.modes is not None
    down, starts, stops, *_ = design.episodes
    other = np.asarray(design.log.modes[starts] != mode)
    return design.within(~covered(starts[other], stops[other], len(down)))
