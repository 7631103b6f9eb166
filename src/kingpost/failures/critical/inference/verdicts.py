"""The `Selection`: a verdict on each component.

Three questions decide it. Is the component related to the onsets at all? `max_t` answers, with the
family-wise guarantee. Does it come before them? `timing` answers. Is it needed to explain them,
given the others? `stepwise` answers, with BART.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.gain import Split
from kingpost.failures.critical.inference.groups import Group, find_groups
from kingpost.failures.critical.inference.leakage import find_leakage
from kingpost.failures.critical.inference.max_t import MaxT, max_t_test
from kingpost.failures.critical.inference.stepwise import Subset, scan, select_stepwise, unexplained
from kingpost.failures.critical.inference.timing import (
    Simultaneous,
    find_simultaneous,
    is_consequence,
)
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import together

CRITICAL, VICTIM, BYSTANDER = "critical", "victim", "bystander"
REPEATS_LABEL, NO_EVIDENCE = "repeats the label", "no evidence"
DEFAULT_ALPHA = 0.05
_STILL_ADDS = 0.25  # of the gain that it has alone
_ALPHAS = 0.001, 0.5  # Below the least, the null would need too many replicates.


@dataclass(frozen=True, eq=False)
class Selection:
    """Each component's verdict, with the evidence for it."""

    verdicts: list[str]
    """By component."""
    groups: list[Group]
    """Of critical components."""
    subset: Subset
    test: MaxT
    divergence: Floats
    """By component: how differently it reads while the system is down."""
    aftermath: MaxT | None = None
    """The same test on the rows that follow each case."""

    def having(self, verdict: str) -> list[int]:
        return [c for c, own in enumerate(self.verdicts) if own == verdict]


def check_alpha(alpha: float) -> float:
    if not _ALPHAS[0] <= alpha <= _ALPHAS[1]:
        raise InputError(f"--alpha must lie between {_ALPHAS[0]} and {_ALPHAS[1]}, not {alpha}.")
    return alpha


def judge(design: Design, alpha: float) -> Selection:
    """Stage two: select the causes, and test the aftermath for what only follows failures."""
    if not (delay := design.episodes.aftermath):
        return select_causes(design, alpha)
    weights: dict[int | None, Floats] = {None: unexplained(design, None).case[None]}
    selection, after = together(
        partial(select_causes, design, alpha), partial(max_t_test, design, weights, alpha, delay)
    )
    verdicts = list(selection.verdicts)
    for c in after.passed(alpha):
        if verdicts[c] in (NO_EVIDENCE, BYSTANDER):
            follows = is_consequence(
                design, after.findings[c].condition, selection.subset.without(c)
            )
            verdicts[c] = VICTIM if follows else BYSTANDER
    return replace(selection, verdicts=verdicts, aftermath=after)


def select_causes(design: Design, alpha: float) -> Selection:
    """The verdicts that the rows up to each case allow."""
    baseline = unexplained(design, {})
    alone, (copies, divergence) = scan(design, baseline), find_leakage(design)
    instant = find_simultaneous(design, alone)
    copies |= instant.with_all & instant.only_then
    allowed, subset = _select_without_effects(design, alone, copies, instant)

    weights = {c: np.array([baseline.case, own.case]) for c, own in subset.weights.items()}
    test = max_t_test(design, weights, alpha)
    possible = [
        c
        for c in test.passed(alpha)
        if c in allowed
        and not is_consequence(design, test.findings[c].condition, subset.without(c))
    ]
    # A bystander is one that critical components explain. So a coincidence or a consequence must
    # not explain anything away.
    if possible and not subset.members.keys() <= set(possible):
        subset = select_stepwise(design, alone, possible)
    named = {c for c in possible if subset.splits[c].gain >= subset.needed[c]}
    # Between them, the members of a group may be needed though none is on its own.
    groups = find_groups(design, possible, named)
    groups = [one for one in groups if (named | subset.members.keys()) & set(one.members)]
    named.update(*(group.members for group in groups))

    verdicts = np.full(len(alone), NO_EVIDENCE, object)
    verdicts[test.passed(alpha)] = VICTIM
    verdicts[possible] = BYSTANDER
    verdicts[list(named)] = CRITICAL
    verdicts[list(copies)] = REPEATS_LABEL
    return Selection(verdicts.tolist(), groups, subset, test, divergence)


def _select_without_effects(
    design: Design, alone: list[Split], copies: set[int], instant: Simultaneous
) -> tuple[set[int], Subset]:
    """The components that may be causes, and those of them that BART selects.

    An instant effect explains the onsets better than their causes do, so the others go first. It
    is no effect, but part of several cut sets, if it is often harmless and they cannot replace it.
    """
    allowed = set(range(len(alone))) - copies - instant.with_any_cause
    subset = select_stepwise(design, alone, allowed)
    doubtful = instant.with_any_cause - instant.only_then - copies
    if cleared := {c for c in doubtful if subset.splits[c].gain >= _STILL_ADDS * alone[c].gain}:
        subset = select_stepwise(design, alone, allowed | cleared)
    return allowed | cleared, subset
