"""Which signals belong to which component, and which of their states is the failed one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from kingpost.failures.exposures.features import HIGH, Condition, Direction, list_directions
from kingpost.failures.timeline import Timeline
from kingpost.files.names import fold, listing
from kingpost.kernels.bins import MISSING, MOST_STATES, Binned, Bins
from kingpost.records.labels import failed_state, same_state
from kingpost.records.log import Log
from kingpost.runtime.arrays import Flags
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_here


class Component(NamedTuple):
    """One or more signals that are judged together."""

    name: str
    columns: tuple[int, ...]
    directions: tuple[Direction, ...]
    """Those of all its columns."""
    failed_codes: dict[int, int]
    """By column, for those that have a failed state."""
    presumed: frozenset[int] = frozenset()
    """The columns of two states whose failed one is only presumed, as the rarer."""

    def failing_when(self, conditions: Iterable[Condition]) -> "Component":
        """The component with its presumed failed states set to those in which risk rises."""
        risky = {
            own.direction.column: int(own.direction.which == HIGH)
            for own in reversed(list(conditions))
            if own.direction.column in self.presumed and own.direction.which != MISSING
        }
        return self._replace(failed_codes=self.failed_codes | risky)

    def failed(self, signals: Binned) -> Flags:
        """(rows,) Where any of its columns shows its failed state."""
        return np.asarray(
            np.any([signals.codes[j] == code for j, code in self.failed_codes.items()], 0)
        )

    def blank(self, signals: Binned) -> Flags:
        """(rows,) Where any of those columns is missing."""
        return np.asarray(np.any([signals.codes[j] == MISSING for j in self.failed_codes], 0))


def list_components(
    log: Log, timeline: Timeline, grouping: Mapping[str, str] | str | None, state: object
) -> list[Component]:
    """The log's components, with their directions and failed states.

    `grouping` maps signals to components, or is a pattern that finds them in signals' names.

    `state` is the value that a failed component shows, if the user has said.
    """
    bins = log.signals.bins
    codes = [None if state is None else _code_of(str(state), column) for column in bins]
    if state is not None and all(code is None for code in codes):
        raise InputError(f"--failed-state: no column of states ever holds {state!r}.")
    codes = [
        _evident_code(b) if code is None else code for code, b in zip(codes, bins, strict=True)
    ]
    columns = defaultdict(list)
    for column, owner in enumerate(_owners(log, grouping)):
        columns[owner].append(column)

    def component(name: str) -> Component:
        own = tuple(columns[name])
        directions = tuple(one for j in own for one in list_directions(log.signals, j, timeline))
        failed = {j: code for j in own if (code := codes[j]) is not None}
        presumed = frozenset(j for j in own if j not in failed and len(bins[j]) == 2)
        return Component(name, own, directions, failed | dict.fromkeys(presumed, 1), presumed)

    return run_here(component, list(columns), label="Preparing signals")


def _owners(log: Log, grouping: Mapping[str, str] | str | None) -> list[str]:
    names = list(log.signals.names)
    if grouping is None:
        return names
    if isinstance(grouping, Mapping):
        owners = {fold(str(signal)): str(owner) for signal, owner in grouping.items()}
        known = set(map(fold, [*names, *log.set_aside]))
        if not known & owners.keys():
            raise InputError(f"--components names none of the log's signals: {listing(names)}.")
        return [owners.get(fold(name), name) for name in names]
    try:
        pattern = re.compile(grouping)
    except re.error as error:
        raise InputError(
            f"--components: {grouping!r} is not a regular expression: {error}."
        ) from None
    found = [pattern.search(name) for name in names]
    if not any(found):
        raise InputError(f"--components: {grouping!r} matches none of {listing(names)}.")
    part = min(pattern.groups, 1)
    return [(match and match[part]) or name for match, name in zip(found, names, strict=True)]


def _code_of(state: str, bins: Bins) -> int | None:
    states = bins.values if bins.edges is None or len(bins) <= MOST_STATES else ()
    return next((code for code, own in enumerate(states) if same_state(str(own), state)), None)


def _evident_code(bins: Bins) -> int | None:
    """The failed state, if that is said: by a word such as FAIL, or by an alarm's being on."""
    if bins.edges is not None:
        return 1 if len(bins) == 2 else None
    state = failed_state(bins.values)
    return None if state is None else bins.values.tolist().index(state)
