"""The three stages' records as the tables of the result."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.evidence import Evidence
from kingpost.failures.critical.inference.recorded import MINOR
from kingpost.failures.critical.inference.timing import Timing
from kingpost.failures.critical.inference.uncertainty import bootstrap
from kingpost.failures.critical.inference.verdicts import (
    CRITICAL,
    NO_EVIDENCE,
    NOT_TESTED,
    REPEATS_LABEL,
    VICTIM,
    Selection,
)
from kingpost.failures.critical.structure.conditions import describe
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.failures.critical.structure.importance import measure_importance, minor_records
from kingpost.failures.hazard.components import PART
from kingpost.failures.hazard.features import Condition
from kingpost.failures.hazard.need import bars
from kingpost.records.views.log import Log
from kingpost.runtime.arrays import Floats, at_most

_MOST_PROFILES, _PROFILE_LAGS, _PROFILE_ONSETS = 24, 20, 2000


def component_table(
    design: Design, selection: Selection, structure: Structure, limit: int | None
) -> pd.DataFrame:
    """A row for each component, best first, indexed by its number."""
    stability, low, high = bootstrap(design, selection).T
    group_of = _group_names(selection)
    risk_when = {
        c: describe(design, c, conditions, structure.roles[c] == PART)
        + " on duty" * (c in structure.on_duty)
        for c, conditions in structure.conditions.items()
    }
    leads = {c: _lead(design, conditions[0]) for c, conditions in structure.conditions.items()}
    strength = threshold_of(design, selection) + 2 * np.array(
        [_margins(selection.evidence), low, high]
    )
    after = _margins(selection.aftermath) if selection.aftermath else np.nan
    table = pd.DataFrame(
        {
            "name": [part.name for part in design.components],
            "critical": np.equal(selection.verdicts, CRITICAL),
            "verdict": selection.verdicts,
            "role": structure.roles,
            "p_value": _p_values(_margins(selection.evidence), selection.alpha),
            "p_value_after": _p_values(after, selection.alpha),
            "stability": stability,
            **dict(
                zip(("strength", "strength_low", "strength_high"), strength.clip(0), strict=True)
            ),
            "gain": selection.gains,
            "signals": [design.signals([c]) for c in range(len(design.components))],
            "stand_ins": [
                design.names(selection.stand_ins.get(c, ())) for c in range(len(design.components))
            ],
        }
    ).assign(
        group=pd.Series(group_of, dtype=object),
        risk_when=pd.Series(risk_when, dtype=object),
        lead=pd.Series(leads, dtype=float),
        doubt=pd.Series(selection.doubts, dtype=object),
    )
    if structure.shares:
        table["downtime_share"] = pd.Series(structure.shares)
    table = table.join(measure_importance(design, selection, structure))
    # Those not named are ranked by what they add to the named, which puts bystanders low.
    merit = np.where(
        table.critical, table.strength.fillna(0), table.gain if limit else selection.divergence
    )
    impact = table.filter(["downtime_share", "average_loss"]).sum(axis=1) * table.critical
    return table.iloc[
        np.lexsort((-merit, -impact, table.verdict != REPEATS_LABEL, ~table.critical))
    ]


def threshold_of(design: Design, selection: Selection) -> float:
    """The strength at which a component is named."""
    return 2 * float(bars(design.components, selection.alpha).max().clip(1))


def _margins(evidence: list[Evidence]) -> Floats:
    return np.array([test.margin for test in evidence])


def _p_values(margins: Floats | float, alpha: float) -> Floats:
    return np.asarray(np.exp(np.minimum(np.log(alpha) - margins, 0)))


def mode_table(selection: Selection) -> pd.DataFrame | None:
    """Each mode's critical components, and how long before its failures they turn abnormal."""
    records = []
    for mode, (design, of_mode) in selection.modes.items():
        onsets = design.episodes.onsets
        for c in sorted(of_mode.conditions, key=lambda c: -of_mode.evidence[c].margin):
            conditions, name = of_mode.conditions[c], design.components[c].name
            seen = np.any([design.holds(one, onsets) for one in conditions], 0).sum()
            when = describe(design, c, conditions, can_fail=False)
            records.append((mode, name, _lead(design, conditions[0]), int(seen), len(onsets), when))
    columns = ["mode", "name", "lead", "seen_before", "failures", "risk_when"]
    return pd.DataFrame(records, columns=columns) if selection.modes else None


def _lead(design: Design, condition: Condition) -> float:
    """The median time from a condition's onset to the failures at which it holds."""
    if condition.feature.lag:
        return condition.feature.lag * design.timeline.step_length
    onsets, position, since = (
        design.episodes.onsets,
        design.timeline.position,
        Timing.of(design, condition).since,
    )
    seen = design.holds(condition, onsets) & np.isfinite(since)
    steps = position[onsets[seen]] - position[onsets[seen] - since[seen].astype(int)]
    return float(np.median(steps) * design.timeline.step_length) if seen.any() else np.nan


