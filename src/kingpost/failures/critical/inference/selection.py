"""Give each component a verdict, from the rows up to each failure.

The hazard model says which components are needed. `timing`, `leakage` and `non_causes` keep effects
of failures out of it, since an effect would predict them better than their causes do.
"""

from collections.abc import Collection
from functools import partial
from typing import NamedTuple

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.conditions import abnormal_conditions, conditions_in
from kingpost.failures.critical.inference.evidence import Evidence, Split, alone, by_stretch, splits
from kingpost.failures.critical.inference.groups import Group, find_groups
from kingpost.failures.critical.inference.leakage import find_leakage, find_sole_causes
from kingpost.failures.critical.inference.non_causes import find_non_causes
from kingpost.failures.critical.inference.stand_ins import find_stand_ins
from kingpost.failures.critical.inference.timing import find_simultaneous, is_consequence
from kingpost.failures.critical.inference.untested import (
    following_time,
    keeping_time,
    too_few_units,
)
from kingpost.failures.critical.inference.verdicts import (
    BYSTANDER,
    CRITICAL,
    NO_EVIDENCE,
    NOT_TESTED,
    REPEATS_LABEL,
    STAND_IN,
    VICTIM,
    Selection,
)
from kingpost.failures.hazard.background import Background
from kingpost.failures.hazard.causes import Causes
from kingpost.failures.hazard.components import ATTRIBUTE, PART
from kingpost.failures.hazard.features import Condition
from kingpost.failures.hazard.model import Hazard
from kingpost.failures.hazard.need import LENIENCY, Need, bars, keep_needed
from kingpost.failures.hazard.scan import Bank, RatePart
from kingpost.failures.hazard.search import Search, parts_of
from kingpost.runtime.arrays import Floats

LIKE_A_COPY = (
    "it comes with the failures and at no other time, so a copy of the label would look the same"
)
_UNSETTLED = "it goes with failures, and the critical components explain only part of that"
_STILL_ADDS = 0.25  # of the gain that it has alone
_FEWEST_EPISODES, _MOST_WEIGHED = 3, 200


class _Fit(NamedTuple):
    """A fitted model, with the test and the abnormal conditions of each component in it."""

    model: Hazard
    needs: dict[int, Need]
    conditions: dict[int, list[Condition]]

    @property
    def unexplained(self) -> Floats:
        return self.model.responsibility(self.model.background)


