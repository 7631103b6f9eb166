"""A verdict on each component.

Two questions decide it. Is the component related to the starts of failures at all? The rotation
test answers that, with the family-wise guarantee. Is it needed to explain them, given the others?
BART answers that.
"""

from dataclasses import dataclass, replace

import numpy as np

from kingpost.failures.critical.inference.circular_shift import deviances
from kingpost.failures.critical.inference.gain import g_statistic
from kingpost.failures.critical.inference.groups import Group, find_groups
from kingpost.failures.critical.inference.max_t import Finding, Test, rotation_test
from kingpost.failures.critical.inference.selection import Explanation, Inquiry, Lead, explain, scan
from kingpost.failures.critical.inference.timing import RARELY, Mover, find_movers, follows, trails
from kingpost.failures.timeline import Episodes, Floats, Rows, Timeline
from kingpost.runtime.parallel import together

CRITICAL, VICTIM, BYSTANDER = "critical", "victim", "bystander"
ECHO, NO_EVIDENCE = "repeats the label", "no evidence"
_RESAMPLES = 200


@dataclass(frozen=True, eq=False)
class Causes:
    named: list[int]
    related: list[int]
    """Named or not, they pass the rotation test."""
    effects: set[int]
    """Those related only because they turn abnormal at once when the system fails."""
    echoes: set[int]
    """Those that come with every failure and hardly otherwise: effects, or else the only cause."""
    groups: list[Group]
    """Of named components."""
    explanation: Explanation
    test: Test


@dataclass(frozen=True, eq=False)
class Judgement(Causes):
    verdicts: list[str]
    aftermath: Test | None
    """The same test on the rows that follow each start."""


def find_causes(
    inquiry: Inquiry,
    timeline: Timeline,
    episodes: Episodes,
    echoes: set[int],
    alpha: float,
) -> Causes:
    baseline = inquiry.unexplained({})
    alone = scan(inquiry, baseline)
    movers = find_movers(inquiry, timeline, episodes, alone)
    echoes = echoes | {
        c for c, m in movers.items() if m.with_all and m.harmless < RARELY and not m.with_any_cause
    }
    explanation, effects = _explain_without_effects(inquiry, alone, movers, echoes)
    weights = {
        c: np.array([baseline.missed, own.missed]).take(inquiry.study.anchors, axis=1)
        for c, own in explanation.weights.items()
    }
    test = rotation_test(inquiry, timeline, 0, weights, alpha)
    related = [c for c in np.flatnonzero(test.p_values <= alpha).tolist() if c not in echoes]
    possible = [
        c
        for c in related
        if c not in effects
        and not trails(
            inquiry, timeline, episodes, test.findings[c].condition, explanation.without(c)
        )
    ]
    if possible and not explanation.members.keys() <= set(possible):
        # What may be a coincidence must not explain anything away.
        explanation = explain(inquiry, alone, set(range(len(alone))).difference(possible))
    named = {c for c in possible if explanation.leads[c].gain >= explanation.needed[c]}
    if possible and not named:
        named = {max(possible, key=lambda c: test.findings[c].statistic)}
    # Between them, the members of a group may be needed though none is on its own.
    groups = [
        group
        for group in find_groups(inquiry, timeline, episodes, possible, named)
        if (named | explanation.members.keys()) & set(group.members)
    ]
    named.update(*(group.members for group in groups))
    effects = set(related).difference(possible)
    return Causes(sorted(named), related, effects, echoes, groups, explanation, test)


