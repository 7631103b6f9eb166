"""The `Design`: the comparison behind every verdict, of cases with rows like them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from kingpost.failures.critical.design.cases import Sample, draw_sample
from kingpost.failures.critical.design.cohort import Cohort, draw_cohort
from kingpost.failures.critical.design.seasonality import find_cycles
from kingpost.failures.exposures.components import Component, list_components
from kingpost.failures.exposures.features import (
    NOW,
    Condition,
    Direction,
    Feature,
    list_features,
    rank_features,
)
from kingpost.failures.outcome import Episodes, Outcome
from kingpost.failures.pieces import Pieces
from kingpost.failures.timeline import Timeline
from kingpost.records.views.log import Log
from kingpost.runtime.arrays import Codes, Flags, Integers
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_at_home, together

_LEAST_ROWS = 20

Shared = TypeVar("Shared")
Answer = TypeVar("Answer")


@dataclass(frozen=True, eq=False)
class Design:
    """All that the later stages know of a log. Components are known by their place in it."""

    log: Log
    components: list[Component]
    cycles: list[float]
    outcome: Outcome
    sample: Sample
    cohort: Cohort | None
    """Separate trials have none, as their referents are matched on nothing."""
    seed: int

    @classmethod
    def of(
        cls, log: Log, components: list[Component], cycles: list[float], outcome: Outcome, seed: int
    ) -> "Design | None":
        """None if no failure is seen to start."""
        rng = np.random.default_rng(seed)
        if (sample := draw_sample(log, outcome, cycles, rng)) is None:
            return None
        cohort = draw_cohort(outcome, cycles, rng) if outcome.timeline.memory else None
        return cls(log, components, cycles, outcome, sample, cohort, seed)

    def within(self, rows: Flags) -> "Design | None":
        """The same study, on some of the log's rows."""
        outcome = replace(self.outcome, timeline=self.timeline.within(rows))
        return Design.of(self.log, self.components, self.cycles, outcome, self.seed)

    @property
    def timeline(self) -> Timeline:
        return self.outcome.timeline

    @property
    def episodes(self) -> Episodes:
        return self.outcome.episodes

    @cached_property
    def stops(self) -> Pieces | None:
        """The downtime, split at each stop's start and end, if the stops state their causes."""
        log = self.log
        return Pieces.by_event(log.failures, self.timeline, log.lasting) if log.stops else None

    def stopped_by(self, signals: Iterable[str]) -> Flags:
        """Which pieces of `stops` lie within a stop that has one of these signals for its cause."""
        assert self.stops is not None
        return self.stops.during(*(self.log.stops[n] for n in signals if n in self.log.stops))

    def signals(self, components: Iterable[int]) -> tuple[str, ...]:
        return tuple(
            self.log.signals.names[j] for c in components for j in self.components[c].columns
        )

    def is_stop(self, component: int) -> bool:
        """Whether the records themselves say that this component stopped the system."""
        return not self.log.stops.keys().isdisjoint(self.signals([component]))

    def names(self, components: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.components[c].name for c in components)

    def ranks(self, direction: Direction, rows: Integers, lookbacks: tuple[int, ...] = ()) -> Codes:
        """(features, rows) The ranks of `list_features(lookbacks)`."""
        return rank_features(self.log.signals, self.timeline, direction, rows, lookbacks)

    def rank(self, direction: Direction, feature: Feature, rows: Integers) -> Codes:
        """(rows,) The rank of one feature."""
        if feature.kind == "level":
            direction = direction._replace(typical_change=0.0)  # spares the search for steps
        lookbacks = () if feature == NOW else (feature.lookback,)
        return self.ranks(direction, rows, lookbacks)[list_features(lookbacks).index(feature), :]

    def holds(self, condition: Condition, rows: Integers | None = None) -> Flags:
        """Whether the condition holds in each of some rows, of any shape, or of all the log's."""
        rows = np.arange(len(self.timeline.unit)) if rows is None else rows
        direction, feature, threshold = condition
        return self.rank(direction, feature, rows.ravel()).reshape(rows.shape) >= threshold

    def each_component(
        self,
        function: Callable[["Design", Shared, int], Answer],
        shared: Shared,
        label: str,
        among: Iterable[int] | None = None,
    ) -> list[Answer]:
        """`function(self, shared, component)` for each, here or where its signals are kept."""
        chosen = range(len(self.components)) if among is None else among
        homes = {c: self.log.signals.home(self.components[c].columns[0]) for c in chosen}
        return run_at_home(partial(function, self), shared, homes, label=label)


def design_study(
    log: Log,
    grouping: Mapping[str, str] | str | None = None,
    independent_rows: bool = False,
    seed: int = 0,
    roles: Mapping[str, str] | None = None,
    tolerance: str | float | None = None,
) -> Design:
    """Stage one: list the components, and choose the rows at which they are compared."""
    check_size(log)
    outcome = Outcome.of(log, independent_rows)
    if tolerance is not None:
        late = outcome.timeline.rows_in(tolerance, "--tolerance")
        rows = outcome.timeline.shifted(np.arange(len(log.usable)), late)
        log = replace(log, signals=replace(log.signals, codes=log.signals.codes.take(rows, 1)))
    components, cycles = together(
        partial(list_components, log, outcome.timeline, grouping, log.failed_state, roles),
        partial(find_cycles, log, outcome.timeline),
    )
    if (design := Design.of(log, components, cycles, outcome, seed)) is None:
        if len(outcome.episodes.onsets) and not outcome.continuous:
            raise InputError(
                "The failures have no like rows to be compared with: the system never runs on at "
                "those times of day, or of its cycle. Look for what happens on that timetable."
            )
        raise InputError(
            "No failure is seen to start: each is already under way when the log, or a stretch of "
            "it, begins. Use a longer log or, if the rows are separate trials, --independent-rows."
        )
    return design


def check_size(log: Log) -> None:
    """Refuse a log that has too few usable rows."""
    if (rows := int(log.usable.sum())) < _LEAST_ROWS:
        raise InputError(f"The log has too few rows: {rows}, where {_LEAST_ROWS} are needed.")
