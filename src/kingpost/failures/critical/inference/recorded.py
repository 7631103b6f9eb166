"""A list that names the cause of each stop needs no model: its verdicts are a matter of record."""

import re
from dataclasses import replace

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.groups import find_groups
from kingpost.failures.critical.inference.verdicts import CRITICAL, NOT_TESTED, VICTIM, Selection
from kingpost.failures.hazard.components import NORMAL, REPAIR
from kingpost.failures.hazard.features import HIGH, NOW, Condition
from kingpost.files.names import words
from kingpost.records.columns.rows import BLANK

_MOST_CAUSES = 200
_UNKNOWN = words(
    "unknown unspecified undetermined unclassified unassigned unidentified undefined other others"
    " misc miscellaneous tbd tbc no not"
)
_FILLERS = words("cause causes reason reasons fault found given known specified determined")
_NO_CAUSE = "it stands for stops whose cause was not recorded, and is nothing that can be fixed"
MINOR = f"only the {_MOST_CAUSES} causes that cost most are ranked, and `kingpost downtime` has all"


def most_stops(components: object, roles: object) -> int | None:
    """How many of a list's causes get a column. None, for all, if the user names any."""
    return None if components is not None or roles else _MOST_CAUSES


def by_the_record(design: Design, selection: Selection) -> Selection:
    """A cause is critical if it began an outage, was ever the only one open, or has a cost."""
    log, stops, verdicts = design.log, design.stops, list(selection.verdicts)
    assert stops is not None
    causes = [c for c in range(len(verdicts)) if design.is_stop(c)]
    held = {c: np.flatnonzero(design.stopped_by(design.signals([c]))) for c in causes}
    everyone = np.concatenate([*held.values(), np.flatnonzero(design.stopped_by(log.minor))])
    count = np.bincount(everyone, minlength=len(stops))
    decisive = (count == 1) * stops.duration
    decisive[stops.firsts] += np.bincount(stops.outage, stops.duration + 1e-9)
    worth, doubts = {}, {c: doubt for c, doubt in selection.doubts.items() if c not in causes}
    for c in causes:
        name, role = design.components[c].name, design.components[c].role
        rows = np.concatenate([log.stops.get(signal, []) for signal in design.signals([c])]).astype(
            int
        )
        money = 0 if log.costs is None else np.nansum(log.costs[rows])
        verdicts[c], losses = VICTIM, (money, decisive[held[c]].sum())
        if not role and _is_unknown(name):
            verdicts[c], doubts[c] = NOT_TESTED, _NO_CAUSE
        elif any(losses) and role not in (NORMAL, REPAIR):
            worth[c] = losses
    conditions = {}
    for place, c in enumerate(sorted(worth, key=worth.__getitem__, reverse=True)):
        if place < _MOST_CAUSES:
            ways = [one for one in design.components[c].directions if one.which == HIGH]
            verdicts[c], conditions[c] = CRITICAL, [Condition(way, NOW, way.levels) for way in ways]
        else:
            verdicts[c], doubts[c] = NOT_TESTED, MINOR
    # A group is taken for a chain, whose members would be credited with each other's costs.
    linkable = {c: conditions[c][0] for c in sorted(conditions) if log.costs is None}
    return replace(
        selection,
        verdicts=verdicts,
        evidence=[
            test._replace(margin=np.nan) if c in causes else test
            for c, test in enumerate(selection.evidence)
        ],
        conditions=conditions,
        groups=find_groups(design, linkable, conditions),
        roles={c: role for c, role in selection.roles.items() if c not in conditions},
        doubts=doubts,
    )


def _is_unknown(cause: str) -> bool:
    """Whether a cause's name only says that it is unknown. "Other valve" and "No. 2" do not."""
    said = set(re.findall(r"[^\W_]+", cause.lower()))
    return cause == BLANK or (bool(said & _UNKNOWN) and said <= _UNKNOWN | _FILLERS)
