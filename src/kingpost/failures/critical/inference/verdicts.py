"""The `Selection`: a verdict on each component."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.groups import Group, find_groups
from kingpost.failures.critical.inference.leakage import find_leakage
from kingpost.failures.critical.inference.max_t import MaxT, max_t_test
from kingpost.failures.critical.inference.stepwise import Subset, scan, select_stepwise, unexplained
from kingpost.failures.critical.inference.timing import RARELY, find_movers, follows, trails
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import together

CRITICAL, VICTIM, BYSTANDER = "critical", "victim", "bystander"
REPEATS_LABEL, NO_EVIDENCE = "repeats the label", "no evidence"
DEFAULT_ALPHA = 0.05
_ALPHAS = 0.001, 0.5  # Below the least, the null would need too many replicates.


@dataclass(frozen=True, eq=False)
class Selection:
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


def select_causes(design: Design, alpha: float) -> Selection:
    copies, divergence = find_leakage(design)
    baseline = unexplained(design, {})
    alone = scan(design, baseline)
    movers = find_movers(design, alone)
    copies |= {
        c for c, m in movers.items() if m.with_all and m.harmless < RARELY and not m.with_any_cause
    }
    everyone = set(range(len(alone))) - copies
    suspects = {c for c, mover in movers.items() if mover.with_any_cause}
    subset = select_stepwise(design, alone, everyone - suspects)
    effects = {
        c
        for c in suspects
        if min(movers[c].harmless, subset.splits[c].gain / alone[c].gain) < RARELY
    }
    if effects != suspects:
        subset = select_stepwise(design, alone, everyone - effects)
    weights = {c: np.array([baseline.case, own.case]) for c, own in subset.weights.items()}
    test = max_t_test(design, weights, alpha)
    related = [c for c in np.flatnonzero(test.p_values <= alpha).tolist() if c not in copies]
    possible = [
        c
        for c in related
        if c not in effects and not trails(design, test.findings[c].condition, subset.without(c))
    ]
    if possible and not subset.members.keys() <= set(possible):
        # What may be a coincidence must not explain anything away.
        subset = select_stepwise(design, alone, possible)
    named = {c for c in possible if subset.splits[c].gain >= subset.needed[c]}
    if possible and not named:
        named = {max(possible, key=lambda c: test.findings[c].statistic)}
    # Between them, the members of a group may be needed though none is on its own.
    groups = [
        one
        for one in find_groups(design, possible, named)
        if (named | subset.members.keys()) & set(one.members)
    ]
    named.update(*(group.members for group in groups))
    verdicts = dict.fromkeys(range(len(alone)), NO_EVIDENCE)
    for verdict, components in (
        (VICTIM, related),
        (BYSTANDER, possible),
        (CRITICAL, named),
        (REPEATS_LABEL, copies),
    ):
        verdicts |= dict.fromkeys(components, verdict)
    return Selection(list(verdicts.values()), groups, subset, test, divergence)


def judge(design: Design, alpha: float) -> Selection:
    if not _ALPHAS[0] <= alpha <= _ALPHAS[1]:
        raise InputError(f"--alpha must lie between {_ALPHAS[0]} and {_ALPHAS[1]}, not {alpha}.")
    if not (delay := design.episodes.aftermath):
        return select_causes(design, alpha)
    weights: dict[int | None, Floats] = {None: unexplained(design, None).case[None]}
    selection, aftermath = together(
        partial(select_causes, design, alpha), partial(max_t_test, design, weights, alpha, delay)
    )
    verdicts = list(selection.verdicts)
    for c in np.flatnonzero(aftermath.p_values <= alpha):
        if verdicts[c] in (NO_EVIDENCE, BYSTANDER):
            verdicts[c] = VICTIM if follows(design, aftermath.findings[c].condition) else BYSTANDER
    return replace(selection, verdicts=verdicts, aftermath=aftermath)
