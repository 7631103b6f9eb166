"""Stage one, the `Design`: a log's components, and the rows in which failures start or could."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from kingpost.failures.hazard.causes import Causes
from kingpost.failures.hazard.components import Component, list_components
from kingpost.failures.hazard.cycles import find_cycles
from kingpost.failures.hazard.features import Condition
from kingpost.failures.hazard.risk_set import RiskSet
from kingpost.failures.hazard.scales import Scale, list_scales
from kingpost.failures.outcome import Episodes, Outcome
from kingpost.failures.pieces import Pieces
from kingpost.failures.timeline import Timeline
from kingpost.records.views.log import Log
from kingpost.runtime.arrays import Flags, Integers
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_at_home, together

_LEAST_ROWS = 20

Shared = TypeVar("Shared")
Answer = TypeVar("Answer")


@dataclass(frozen=True, eq=False)
class Design:
    """The input of the later stages. Components are referred to by their index in it."""

    log: Log
    causes: Causes
    scales: list[Scale]
    outcome: Outcome
    seed: int

    def of_outcome(self, outcome: Outcome) -> "Design | None":
        """The same design for another outcome. None if that has no cases or no controls."""
        if (risk_set := RiskSet.of(outcome.timeline, *outcome.starts())) is None:
            return None
        return replace(self, causes=replace(self.causes, risk_set=risk_set), outcome=outcome)

    def within(self, rows: Flags) -> "Design | None":
        """The same study, on some of the log's rows."""
        return self.of_outcome(replace(self.outcome, timeline=self.timeline.within(rows)))

    @property
    def components(self) -> Sequence[Component]:
        return self.causes.components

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
        """Mask of the pieces of `stops` that lie in a stop caused by one of these signals."""
        assert self.stops is not None
        log = self.log
        return self.stops.during(*(log.failures[log.stops[n]] for n in signals if n in log.stops))

    def signals(self, components: Iterable[int]) -> tuple[str, ...]:
        return tuple(
            self.log.signals.names[j] for c in components for j in self.components[c].columns
        )

    def is_stop(self, component: int) -> bool:
        """Whether the records themselves say that this component stopped the system."""
        return not self.log.stops.keys().isdisjoint(self.signals([component]))

    def names(self, components: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.components[c].name for c in components)

    def holds(self, condition: Condition, rows: Integers | None = None) -> Flags:
        """Whether the condition holds in each of `rows`, an array of any shape. By default, all."""
        rows = np.arange(len(self.timeline.unit)) if rows is None else rows
        direction, feature, threshold = condition
        return self.causes.rank(direction, feature, rows.ravel()).reshape(rows.shape) >= threshold

    def each_component(
        self,
        function: Callable[["Design", Shared, int], Answer],
        shared: Shared,
        label: str,
        among: Iterable[int] | None = None,
    ) -> list[Answer]:
        """Call `function(self, shared, c)` for each component, on the worker that holds it."""
        return run_at_home(partial(function, self), shared, self.causes.homes(among), label=label)


def design_study(
    log: Log,
    grouping: Mapping[str, str] | str | None = None,
    independent_rows: bool = False,
    seed: int = 0,
    roles: Mapping[str, str] | None = None,
    tolerance: str | float | None = None,
) -> Design:
    """List the components, and find the rows at risk."""
    check_size(log)
    outcome = Outcome.of(log, independent_rows)
    if tolerance is not None:
        late = outcome.timeline.rows_in(tolerance, "--tolerance")
        rows = outcome.timeline.shifted(np.arange(len(log.usable)), late)
        log = replace(log, signals=replace(log.signals, codes=log.signals.codes.take(rows, 1)))
    components, cycles = together(
        partial(list_components, log, outcome.timeline, grouping, log.failed_state, roles),
        partial(find_cycles, log.signals, outcome.timeline),
    )
    if (risk_set := RiskSet.of(outcome.timeline, *outcome.starts())) is None:
        if len(outcome.episodes.onsets) and not outcome.continuous:
            raise InputError(
                "The failures have no rows to be compared with: the system never runs for two rows "
                "on end. Use a finer --step or, for separate trials, --independent-rows."
            )
        raise InputError(
            "No failure is seen to start: each is already under way when the log, or a stretch of "
            "it, begins. Use a longer log or, if the rows are separate trials, --independent-rows."
        )
    scales = list_scales(outcome.timeline, log.times, cycles)
    return Design(log, Causes(log.signals, components, risk_set), scales, outcome, seed)


def check_size(log: Log) -> None:
    """Refuse a log that has too few usable rows."""
    if (rows := int(log.usable.sum())) < _LEAST_ROWS:
        raise InputError(f"The log has too few rows: {rows}, where {_LEAST_ROWS} are needed.")