def judge(
    inquiry: Inquiry,
    timeline: Timeline,
    episodes: Episodes,
    echoes: set[int],
    alpha: float,
) -> Judgement:
    causes, aftermath = together(
        lambda: find_causes(inquiry, timeline, episodes, echoes, alpha),
        lambda: _test_aftermath(inquiry, timeline, episodes, alpha) if timeline.ordered else None,
    )
    moving, victims = set(causes.related), set(causes.effects)
    if aftermath:
        after = set(np.flatnonzero(aftermath.p_values <= alpha).tolist()).difference(causes.named)
        moving |= after
        victims |= {
            c
            for c in after
            if follows(inquiry, timeline, episodes, aftermath.findings[c].condition)
        }
    verdicts = [NO_EVIDENCE] * len(inquiry.sides)
    for verdict, components in (
        (BYSTANDER, moving),
        (VICTIM, victims),
        (CRITICAL, causes.named),
        (ECHO, causes.echoes),
    ):
        for c in components:
            verdicts[c] = verdict
    return Judgement(**vars(causes), verdicts=verdicts, aftermath=aftermath)


def _test_aftermath(inquiry: Inquiry, timeline: Timeline, episodes: Episodes, alpha: float) -> Test:
    study = inquiry.study
    later = replace(inquiry, study=replace(study, lookbacks=np.array([episodes.aftermath])))
    weights = inquiry.uniform().missed[None, study.anchors]
    return rotation_test(later, timeline, episodes.aftermath, {None: weights}, alpha)


def _explain_without_effects(
    inquiry: Inquiry,
    alone: list[Lead],
    movers: dict[int, Mover],
    echoes: set[int],
) -> tuple[Explanation, set[int]]:
    """The explanation, and the instant effects of failures that were kept out of it.

    An instant effect explains the starts better than their causes do. So the others go first, and
    one that comes with any cause is let in only if it is often harmless and still adds much.
    """
    suspects = {c for c, mover in movers.items() if mover.with_any_cause}
    explanation = explain(inquiry, alone, echoes | suspects)
    effects = {
        c
        for c in suspects
        if min(movers[c].harmless, explanation.leads[c].gain / alone[c].gain) < RARELY
    }
    if effects == suspects:
        return explanation, effects
    return explain(inquiry, alone, echoes | effects), effects


def resample(inquiry: Inquiry, judgement: Judgement) -> tuple[Floats, Floats]:
    """Redraw the clusters of failures, keeping each component's conditions and BART's weights.

    Gives how often each verdict stays, and (components, 2) a 90% range of the statistic.
    """
    study, explanation = inquiry.study, judgement.explanation
    clusters = study.cluster[-1] + 1
    counts = np.random.default_rng(inquiry.seed).multinomial(
        clusters, np.full(clusters, 1 / clusters), _RESAMPLES
    )
    grouped = {c for group in judgement.groups for c in group.members}
    stability, ranges = np.ones(len(judgement.verdicts)), []
    for c, verdict in enumerate(judgement.verdicts):
        statistics = _statistics(judgement.test.findings[c], counts)
        ranges.append(np.quantile(statistics, [0.05, 0.95]))
        related = statistics >= judgement.test.threshold
        after = np.zeros(_RESAMPLES, bool)
        if aftermath := judgement.aftermath:
            after = _statistics(aftermath.findings[c], counts) >= aftermath.threshold
        critical = related
        if c not in grouped and related.any():
            critical = related & (_gains(inquiry, explanation, c, counts) >= explanation.needed[c])
        if verdict == CRITICAL:
            stability[c] = critical.mean()
        elif verdict == NO_EVIDENCE:
            stability[c] = 1 - (related | after).mean()
        elif verdict != ECHO:
            stability[c] = ((related | after) & ~(critical & (verdict == BYSTANDER))).mean()
    return stability, np.array(ranges)


def _statistics(finding: Finding, counts: Rows) -> Floats:
    return deviances(finding.by_cluster @ counts.T)


def _gains(inquiry: Inquiry, explanation: Explanation, component: int, counts: Rows) -> Floats:
    study, (missed, feared) = inquiry.study, explanation.without(component)
    fires = inquiry.holds(explanation.leads[component].condition)
    hits, cases = (
        counts @ np.bincount(study.cluster, w[study.anchors]) for w in (missed * fires, missed)
    )
    controls = float(feared @ fires), float(feared.sum())
    return np.array([g_statistic(*pair, *controls) for pair in zip(hits, cases, strict=True)])
