"""Each component's reliability statistics and importance measures, with 95% limits."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from kingpost.failures.accounts import Account, Lengths, account_of
from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.verdicts import REPEATS_LABEL, VICTIM, Selection
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.failures.critical.structure.risk_model import DRAWS, RiskModel
from kingpost.failures.hazard.components import ATTRIBUTE, NORMAL, REPAIR, Component
from kingpost.failures.outcome import Effect, Outcome
from kingpost.failures.pieces import Pieces
from kingpost.records.time.intervals import Intervals
from kingpost.runtime.arrays import Array, Flags, Floats
from kingpost.runtime.cluster import Bulk

_STATISTICS = "availability", "failures", "mtbf", "mttr"
_ALIAS = 0.9  # Two states that share so much of their failed time are one, under two names.
_BATCHES = 200  # of outages, in a bootstrap
_LEAST_KNOWN = 0.2  # of the downtime. With less, blanks are too many to leave out.


class _Batches:
    """A Bayesian bootstrap over batches of outages. The first draw has equal weights."""

    def __init__(self, design: Design, stops: Pieces) -> None:
        draws = np.random.default_rng(design.seed).exponential(size=(DRAWS, _BATCHES))
        self._weights = np.vstack([np.ones(_BATCHES), draws]) / design.timeline.length
        self._batch = stops.outage * _BATCHES // (stops.outage[-1] + 1)
        self._duration = stops.duration
        self.usual = self.share(np.ones(len(stops), bool))

    def share(self, pieces: Flags) -> Floats:
        """(draws,) The share of all time that lies in some pieces of the outages."""
        sums = np.bincount(self._batch[pieces], self._duration[pieces], _BATCHES)
        return np.asarray(self._weights @ sums)


@dataclass(frozen=True, eq=False)
class _Basis(Bulk):
    """What each component is measured against."""

    parts: list[Component]
    verdicts: list[str]
    roles: list[str]
    trips: dict[int, Flags]
    """The failed rows of those that take turns on duty."""
    model: RiskModel | None
    place: dict[int, int]
    """Each critical component's index among the model's states."""
    stops: _Batches | None


def measure_importance(design: Design, selection: Selection, structure: Structure) -> pd.DataFrame:
    """A row for each component, which is empty if it has no failed state."""
    log, parts, states = design.log, structure.parts(design), dict(structure.abnormal)
    for c in states:
        # A failure that acts after a delay counts as one for as long as it can still act.
        if parts[c].given == {*parts[c].columns} and not (
            structure.acts_later(c) or c in structure.on_duty
        ):
            states[c] = parts[c].failed(log.signals)
    distinct, place = _without_aliases(states)
    stops = _Batches(design, structure.downtime.pieces) if structure.downtime.recorded else None
    model = (
        RiskModel(distinct, _where_known(design, structure), design.seed) if stops is None else None
    )
    measured = [
        c
        for c, part in enumerate(parts)
        if part.failed_codes
        and selection.verdicts[c] != REPEATS_LABEL
        and structure.roles[c] not in (NORMAL, REPAIR)
    ]
    trips = {c: states[c] for c in structure.on_duty}
    basis = _Basis(parts, selection.verdicts, structure.roles, trips, model, place, stops)
    found = design.each_component(_measure, basis, "Measuring importance", measured)
    records = dict(zip(measured, found, strict=True))
    blank = dict.fromkeys(_STATISTICS, np.nan)
    return pd.DataFrame([blank | records.get(c, {}) for c in range(len(parts))])


def _measure(design: Design, basis: _Basis, c: int) -> dict[str, float]:
    log, part, model, stops = design.log, basis.parts[c], basis.model, basis.stops
    failed = basis.trips[c] if c in basis.trips else part.failed(log.signals)
    if not len(rows := np.flatnonzero(failed & log.usable)):
        return {}
    record = {} if basis.roles[c] == ATTRIBUTE else _reliability(design, part, basis.trips.get(c))
    if model:
        effect = model.effect(basis.place[c]) if c in basis.place else model.difference(rows)
    elif stops and design.is_stop(c) and record.get("availability", 1) < 1:
        effect = _exact_effect(design, stops, c, 1 - record["availability"])
    else:
        return record
    if basis.verdicts[c] == VICTIM:
        effect = effect._replace(failed=effect.usual, sound=effect.usual)
    for name, draws in design.outcome.importance(effect).items():
        low, high = np.sort(draws[1:])[[DRAWS // 40, -1 - DRAWS // 40]]
        record |= {
            name: draws[0],
            f"{name}_low": min(low, draws[0]),
            f"{name}_high": max(high, draws[0]),
        }
    return record


def _exact_effect(design: Design, stops: _Batches, component: int, unavailability: float) -> Effect:
    """The system's unavailability with a cause open and not, for each bootstrap draw."""
    usual, stopped = stops.usual, stops.share(design.stopped_by(design.signals([component])))
    failed = np.full_like(stopped, min(stopped[0] / unavailability, 1))
    share = stopped / failed if stopped[0] else np.full_like(stopped, unavailability)
    return Effect(usual, failed, (usual - stopped) / (1 - share).clip(1e-12), share)


