"""What the log could not show, said plainly."""

from collections.abc import Iterator

import numpy as np

from kingpost.critical.analysis import Analysis
from kingpost.critical.findings import counted, in_words
from kingpost.critical.rotation import deviance
from kingpost.critical.skill import Skill
from kingpost.critical.views import LOW, MOST_STATES

_USUAL_UNAVAILABILITY = 0.05


def detection_limit(analysis: Analysis) -> int | None:
    """The fewest episodes that a further component must lie behind to stand out from the null."""
    study, judgement = analysis.inquiry.study, analysis.judgement
    episodes = analysis.episodes.independent
    unexplained = (
        judgement.explanation.weights[None].missed.sum() / analysis.inquiry.uniform().missed.sum()
    )
    rotations = np.mean([len(set(rows)) for rows in study.referents[:100].tolist()])
    chance = max(_USUAL_UNAVAILABILITY, 1 / rotations)
    # With few episodes the null's own threshold is low, as ties are everywhere, and none passes it.
    threshold = max(judgement.test.threshold, 2 * np.log(len(analysis.components) / 0.05))
    for caused in range(1, episodes + 1):
        count = min(episodes, caused + unexplained * episodes)
        mean = chance * count
        if deviance(caused + chance * (count - caused), mean, mean * (1 - chance)) > threshold:
            return caused
    return None


def caveats(analysis: Analysis, limit: int | None, skill: Skill | None) -> Iterator[str]:
    episodes, judgement = analysis.episodes, analysis.judgement
    count = f"{counted(len(episodes.starts), 'episode')}"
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
    if skill is None:
        yield "Skill on held-out rows cannot be measured: one part of the log has no failure."
    else:
        held_out = "later" if analysis.timeline.ordered else "other"
        base = f", against a base rate of {skill.base:.2g}" if skill.base else ""
        yield (
            f"Run on 70% of the rows, the method's {skill.measure} on the {skill.rows:,} "
            f"{held_out} ones is {skill.value:.2f}{base}."
        )
    if judgement.named and analysis.log.outcome.dtype == bool:
        structure = analysis.structure
        if (rest := 1 - structure.avoidable.sum() / structure.duration.sum()) >= 0.05:
            yield f"The critical components do not account for {rest:.0%} of the downtime."
    yield from doubts(analysis)
    yield from _coding(analysis)


def doubts(analysis: Analysis) -> Iterator[str]:
    """Those that bear on any decision taken from the analysis."""
    log = analysis.log
    if echoes := analysis.names(sorted(analysis.readings.echoes)):
        yield (
            f"Left out because it merely repeats {log.outcome_name}: {in_words(echoes)}. That is a "
            "copy or an effect of the label, or else the only cause; the log cannot tell which."
        )
    if analysis.judgement.groups:
        yield (
            "The log cannot tell the members of a group apart: some may only fail along with the "
            "rest."
        )
    if analysis.judgement.named:
        yield (
            "These are observed records. A cause that was not logged can make a component that "
            "moves with it look critical."
        )


def set_aside_note(set_aside: dict[str, str]) -> Iterator[str]:
    if listed := [f"{name} ({why})" for name, why in set_aside.items() if "the time" not in why]:
        yield f"Set aside: {in_words(listed)}."


def _coding(analysis: Analysis) -> Iterator[str]:
    parts = analysis.components
    sides = {c: conditions[0].side for c, conditions in analysis.structure.conditions.items()}
    inverted = [
        c
        for c, side in sides.items()
        if side.which == LOW and parts[c].failed_codes.get(side.column) == side.levels - 1
    ]
    if inverted:
        yield (
            f"Risk is higher when {in_words(analysis.names(inverted))} is not in the state taken "
            "as failed. If that state means running, give --failed-state."
        )
    if any(
        2 <= side.levels <= MOST_STATES and not parts[c].failed_codes for c, side in sides.items()
    ):
        yield (
            "For importance measures, MTBF and MTTR, say which state is the failed one with "
            "--failed-state."
        )
