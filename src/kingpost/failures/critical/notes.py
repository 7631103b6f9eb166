"""What the log could not show, said plainly."""

from collections.abc import Iterator

import numpy as np

from kingpost.failures.critical.inference.circular_shift import deviance
from kingpost.failures.critical.inference.verdicts import VICTIM
from kingpost.failures.critical.result import counted, in_words
from kingpost.failures.critical.skill import Skill
from kingpost.failures.critical.stages import Analysis
from kingpost.failures.exposures.features import LOW, MOST_STATES, Side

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
    if inverted := upside_down(analysis):
        yield (
            f"Risk is lower in the state taken as failed for {in_words(analysis.names(inverted))}. "
            "If that state means running, the importance measures and upkeep are upside down: "
            "give --failed-state."
        )
    episodes = analysis.episodes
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
    if skill is None:
        yield "Skill on held-out rows cannot be measured: one part of the log has no failure."
    else:
        held_out = "later" if analysis.timeline.ordered else "other"
        base = f", against a base rate of {skill.base:.2g}" if skill.base else ""
        yield (
            f"Run on 70% of the rows, the method's {skill.measure} on the {skill.rows:,} "
            f"{held_out} ones is {skill.value:.2f}{base}."
        )
    if analysis.timeline.ordered:
        reach = analysis.timeline.in_words(analysis.inquiry.study.lookbacks[-1])
        yield f"Causes were sought up to {reach} before each failure."
    yield from doubts(analysis)
    if any(
        2 <= side.levels <= MOST_STATES and not analysis.components[c].failed_codes
        for c, side in _sides(analysis).items()
    ):
        yield (
            "For importance measures, MTBF and MTTR, say which state is the failed one with "
            "--failed-state."
        )


def doubts(analysis: Analysis) -> Iterator[str]:
    """Those that bear on any decision taken from the analysis."""
    log, judgement, downtime = analysis.log, analysis.judgement, analysis.structure.downtime
    if echoes := analysis.names(sorted(judgement.echoes)):
        yield (
            f"Left out because it merely repeats {log.outcome_name}: {in_words(echoes)}. That is a "
            "copy or an effect of the label, or else the only cause; the log cannot tell which."
        )
    if not judgement.named:
        if VICTIM in judgement.verdicts:
            yield "If the label's clock runs ahead of the signals', the victims may be causes."
        return
    if (
        log.outcome.dtype == bool
        and (rest := 1 - downtime.avoidable.sum() / downtime.duration.sum()) >= 0.05
    ):
        yield f"The critical components do not account for {rest:.0%} of the downtime."
    lengths = np.sort(np.bincount(downtime.episode, downtime.duration))
    if len(lengths) >= 15 and (share := lengths[-3:].sum() / lengths.sum()) > 0.5:
        yield f"Three outages make up {share:.0%} of the downtime, so shares of it rest on them."
    if judgement.groups:
        yield (
            "The log cannot tell the members of a group apart: some may only fail along with the "
            "rest."
        )
    yield (
        "These are observed records. If a cause was not logged, something that moves with it, or "
        "that it knocks out at once, can look critical."
    )


def set_aside_note(set_aside: dict[str, str]) -> Iterator[str]:
    if listed := [f"{name} ({why})" for name, why in set_aside.items() if "the time" not in why]:
        yield f"Set aside: {in_words(listed)}."


def _sides(analysis: Analysis) -> dict[int, Side]:
    return {c: conditions[0].side for c, conditions in analysis.structure.conditions.items()}


def upside_down(analysis: Analysis) -> list[int]:
    """The critical components whose risk lies in the state that is not taken as failed."""
    parts = analysis.components
    return [
        c
        for c, side in _sides(analysis).items()
        if side.which == LOW and parts[c].failed_codes.get(side.column) == side.levels - 1
    ]