def _reliability(design: Design, part: Component, trips: Flags | None) -> dict[str, float]:
    """A component's availability, count, MTBF and MTTR. For a standby, only `trips` count."""
    log = design.log
    spells, known = zip(
        *(log.failed_spells(*state) for state in part.failed_codes.items()), strict=True
    )
    failed = spells[0] if len(spells) == 1 else Intervals.union(*spells)
    failed = failed if trips is None else log.grid.spells(np.flatnonzero(trips))
    account = account_of(failed, reduce(Intervals.within, known), design.timeline.unit_length)
    record = {name: value.item() for name, value in _statistics(account).items()}
    if not design.timeline.memory:  # Separate trials have no repairs.
        return {"availability": record["availability"]}
    return record if account.hours.any() else {name: record[name] for name in ("failures", "mtbf")}


def _statistics(account: Account) -> dict[str, Array]:
    values = account.availability, account.count, account.mtbf, account.mttr
    return dict(zip(_STATISTICS, values, strict=True))


def minor_records(design: Design) -> pd.DataFrame:
    """The reliability statistics of each cause of stops that is too minor to be a component."""
    log, scale = design.log, design.timeline.unit_length
    kinds = np.full(len(log.failures), count := len(log.minor))
    for kind, name in enumerate(log.minor):
        kinds[log.stops[name]] = kind
    lengths = Lengths.of(log.failures, log.windows, scale, kinds)
    account = Account.of_events(
        lengths, kinds, np.full(count + 1, log.windows.lengths.sum() / scale)
    )
    table = pd.DataFrame(_statistics(account))[:count]
    return table if log.lasting else table[["failures", "mtbf"]]


def _without_aliases(states: dict[int, Flags]) -> tuple[list[Flags], dict[int, int]]:
    """The distinct states, and each component's place among them.

    A model would divide one effect between a state and its alias.
    """
    distinct, place = list[Flags](), {}
    for c, failed in states.items():
        rows = np.flatnonzero(failed)
        alike = (
            k
            for k, other in enumerate(distinct)
            if (both := other[rows].sum()) >= _ALIAS * len(rows)
            and both >= _ALIAS * np.sum(failed | other)
        )
        place[c] = next(alike, len(distinct))
        distinct += [failed] * (place[c] == len(distinct))
    return distinct, place


def _where_known(design: Design, structure: Structure) -> Outcome:
    """The outcome, less the rows in which the state of a critical component is unknown."""
    unknown, down = np.any([*structure.unknown.values()], 0), design.episodes.down
    if not unknown.any() or np.mean(~unknown[down]) < _LEAST_KNOWN:
        return design.outcome
    return replace(design.outcome, timeline=design.timeline.within(~unknown))