def group_table(design: Design, selection: Selection) -> pd.DataFrame:
    records, names = [], _group_names(selection)
    for group in selection.groups:
        members, pairs = design.names(group.members), tuple(map(design.names, group.precedence))
        order = "too close together for these timestamps"
        if group.order_known:
            order = " → ".join(members)
        elif pairs:
            order = "partly known: " + ", ".join(f"{a} before {b}" for a, b in pairs[:3])
        records.append((names[group.members[0]], members, group.order_known, pairs, order))
    return pd.DataFrame(records, columns=["name", "members", "order_known", "precedence", "order"])


def cut_set_table(design: Design, selection: Selection, structure: Structure) -> pd.DataFrame:
    records, downtime, groups = [], structure.downtime, _group_names(selection)
    for cut, behind in zip(structure.cut_sets, downtime.behind, strict=True):
        elements = sorted(structure.elements[e].members for e in cut.elements)
        parts = tuple(
            groups[members[0]] if members[1:] else design.names(members)[0] for members in elements
        )
        about = " + ".join(parts), parts, design.names(cut.components), cut.occasions, cut.chance
        records.append((*about, len(np.unique(downtime.episode[behind])), downtime.share(behind)))
    columns = ["label", "parts", "components", "occasions", "chance", "episodes", "downtime_share"]
    table = pd.DataFrame(records, columns=columns)
    return table.sort_values("downtime_share", ascending=False, kind="stable", ignore_index=True)


def episode_table(design: Design, structure: Structure) -> pd.DataFrame:
    log, outages, downtime = design.log, design.outcome.outages, structure.downtime
    firsts = downtime.pieces.firsts
    behind: list[list[int]] = [[] for _ in firsts]
    for c, explained in sorted(structure.explains.items()):
        for outage in np.flatnonzero(explained[firsts]).tolist():
            behind[outage].append(c)
    table = pd.DataFrame(
        {
            "start": log.clock.times(outages.start),
            "end": log.clock.times(outages.end),
            "duration": downtime.lengths * (design.timeline.step_length if log.lasting else np.nan),
            "explained_by": list(map(design.names, behind)),
        }
    )
    if len(log.unit_names) > 1:
        table.insert(0, "unit", np.array(log.unit_names)[log.grid.unit[downtime.rows[firsts]]])
    return table


def profile_table(
    design: Design, selection: Selection, structure: Structure, ranking: Iterable[int]
) -> pd.DataFrame:
    """How often the first components with a verdict are abnormal at each lag from an onset."""
    onsets = at_most(_PROFILE_ONSETS, design.episodes.onsets, np.random.default_rng(design.seed))
    conditions = {c: found[0] for c, found in structure.conditions.items()}
    reach = max(
        12, design.episodes.aftermath, *(one.feature.lookback for one in conditions.values())
    )
    lags = np.unique(np.rint(np.linspace(-reach, reach, 2 * _PROFILE_LAGS + 1)).astype(int))
    rows, records = design.timeline.shifted(onsets[:, None], lags), []
    flat = {*selection.having(NO_EVIDENCE, NOT_TESTED)}
    flat |= {c for c, component in enumerate(design.components) if component.fixed}
    for c in [c for c in ranking if c not in flat][:_MOST_PROFILES]:
        if selection.aftermath and len(onsets):
            test = selection.aftermath if selection.verdicts[c] == VICTIM else selection.evidence
            shares = design.holds(conditions.get(c, test[c].split.condition).lasting, rows).mean(0)
            points = zip(lags * design.timeline.step_length, shares, strict=True)
            records += [(design.components[c].name, *point) for point in points]
    return pd.DataFrame(records, columns=["name", "lag", "abnormal"])


def with_minor(table: pd.DataFrame, design: Design) -> pd.DataFrame:
    """A ranking with a row for each cause of stops that cost too little to be examined."""
    if not (names := design.log.minor):
        return table
    rest = minor_records(design).assign(name=names, critical=False, verdict=NOT_TESTED, role=PART)
    rest = rest.assign(doubt=MINOR, signals=pd.Series(zip(names)))
    rest["stand_ins"] = pd.Series([()] * len(names))
    return pd.concat([table, rest], ignore_index=True)


def with_set_aside(table: pd.DataFrame, log: Log, **values: str) -> pd.DataFrame:
    """A ranking with a row for each column that could not be a signal."""
    rest = pd.DataFrame({"name": list(log.set_aside), "critical": False, **values})
    return pd.concat([table, rest] if len(rest) else [table], ignore_index=True)


def _group_names(selection: Selection) -> dict[int, str]:
    """The name of each grouped component's group."""
    return {c: f"Group {k}" for k, group in enumerate(selection.groups, 1) for c in group.members}
