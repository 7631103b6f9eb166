"""An analysis as tables: components, groups, cut sets, episodes, and profiles round a failure."""

from typing import Any

import numpy as np
import pandas as pd

from kingpost.failures.critical.inference.groups import Group
from kingpost.failures.critical.inference.timing import lasting
from kingpost.failures.critical.inference.verdicts import (
    CRITICAL,
    ECHO,
    NO_EVIDENCE,
    VICTIM,
    resample,
)
from kingpost.failures.critical.stages import Analysis
from kingpost.failures.critical.structure import importance
from kingpost.failures.critical.structure.conditions import describe
from kingpost.failures.exposures.features import RECENT
from kingpost.failures.reliability import upkeep
from kingpost.failures.timeline import at_most

_PROFILES = 24
_PROFILE_LAGS = 20


def component_table(analysis: Analysis, too_thin: bool) -> pd.DataFrame:
    judgement, structure = analysis.judgement, analysis.structure
    stability, ranges = resample(analysis.inquiry, judgement)
    group_of = {c: group_name(k) for k, group in enumerate(judgement.groups) for c in group.members}
    verdicts = np.array(judgement.verdicts)
    p_values = judgement.test.p_values
    table = pd.DataFrame(
        {
            "name": [part.name for part in analysis.components],
            "critical": verdicts == CRITICAL,
            "verdict": judgement.verdicts,
            "p_value": p_values,
            "p_value_after": judgement.aftermath.p_values if judgement.aftermath else np.nan,
            "stability": stability,
            "strength": [finding.statistic for finding in judgement.test.findings],
            "strength_low": ranges[:, 0],
            "strength_high": ranges[:, 1],
            "gain": [lead.gain for lead in judgement.explanation.leads],
            "signals": [
                tuple(analysis.log.signals.names[j] for j in part.columns)
                for part in analysis.components
            ],
            "group": pd.Series(group_of, dtype=object).reindex(range(len(verdicts))),
            "risk_when": pd.Series(
                {
                    c: describe(structure.inquiry, analysis.timeline, own, analysis.components[c])
                    for c, own in structure.conditions.items()
                },
                dtype=object,
            ).reindex(range(len(verdicts))),
        }
    )
    table = table.join(_measures(analysis))
    # Those not named are ranked by what they add to the named, which puts bystanders low.
    merit = analysis.readings.divergence if too_thin else table.gain
    merit = np.where(table.critical, table.strength, merit)
    impact = table.get("downtime_share", table.get("average_loss", 0.0 * merit))
    impact = np.nan_to_num(np.where(table.critical, impact, 0))
    return table.iloc[np.lexsort((-merit, -impact, verdicts != ECHO, ~table.critical))]


def _measures(analysis: Analysis) -> pd.DataFrame:
    log, structure = analysis.log, analysis.structure
    labelled = log.outcome.dtype == bool
    states = {}
    for c, conditions in structure.conditions.items():
        part, states[c] = analysis.components[c], structure.abnormal[c]
        # A failure that acts after a delay counts as one for as long as it can still act.
        if len(part.failed_codes) == len(part.columns) and conditions[0].view < RECENT:
            states[c] = np.zeros(len(log.usable), bool)
            states[c][part.failed_rows(log.signals)] = True
    outcome = log.outcome if labelled else -log.outcome
    model = importance.RiskModel.fit(
        list(states.values()), outcome, analysis.timeline, analysis.inquiry.seed
    )
    measure = importance.risk_measures if labelled else importance.output_measures

    records = []
    for c, part in enumerate(analysis.components):
        record: dict[str, Any] = dict.fromkeys(("availability", "failures", "mtbf", "mttr"), np.nan)
        if labelled and c in states:
            record["downtime_share"] = structure.downtime_share(c)
        rows = part.failed_rows(log.signals) if part.failed_codes else np.empty(0, int)
        rows = rows[log.usable[rows]]
        if len(rows) and analysis.judgement.verdicts[c] != ECHO:
            blank = part.blank_rows(log.signals)
            blank = np.setdiff1d(blank[log.usable[blank]], rows, assume_unique=True)
            record |= upkeep(rows, blank, analysis.timeline)
            if c in states:
                effect = model.effect(np.flatnonzero(states[c]), list(states).index(c))
            else:
                effect = model.effect(rows, None)
            if analysis.judgement.verdicts[c] == VICTIM:
                effect = effect._replace(failed=effect.usual, sound=effect.usual)
            record |= importance.with_intervals(measure(effect).items())
        records.append(record)
    return pd.DataFrame(records)


def group_name(number: int) -> str:
    return f"Group {number + 1}"


