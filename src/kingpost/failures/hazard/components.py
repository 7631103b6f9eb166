"""Which signals belong to which component, and which of their states is the failed one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from kingpost.failures.hazard.features import HIGH, Condition, Direction, list_directions
from kingpost.failures.timeline import Timeline
from kingpost.files.names import find_all, fold, listing
from kingpost.kernels.bins import MISSING, MOST_STATES, Binned, Bins
from kingpost.records.columns.labels import failed_state, same_state
from kingpost.records.views.log import Log
from kingpost.runtime.arrays import Flags
from kingpost.runtime.cluster import Bulk
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_at_home

PART, GAUGE, NORMAL, REPAIR = ROLES = "part", "gauge", "normal", "repair"
ATTRIBUTE = "attribute"
"""The role of what is fixed for a unit, such as its model. The data always show it."""
MOST_LABELS = 30  # A number with more values is no batch or site.


class Component(NamedTuple):
    """One or more signals that are judged together."""

    name: str
    columns: tuple[int, ...]
    directions: tuple[Direction, ...]
    """The directions of all its columns."""
    failed_codes: Mapping[int, tuple[int, ...]]
    """By column, for those that have failed states."""
    presumed: frozenset[int] = frozenset()
    """The columns whose failed state neither the user nor a word such as FAIL has named."""
    given: frozenset[int] = frozenset()
    """The columns whose failed state the user has named."""
    role: str | None = None
    """One of `ROLES`, if it is settled. Signals that the user has grouped are those of a part."""
    fixed: bool = False
    """Whether it is an attribute: one that differs among units, and never changes within one."""

    def failing_when(self, conditions: Iterable[Condition]) -> "Component":
        """A copy whose failed states are those in `conditions`, unless the user named them."""
        risky = defaultdict[int, set[int]](set)
        for condition in conditions:
            if condition.direction.levels <= MOST_STATES and condition.feature.kind != "gap":
                risky[condition.direction.column].update(condition.codes)
        either_way = {
            one.column for one in self.directions if len(risky[one.column]) >= one.levels > 1
        }
        failed = {
            j: tuple(sorted(states))
            for j, states in risky.items()
            if states and j not in either_way
        }
        failed |= {j: self.failed_codes[j] for j in self.given}
        changed = {j for j, states in failed.items() if states != self.failed_codes.get(j)}
        return self._replace(failed_codes=failed, presumed=self.presumed | changed)

    def failed(self, signals: Binned) -> Flags:
        """(rows,) Where any of its columns shows a failed state."""
        codes = self.failed_codes.items()
        return np.asarray(
            np.any([signals.codes[j] == code for j, states in codes for code in states], 0)
        )

    def blank(self, signals: Binned) -> Flags:
        """(rows,) Where any column that has a failed state is missing."""
        return np.asarray(np.any([signals.codes[j] == MISSING for j in self.failed_codes], 0))


class Components(list[Component], Bulk):
    """A log's components. There may be thousands, and every round of tasks needs them."""

    __hash__ = object.__hash__  # type: ignore[assignment]


def list_components(
    log: Log,
    timeline: Timeline,
    grouping: Mapping[str, str] | str | None,
    state: object,
    roles: Mapping[str, str] | None = None,
) -> list[Component]:
    """The log's components, with their directions and failed states.

    `grouping` maps signals to components, or is a pattern that finds them in signals' names.
    `state` is the value that a failed component shows, and `roles` are by name, as the user says.
    """
    bins = log.signals.bins
    given = [None if state is None else _code_of(str(state), column) for column in bins]
    if state is not None and all(code is None for code in given):
        raise InputError(f"--failed-state: no column of states ever holds {state!r}.")
    codes = [
        _evident_code(b) if code is None else code for code, b in zip(given, bins, strict=True)
    ]
    columns = defaultdict(list)
    for column, owner in enumerate(find_owners(list(log.signals.names), grouping, log.set_aside)):
        columns[owner].append(column)
    said = read_roles(roles, [*columns, *log.set_aside])

    homes = {j: log.signals.home(j) for j in range(len(bins))}
    ways = run_at_home(_directions, (log, timeline), homes, label="Preparing signals")

    def component(name: str) -> Component:
        members = tuple(columns[name])
        directions = tuple(one for j in members for one in ways[j][0])
        failed = {j: (code,) for j in members if (code := codes[j]) is not None}
        presumed = frozenset(j for j in members if j not in failed and len(bins[j]) == 2)
        failed |= dict.fromkeys(presumed, (1,))
        named = frozenset(j for j in members if given[j] is not None)
        role = said.get(name, None if [log.signals.names[j] for j in members] == [name] else PART)
        fixed = all(ways[j][1] for j in members)
        return Component(name, members, directions, failed, presumed, named, role, fixed)

    return Components(map(component, columns))


def _directions(shared: tuple[Log, Timeline], column: int) -> tuple[list[Direction], bool]:
    """A column's directions, and whether it is fixed for each unit."""
    signals, timeline = shared[0].signals, shared[1]
    directions, codes = list_directions(signals, column, timeline), signals.codes[column]
    if not timeline.memory or timeline.unit[0] == timeline.unit[-1]:
        return directions, False
    firsts = [unit.start for unit in timeline.units]
    # Adding 1 turns a missing value's code into 0, which no maximum picks.
    if np.any(np.minimum.reduceat(codes, firsts) < np.maximum.reduceat(codes + 1, firsts) - 1.0):
        return directions, False
    # A mostly blank column is an alarm, not an attribute, even if each unit has one code.
    has_value = np.minimum.reduceat(codes, firsts) != MISSING
    if 2 * np.sum(codes != MISSING) < np.diff([*firsts, len(codes)]) @ has_value:
        return directions, False
    # A few numbers may be labels, such as those of batches.
    count = len(signals.bins[column])
    labels = range(count if directions[0].which == HIGH and 2 < count <= MOST_LABELS else 0)
    directions += [Direction(column, code, 1, 0.0) for code in labels]
    return [one for one in directions if one.which != MISSING], True


def read_roles(roles: Mapping[str, str] | None, names: list[str]) -> dict[str, str]:
    """`--role` by the components' own names. In what the user wrote, `*` is any text."""
    found: dict[str, str] = {}
    for name, role in (roles or {}).items():
        if fold(role) not in ROLES:
            raise InputError(f"--role: {name!r} may be {listing(ROLES, 'or')}, but not {role!r}.")
        found |= dict.fromkeys(find_all(name, names, "--role", "component"), fold(role))
    return found


def find_owners(
    names: list[str], grouping: Mapping[str, str] | str | None, aside: Iterable[str] = ()
) -> list[str]:
    """Each signal's component. The grouping may also name columns that were set `aside`."""
    if grouping is None:
        return names
    if isinstance(grouping, Mapping):
        owners = {fold(str(signal)): str(owner) for signal, owner in grouping.items()}
        known = set(map(fold, [*names, *aside]))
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
    return next((code for code, value in enumerate(states) if same_state(str(value), state)), None)


def _evident_code(bins: Bins) -> int | None:
    """The code of the failed state, if a word such as FAIL or a 0/1 flag shows it."""
    if bins.edges is not None:
        return 1 if len(bins) == 2 else None
    state = failed_state(bins.values)
    return None if state is None else bins.values.tolist().index(state)
