"""The `Selection`: a verdict on each component.

Three questions decide it. Is the component related to the onsets at all? `max_t` answers, with the
family-wise guarantee, or else `between`. Does it come before them? `timing` answers. Is it needed
to explain them, given the others? `stepwise` answers, with BART.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.between.plan import Plan
from kingpost.failures.critical.inference.conditions import abnormal_conditions, cohort_conditions
from kingpost.failures.critical.inference.gain import Split
from kingpost.failures.critical.inference.groups import Group, find_groups
from kingpost.failures.critical.inference.leakage import find_leakage, find_sole_causes
from kingpost.failures.critical.inference.max_t import MaxT, max_t_test
from kingpost.failures.critical.inference.non_causes import find_non_causes, listed_events
from kingpost.failures.critical.inference.stepwise import Subset, scan, select_stepwise, unexplained
from kingpost.failures.critical.inference.timing import (
    Simultaneous,
    find_simultaneous,
    is_consequence,
)
from kingpost.failures.exposures.components import ATTRIBUTE, PART
from kingpost.failures.exposures.features import Condition
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError

CRITICAL, VICTIM, BYSTANDER = "critical", "victim", "bystander"
REPEATS_LABEL, NO_EVIDENCE, NOT_TESTED = "repeats the label", "no evidence", "not tested"
DEFAULT_ALPHA = 0.05
TOO_FEW = "there are too few episodes for any cause to stand out"
LIKE_A_COPY = (
    "it comes with the failures and at no other time, so a copy of the label would look the same"
)
_STILL_ADDS = 0.25  # of the gain that it has alone
_ALPHAS = 0.001, 0.5  # Below the least, the null would need too many replicates.


@dataclass(frozen=True, eq=False)
class Selection:
    """Each component's verdict, with the evidence for it."""

    verdicts: list[str]
    """By component."""
    p_values: Floats
    """By component: the least α at which some test would have passed it."""
    conditions: dict[int, list[Condition]]
    """For each critical component, the strongest first: when it counts as abnormal."""
    groups: list[Group]
    """Of critical components."""
    roles: dict[int, str]
    """Of the attributes, the repairs and the normal states."""
    doubts: dict[int, str]
    """Why a component was not tested or, if it is critical, what else would look the same."""
    subset: Subset
    test: MaxT
    """Against referents."""
    divergence: Floats
    """By component: how differently it reads while the system is down."""
    elsewhere: frozenset[int] = frozenset()
    """The components whose verdict rests on another test than `test`."""
    aftermath: MaxT | None = None
    """The same test on the rows that follow each case."""
    modes: dict[str, tuple[Design, "Selection"]] = field(default_factory=dict)
    """The study of each failure mode on its own."""

    def having(self, *verdicts: str) -> list[int]:
        return [c for c, own in enumerate(self.verdicts) if own in verdicts]

    def for_want_of_episodes(self) -> "Selection":
        """The verdicts of a log that could have shown nothing: what did not show is untested."""
        return replace(
            self,
            verdicts=[NOT_TESTED if own == NO_EVIDENCE else own for own in self.verdicts],
            doubts=dict.fromkeys(self.having(NO_EVIDENCE), TOO_FEW) | self.doubts,
        )


def check_alpha(alpha: float) -> float:
    if not _ALPHAS[0] <= alpha <= _ALPHAS[1]:
        raise InputError(f"--alpha must lie between {_ALPHAS[0]} and {_ALPHAS[1]}, not {alpha}.")
    return alpha


