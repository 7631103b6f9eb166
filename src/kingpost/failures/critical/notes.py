"""The notes of a result: what the log could not show."""

from collections.abc import Iterator

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.verdicts import CRITICAL, REPEATS_LABEL, VICTIM, Selection
from kingpost.failures.critical.skill import HELD_OUT
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.failures.exposures.features import HIGH, LOW
from kingpost.failures.outcome import Skill
from kingpost.kernels.bins import MOST_STATES
from kingpost.records.labels import is_yes
from kingpost.records.log import Log
from kingpost.runtime.text import counted, in_words

_UNEXPLAINED = 0.05  # A smaller share of the downtime is not worth a note.
_MANY_EPISODES = 15  # Among fewer, three will often make up half of the downtime.


def caveats(design: Design, structure: Structure, limit: int | None) -> Iterator[str]:
    """Notes on the evidence for the verdicts. The first says how much of it there is."""
    episodes, lookbacks = design.episodes, design.sample.lookbacks
    count = counted(len(episodes.starts), "episode")
    if episodes.independent < len(episodes.starts):
        count += f", or {episodes.independent:,} if quick relapses are not counted"
    if len(episodes.starts) == 1:
        yield (
            "There is one episode. Anything that changed at that time fits it, so the ranking is "
            "a lead and not a finding."
        )
    elif limit is None:
        yield f"There are only {count}: too few to be sure of any cause."
    else:
        yield (
            f"There are {count}. A component that is failed 5% of the time could be missed unless "
            f"it lies behind about {limit} or more."
        )
    if lookbacks:
        reach = design.timeline.in_words(lookbacks[-1])
        yield f"Causes were sought up to {reach} before each failure."
    bins, names = design.log.signals.bins, design.log.signals.names
    states = {
        j: bins[j].values[own.failed_codes[j]]
        for own in structure.parts(design)
        for j in own.presumed
    }
    if unusual := [f"{names[j]} is {state}" for j, state in states.items() if not is_yes(state)]:
        yield (
            f"Taken as failed, as the riskier or else the rarer state: {in_words(unusual)}. "
            "--failed-state says otherwise."
        )
    if inverted := upside_down(design, structure):
        yield (
            f"Risk is lower in the state taken as failed for {in_words(design.names(inverted))}. "
            "If that state means running, the importance measures and MTBF are upside down: "
            "give --failed-state."
        )
    if any(
        2 <= own[0].direction.levels <= MOST_STATES and not design.components[c].failed_codes
        for c, own in structure.conditions.items()
    ):
        yield (
            "For importance measures, MTBF and MTTR, say which state is the failed one with "
            "--failed-state."
        )


def skill_note(design: Design, skill: Skill | None) -> str:
    if skill is None:
        return "Skill on held-out rows cannot be measured: one part of the log has no failure."
    base = f", against a base rate of {skill.base:.2g}" if skill.base else ""
    return (
        f"Run on {1 - HELD_OUT:.0%} of the rows, the method's {skill.measure} on the "
        f"{skill.rows:,} {'later' if design.sample.lookbacks else 'other'} ones is "
        f"{skill.value:.2f}{base}."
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
    if CRITICAL not in selection.verdicts:
        if VICTIM in selection.verdicts:
            yield "If the label's clock runs ahead of the signals', the victims may be causes."
        return
    rest = 1 - downtime.avoidable.sum() / downtime.duration.sum()
    if structure.shares and rest >= _UNEXPLAINED:
        yield f"The critical components do not account for {rest:.0%} of the downtime."
    lengths = np.sort(downtime.lengths)
    if len(lengths) >= _MANY_EPISODES and (share := lengths[-3:].sum() / lengths.sum()) > 0.5:
        yield f"Three outages make up {share:.0%} of the downtime, so shares of it rest on them."
    if selection.groups:
        yield (
            "The log cannot tell the members of a group apart: some may only fail along with the "
            "rest."
        )
    yield (
        "These are observed records. If a cause was not logged, something that moves with it, or "
        "that it knocks out at once, can look critical."
    )


def reading_notes(log: Log) -> Iterator[str]:
    """What was set aside, and what was assumed in reading the log."""
    if listed := [
        f"{name} ({why})" for name, why in log.set_aside.items() if "the time" not in why
    ]:
        yield f"Set aside: {in_words(listed)}."
    yield from log.notes


def upside_down(design: Design, structure: Structure) -> list[int]:
    """The critical components whose risk lies at the other end from the state called failed."""
    parts = structure.parts(design)
    directions = {c: own[0].direction for c, own in structure.conditions.items()}
    return [
        c
        for c, (column, which, levels, _) in directions.items()
        if parts[c].failed_codes.get(column, -1) == {LOW: levels - 1, HIGH: 0}.get(which)
    ]
