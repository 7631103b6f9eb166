"""Stage two as a whole: select causes overall and by failure mode, then find the victims."""

from dataclasses import replace
from functools import partial

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.evidence import afterwards
from kingpost.failures.critical.inference.recorded import by_the_record
from kingpost.failures.critical.inference.selection import select_causes
from kingpost.failures.critical.inference.timing import is_consequence
from kingpost.failures.critical.inference.verdicts import (
    BYSTANDER,
    CRITICAL,
    NO_EVIDENCE,
    REPEATS_LABEL,
    STAND_IN,
    VICTIM,
    Selection,
)
from kingpost.failures.hazard.components import ATTRIBUTE, PART
from kingpost.failures.hazard.need import bars
from kingpost.failures.outcome import Output, common_modes
from kingpost.runtime.arrays import covered
from kingpost.runtime.parallel import run_here


def judge(design: Design, alpha: float) -> Selection:
    """Select the causes, and test the aftermath for what only follows failures."""
    selection = select_by_kind(design, alpha)
    if not (delay := design.episodes.aftermath):
        return selection
    after = design.causes.each(afterwards, (delay, bars(design.components, alpha)), "Timing")
    verdicts = list(selection.verdicts)
    for c in selection.having(NO_EVIDENCE, BYSTANDER):
        condition = after[c].split.condition
        if after[c].margin > 0 and is_consequence(design, condition, selection.unexplained):
            verdicts[c] = VICTIM
    return replace(selection, verdicts=verdicts, aftermath=after)


def select_by_kind(design: Design, alpha: float) -> Selection:
    """Half of α goes to all failures together, and their kinds share the other half.

    The kinds are the modes of a label, or the slighter falls of an output.
    """
    if design.stops:
        return by_the_record(design, select_causes(design, alpha))
    modes = (
        [] if design.log.modes is None else common_modes(design.log.modes[design.episodes.onsets])
    )
    if not modes and not isinstance(design.outcome, Output):
        return select_causes(design, alpha)
    whole = select_causes(design, alpha / 2)
    # A cause of failures overall is not leakage for one mode, even if it coincides with that mode.
    settled = dict.fromkeys(whole.conditions.keys() - whole.doubts.keys(), PART)
    settled |= {c: role for c, role in whole.roles.items() if role != ATTRIBUTE}
    parts = [
        part._replace(role=settled.get(c, part.role)) for c, part in enumerate(design.components)
    ]
    if isinstance(design.outcome, Output):
        designs = {"": design.of_outcome(design.outcome.slighter())}
    else:
        design = replace(design, causes=replace(design.causes, components=parts))
        designs = {mode: _of_one_mode(design, mode) for mode in sorted(modes)}
    studies = {kind: study for kind, study in designs.items() if study}
    share, copies = alpha / 2 / len(designs), whole.having(REPEATS_LABEL)
    select = partial(select_causes, alpha=share, known_copies=copies)
    selections = run_here(select, list(studies.values()), label="Analysing each mode")
    for selection in selections:
        whole = _joined(whole, selection)
    by_mode = zip(studies, zip(studies.values(), selections, strict=True), strict=True)
    return replace(whole, alpha=alpha, modes=dict(by_mode) if modes else {})


def _joined(whole: Selection, kind: Selection) -> Selection:
    """Merge the causes of one kind of failure into the overall selection."""
    new = kind.conditions.keys() - whole.conditions.keys()
    # Of two indistinguishable components, each selection may have named a different one.
    new -= {k for c, twins in whole.stand_ins.items() if c not in kind.conditions for k in twins}
    verdicts, evidence = list(whole.verdicts), list(whole.evidence)
    for twin in {k for c in new for k in kind.stand_ins.get(c, ())} - whole.conditions.keys():
        verdicts[twin] = STAND_IN
    for c in new:
        verdicts[c], evidence[c] = CRITICAL, kind.evidence[c]
    conditions = whole.conditions | {c: kind.conditions[c] for c in sorted(new)}
    stand_ins = whole.stand_ins | {c: twins for c, twins in kind.stand_ins.items() if c in new}
    doubts = {c: doubt for c, doubt in whole.doubts.items() if c not in new}
    return replace(
        whole,
        verdicts=verdicts,
        evidence=evidence,
        conditions=conditions,
        groups=whole.groups + [group for group in kind.groups if new.issuperset(group.members)],
        stand_ins={c: [k for k in twins if k not in conditions] for c, twins in stand_ins.items()},
        doubts=doubts | {c: doubt for c, doubt in kind.doubts.items() if c in new},
    )


def _of_one_mode(design: Design, mode: str) -> Design | None:
    """The design for one failure mode. Other modes are competing risks, so they are censored."""
    assert design.log.modes is not None
    down, starts, stops, *_ = design.episodes
    other = np.asarray(design.log.modes[starts] != mode)
    return design.within(~covered(starts[other], stops[other], len(down)))