def select_causes(design: Design, alpha: float, copies: Collection[int] = ()) -> Selection:
    """The verdicts that the rows up to each case allow. Some `copies` of the label may be known."""
    plan = Plan.of(design, alpha)
    selection = _against_referents(design, alpha * plan.share_left, copies)
    verdicts, p_values = (
        list(selection.verdicts),
        (selection.p_values / plan.share_left).clip(max=1),
    )
    conditions, doubts = dict(selection.conditions), dict(selection.doubts)
    unrelated = {c for c in selection.having(NO_EVIDENCE) if c not in selection.roles}
    evidence = plan.run(design, alpha, conditions, unrelated)
    for c, (p_value, named, doubt) in evidence.items():
        doubts |= {c: doubt} if doubt else {}
        p_values[c] = (
            p_value if c in plan.attributes.subsets or doubt else min(p_values[c], p_value)
        )
        if named and design.cohort:
            verdicts[c], conditions[c] = CRITICAL, cohort_conditions(design, design.cohort, c)
        elif not p_value > alpha:
            verdicts[c] = NOT_TESTED if doubt else BYSTANDER
    roles = dict.fromkeys(plan.attributes.subsets, ATTRIBUTE) | selection.roles
    return replace(
        selection,
        verdicts=verdicts,
        p_values=p_values,
        conditions=conditions,
        roles=roles,
        doubts=doubts,
        elsewhere=frozenset(c for c in evidence if verdicts[c] != NO_EVIDENCE or c in roles),
    )


def _against_referents(design: Design, alpha: float, known: Collection[int]) -> Selection:
    baseline = unexplained(design, {})
    alone, (copies, divergence) = scan(design, baseline), find_leakage(design)
    instant, roles = find_simultaneous(design, alone), find_non_causes(design, alone)
    copies = (copies | (instant.with_all & instant.only_then)).union(known) - roles.keys()
    # Where a list says which of its events were the stops, the others cannot have been.
    stops = {c for c in range(len(alone)) if design.is_stop(c)}
    others = listed_events(design) - stops if stops else set()
    allowed, subset = _select_without_effects(design, alone, {*copies, *roles, *others}, instant)

    weights = {c: np.array([baseline.case, own.case]) for c, own in subset.weights.items()}
    test = max_t_test(design, weights, alpha)
    passed = test.passed(alpha)
    before = [
        c
        for c in passed
        if not is_consequence(design, test.findings[c].condition, subset.without(c))
    ]
    possible = [c for c in before if c in allowed]
    # A bystander is one that critical components explain. So a coincidence or a consequence must
    # not explain anything away.
    if possible and not subset.members.keys() <= set(possible):
        subset = select_stepwise(design, alone, possible)
    named = {c for c in possible if subset.splits[c].gain >= subset.needed[c]}
    # Between them, the members of a group may be needed though none is on its own.
    groups = find_groups(design, possible, named)
    groups = [one for one in groups if (named | subset.members.keys()) & set(one.members)]
    grouped = {c for group in groups for c in group.members}
    # The rest of a group would explain away all that a member shows.
    conditions = {
        c: abnormal_conditions(
            design, c, unexplained(design, None) if c in grouped else subset.without(c)
        )
        for c in sorted(named | grouped or possible)
    }
    sole = find_sole_causes(design, copies.difference(known).intersection(passed), conditions)
    conditions |= {c: abnormal_conditions(design, c, unexplained(design, None)) for c in sole}
    groups += [Group(tuple(sole), ())] if len(sole) > 1 else []
    doubts = {c: LIKE_A_COPY for c in sole if c not in stops and design.components[c].role != PART}

    verdicts = np.full(len(alone), NO_EVIDENCE, object)
    verdicts[passed] = VICTIM
    verdicts[possible + [c for c in before if c in others and c not in roles and conditions]] = (
        BYSTANDER
    )
    verdicts[list(copies)] = REPEATS_LABEL
    verdicts[list(conditions)] = CRITICAL
    return Selection(
        verdicts.tolist(),
        test.p_values,
        conditions,
        groups,
        roles,
        doubts,
        subset,
        test,
        divergence,
    )


def _select_without_effects(
    design: Design, alone: list[Split], barred: set[int], instant: Simultaneous
) -> tuple[set[int], Subset]:
    """The components that may be causes, and those of them that BART selects.

    An instant effect explains the onsets better than their causes do, so the others go first. It
    is no effect, but part of several cut sets, if it is often harmless and they cannot replace it.
    """
    allowed = set(range(len(alone))) - barred - instant.with_any_cause
    subset = select_stepwise(design, alone, allowed)
    doubtful = instant.with_any_cause - instant.only_then - barred
    if cleared := {c for c in doubtful if subset.splits[c].gain >= _STILL_ADDS * alone[c].gain}:
        subset = select_stepwise(design, alone, allowed | cleared)
    return allowed | cleared, subset
