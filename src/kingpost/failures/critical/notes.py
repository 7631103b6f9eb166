"""The notes of a result: what the log could not show."""

from collections.abc import Iterator

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.verdicts import CRITICAL, REPEATS_LABEL, VICTIM, Selection
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.failures.hazard.components import NORMAL, PART, REPAIR
from kingpost.kernels.bins import MISSING
from kingpost.records.columns.labels import is_yes
from kingpost.records.views.log import Log
from kingpost.runtime.text import counted, in_words

_UNEXPLAINED = 0.05  # A smaller share of the downtime is not worth a note.
_MANY_EPISODES = 15  # Among fewer, three will often make up half of the downtime.


def caveats(
    design: Design, selection: Selection, structure: Structure, limit: int | None
) -> Iterator[str]:
    """Notes on the evidence for the verdicts. The first says what it could not have shown."""
    episodes, reach = design.episodes, design.causes.risk_set.reach
    total = len(design.outcome.outages)
    count = counted(total, "episode" if design.outcome.continuous else "failure")
    if design.stops:
        yield "The list names the cause of each stop, so these verdicts are a matter of record."
    elif total == 1:
        yield (
            "There is one episode. Anything that changed at that time fits it, so take the ranking "
            "as a lead and not a finding."
        )
    elif limit is None:
        relapses = f", or {episodes.independent:,} less quick relapses" * (
            episodes.independent < total
        )
        yield f"There are only {count}{relapses}: too few to be sure of any cause. Log for longer."
    else:
        slow = f", or that acts more than {design.timeline.in_words(reach)} ahead," if reach else ""
        yield (
            f"A part that is behind fewer than about {limit} of the {count}{slow} could be "
            "missed. One that is failed over a twentieth of the time needs more, and so does a "
            "reading. To clear a component that is not named, log for longer."
        )
    bins, names = design.log.signals.bins, design.log.signals.names
    states = {
        j: in_words(map(str, bins[j].values[list(codes)]), "or")
        for c, part in enumerate(structure.parts(design))
        for j, codes in part.failed_codes.items()
        if j in part.presumed
        and structure.roles[c] == PART
        and MISSING not in codes
        and c in structure.conditions
    }
    if unusual := [f"{names[j]} is {state}" for j, state in states.items() if not is_yes(state)]:
        yield (
            f"Taken as failed, as the riskier or else the rarer state: {in_words(unusual)}. "
            "If that is wrong, give --failed-state."
        )
    if inverted := upside_down(design, structure):
        yield (
            f"Risk is lower in the state taken as failed for {in_words(design.names(inverted))}. "
            "If that state means running, the importance measures and MTBF are upside down: "
            "leave out --failed-state."
        )
    if modes := selection.modes:
        pure = sum(len(study.episodes.onsets) for study, _ in modes.values())
        if rest := len(episodes.onsets) - pure:
            yield (
                f"{counted(rest, 'failure')} of a rare mode, or of two at once, count only in the "
                "analysis of all modes together."
            )


def doubts(design: Design, selection: Selection, structure: Structure) -> Iterator[str]:
    """Notes that bear on any decision that is taken from the verdicts."""
    downtime = structure.downtime
    if copies := design.names(selection.having(REPEATS_LABEL)):
        yield (
            f"Left out because it merely repeats {design.log.outcome_name}: {in_words(copies)}. "
            "That is a copy or an effect of the label, or else the only cause; the log cannot "
            "tell which."
        )
    for role, what in (NORMAL, "normal running"), (REPAIR, "repairs"):
        if excused := [c for c in selection.having(VICTIM) if selection.roles.get(c) == role]:
            yield (
                f"Taken for {what}, and so not blamed: {in_words(design.names(excused))}. If one "
                "is a part that fails, say so with --role."
            )
    if CRITICAL not in selection.verdicts:
        if VICTIM in selection.verdicts:
            yield "If the label's clock runs ahead, the victims may be causes: give --tolerance."
        return
    rest = 1 - downtime.avoidable.sum() / downtime.duration.sum()
    if structure.shares and structure.elements and rest >= _UNEXPLAINED:
        unexplained = downtime.rows[~downtime.behind.any(0)]
        hidden = design.names(
            c for c, blank in structure.unknown.items() if blank[unexplained].any()
        )
        yield f"The critical components do not account for {rest:.0%} of the downtime." + (
            f" Blanks hide the state of {in_words(hidden)} in some of it."
            if hidden
            else " Its cause is too weak to show, or is not logged."
        )
    if structure.on_duty:
        yield (
            f"{in_words(design.names(sorted(structure.on_duty)))} take turns on duty. Standing by "
            "is no failure: only a stop that takes the system down counts as one."
        )
    lengths = np.sort(downtime.lengths)
    if len(lengths) >= _MANY_EPISODES and (share := lengths[-3:].sum() / lengths.sum()) > 0.5:
        yield f"Three outages make up {share:.0%} of the downtime. Check that those are real."
    if selection.groups:
        yield (
            "The log cannot tell the members of a group apart: some may only fail along with the "
            "rest. Check how they are connected."
        )


def reading_notes(log: Log) -> Iterator[str]:
    """What was set aside, and what was assumed in reading the log."""
    if listed := [
        f"{name} ({why})" for name, why in log.set_aside.items() if "the time" not in why
    ]:
        yield f"Set aside: {in_words(listed)}."
    yield from log.notes


def upside_down(design: Design, structure: Structure) -> list[int]:
    """The critical components whose risk does not rise in the state that the user calls failed."""
    return [
        c
        for c, (first, *_) in structure.conditions.items()
        if (column := first.direction.column) in design.components[c].given
        and first.feature.partner is None
        and design.components[c].failed_codes[column][0] not in first.codes
    ]