def group_table(analysis: Analysis) -> pd.DataFrame:
    def record(number: int, group: Group) -> dict[str, Any]:
        members, pairs = (
            analysis.names(group.members),
            [analysis.names(pair) for pair in group.precedence],
        )
        order = "too close together for these timestamps"
        if group.order_known:
            order = " → ".join(members)
        elif pairs:
            order = "partly known: " + ", ".join(f"{a} before {b}" for a, b in pairs[:3])
        return {
            "name": group_name(number),
            "members": members,
            "order_known": group.order_known,
            "precedence": tuple(pairs),
            "order": order,
        }

    columns = ["name", "members", "order_known", "precedence", "order"]
    return pd.DataFrame(
        [record(*one) for one in enumerate(analysis.judgement.groups)], columns=columns
    )


def cut_set_table(analysis: Analysis) -> pd.DataFrame:
    structure, downtime = analysis.structure, analysis.structure.downtime
    groups = {group.members: group_name(k) for k, group in enumerate(analysis.judgement.groups)}
    records = []
    for cut, behind in zip(structure.cut_sets, downtime.behind, strict=True):
        elements = sorted(structure.elements[e].members for e in cut.elements)
        parts = [groups.get(members) or analysis.names(members)[0] for members in elements]
        records.append(
            {
                "label": " + ".join(parts),
                "parts": tuple(parts),
                "components": analysis.names(sorted(structure.members(cut))),
                "occasions": cut.occasions,
                "chance": cut.chance,
                "episodes": len(np.unique(downtime.episode[behind])),
                "downtime_share": downtime.share(behind),
            }
        )
    columns = ["label", "parts", "components", "occasions", "chance", "episodes", "downtime_share"]
    return pd.DataFrame(records, columns=columns).sort_values(
        "downtime_share", ascending=False, kind="stable", ignore_index=True
    )


def episode_table(analysis: Analysis) -> pd.DataFrame:
    log, structure, episodes = analysis.log, analysis.structure, analysis.episodes
    downtime = structure.downtime
    if log.outcome.dtype == bool:
        first = downtime.behind[:, np.searchsorted(downtime.rows, episodes.starts)]
        causes = [
            {c for k in np.flatnonzero(cuts) for c in structure.members(structure.cut_sets[k])}
            for cuts in first.T
        ]
    else:
        causes = [
            {c for c, flags in structure.abnormal.items() if flags[start]}
            for start in episodes.starts
        ]
    table = pd.DataFrame(
        {
            "start": row_times(analysis)[episodes.starts],
            "end": row_times(analysis)[episodes.stops - 1],
            "duration": np.bincount(downtime.episode, downtime.duration)
            * analysis.timeline.step_length,
            "explained_by": [analysis.names(sorted(cause)) for cause in causes],
        }
    )
    if len(log.unit_names) > 1:
        table.insert(0, "unit", np.array(log.unit_names)[log.unit[episodes.starts]])
    return table


def row_times(analysis: Analysis) -> pd.Index:
    log = analysis.log
    return pd.RangeIndex(1, len(log.usable) + 1) if log.time is None else log.time


def profile_table(analysis: Analysis, ranking: pd.Index) -> pd.DataFrame:
    """`ranking` has the components' numbers, best first."""
    inquiry, timeline, judgement = analysis.inquiry, analysis.timeline, analysis.judgement
    onsets = at_most(2000, analysis.episodes.onsets, np.random.default_rng(inquiry.seed))
    shown = [c for c in ranking if judgement.verdicts[c] != NO_EVIDENCE][:_PROFILES]
    if not timeline.ordered or not len(onsets):
        shown = []
    conditions = {c: own[0] for c, own in analysis.structure.conditions.items()}
    spans = [analysis.structure.inquiry.study.span(own.view) for own in conditions.values()]
    reach = max([12, analysis.episodes.aftermath, *spans])
    lags = np.unique(np.rint(np.linspace(-reach, reach, 2 * _PROFILE_LAGS + 1)).astype(int))
    moments = timeline.around(onsets, lags)
    records = []
    for c in shown:
        assert judgement.aftermath is not None
        test = judgement.aftermath if judgement.verdicts[c] == VICTIM else judgement.test
        condition = lasting(conditions.get(c, test.findings[c].condition))
        shares = inquiry.holds(condition, moments).reshape(-1, len(lags)).mean(0)
        name = analysis.components[c].name
        records += [
            (name, lag * timeline.step_length, share)
            for lag, share in zip(lags, shares, strict=True)
        ]
    return pd.DataFrame(records, columns=["name", "lag", "abnormal"])