def select_causes(design: Design, alpha: float, known_copies: Collection[int] = ()) -> Selection:
    """Name the components that the hazard needs, and say what each of the others is."""
    causes, bar = design.causes, bars(design.components, alpha)
    search = Search(causes, Background(causes.risk_set, design.scales), bar - LENIENCY)
    uniform = RatePart.of(causes.risk_set)
    scanned = causes.each(alone, ([parts_of(search.baseline)[0], uniform], bar), "Scanning signals")
    evidence, crude = [pair[0] for pair in scanned], [pair[1] for pair in scanned]
    best, everyone = [test.split for test in evidence], set(range(len(scanned)))
    related = {c for c in everyone if evidence[c].margin > 0}

    # What cannot be a cause stays out of the model.
    roles, untested = find_non_causes(design, best), too_few_units(design, crude, bar)
    instant = find_simultaneous(design, {c: best[c] for c in sorted(everyone - roles.keys())})
    copies, divergence = find_leakage(design)
    copies = (copies | (instant.with_all & instant.only_then)).union(known_copies) - roles.keys()
    effects = (instant.with_any_cause | roles.keys()) - copies
    modelled = not design.stops and design.episodes.independent >= _FEWEST_EPISODES
    allowed = everyone - copies - effects - untested.keys() if modelled else set()
    fit_among = partial(_fit, design, search, [test.margin for test in crude])
    fit = fit_among(allowed)
    doubtful = effects - instant.only_then - roles.keys() if modelled else set()
    # A component that turns with several causes and still adds to the model is not an effect, but a
    # member of several cut sets.
    if cleared := {c for c in doubtful if _still_adds(design, fit.model, best[c])}:
        allowed, effects = allowed | cleared, effects - cleared
        fit = fit_among(allowed)

    # An attribute precedes everything else, so its mediators must not explain it away.
    fixed = {c for c in allowed if design.components[c].fixed}
    if any(crude[c].margin > 0 for c in fixed - fit.needs.keys()) and fit.needs.keys() - fixed:
        root = fit_among(fixed)
        fit = _Fit(fit.model, root.needs | fit.needs, root.conditions | fit.conditions)

    # Members of a needed component's group, and sole causes, are named too.
    others, conditions = related - fit.needs.keys() - copies, dict(fit.conditions)
    effects |= {c for c in others if is_consequence(design, best[c].condition, fit.unexplained)}
    linkable = sorted({*fit.needs, *(allowed & others) - effects})
    groups = find_groups(design, {c: best[c].condition for c in linkable}, conditions)
    sole = find_sole_causes(design, (copies & related).difference(known_copies), conditions)
    groups += [Group(tuple(sole), ())] * (len(sole) > 1)
    for c in sorted({*sole, *(c for group in groups for c in group.members)}):
        if c not in fit.needs or conditions[c][0].feature.partner is None:
            conditions[c] = abnormal_conditions(design, c, uniform, [best[c].condition])
    stand_ins = find_stand_ins(search, fit.needs, allowed - effects - conditions.keys())
    rest = everyone.difference(conditions, copies, effects, *stand_ins.values())
    unexplained = {
        c for c in rest & others if fit.needs and _still_adds(design, fit.model, best[c])
    }
    untested |= dict.fromkeys(unexplained, _UNSETTLED) | following_time(design, crude, sorted(rest))

    verdicts = np.full(len(everyone), NO_EVIDENCE, object)
    for verdict, those in (
        (BYSTANDER, others if conditions or design.stops else ()),
        (NOT_TESTED, untested),
        (STAND_IN, set().union(*stand_ins.values())),
        (VICTIM, related & effects),
        (REPEATS_LABEL, copies),
        (CRITICAL, conditions),
    ):
        verdicts[list(those)] = verdict
    gains = np.array([split.gain for split in best])
    if fit.needs:  # Of many components, those that show least alone are not worth another scan.
        weighed = np.argsort(-gains, kind="stable")[:_MOST_WEIGHED].tolist()
        gains[:] = np.nan
        gains[weighed] = causes.each(_gain, parts_of(fit.model), "Weighing the rest", weighed)
    for c, (margin, model, without) in fit.needs.items():
        evidence[c] = Evidence(margin, by_stretch(np.log(model.rate / without.rate)), best[c])
        gains[c] = 2 * (model.log_likelihood - without.log_likelihood)
    for c in everyone - conditions.keys():
        if verdicts[c] == NOT_TESTED or (verdicts[c] == NO_EVIDENCE and c in related):
            evidence[c] = evidence[c]._replace(margin=np.nan)
    doubts = {c: LIKE_A_COPY for c in sole if design.components[c].role != PART}
    return Selection(
        alpha=alpha,
        verdicts=verdicts.tolist(),
        evidence=evidence,
        gains=gains,
        conditions=conditions,
        groups=groups,
        stand_ins=stand_ins,
        roles={c: ATTRIBUTE for c, part in enumerate(design.components) if part.fixed} | roles,
        doubts=untested | keeping_time(fit.needs) | doubts,
        unexplained=fit.unexplained,
        divergence=divergence,
    )


def _fit(design: Design, search: Search, promise: list[float], allowed: set[int]) -> _Fit:
    """Select a model among `allowed`, and refit without any component that follows failures."""
    model, needs = keep_needed(search, search.select(allowed, promise))
    conditions = {c: conditions_in(design, model, c) for c in needs}
    late = {
        c
        for c, (_, _, rest) in needs.items()
        if is_consequence(design, conditions[c][0], rest.responsibility(rest.background))
    }
    return _fit(design, search, promise, allowed - late) if late else _Fit(model, needs, conditions)


def _still_adds(design: Design, model: Hazard, alone: Split) -> bool:
    """Whether a condition keeps much of its marginal gain, given the model's components."""
    way = [alone.condition[:2]]
    added = sum(splits(design.causes, way, part)[0].gain for part in parts_of(model))
    return added >= _STILL_ADDS * alone.gain


def _gain(causes: Causes, parts: list[RatePart], component: int) -> float:
    """A component's best gain given a model, summed over its parts, on the scale of χ²."""
    bank = Bank(causes.covariates(component), causes.risk_set.sample)
    return 2 * float(np.max(sum(bank.scan(part)[0] for part in parts)))
