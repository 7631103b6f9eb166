"""Several tables of different kinds: lists of events, tables of readings, and a register."""

from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import pandas as pd

from kingpost.files.cells import word
from kingpost.files.names import listing, match, words
from kingpost.files.table import Table
from kingpost.records.events.fleet import ARRIVES, LEAVES
from kingpost.records.events.lists import Events, Roles, read_events
from kingpost.records.intervals import started
from kingpost.records.labels import choose_rows, tested_column
from kingpost.records.times import time_columns
from kingpost.runtime.errors import InputError


class Kinds(NamedTuple):
    """Some tables, by what they are."""

    lists: list[Events]
    readings: list[tuple[Table, Events]]
    """Columns of numbers, with the unit and the time of each row."""
    register: Table | None
    leading: list[Events]
    """The lists of the causes or the failures, which show when the fleet was observed."""


def classify(tables: list[Table], roles: Roles) -> Kinds:
    """Tell what each table is. A list that lacks `roles.tag` has its first text for a cause."""
    if len(tables) == 1:
        return Kinds(lists := [read_events(tables[0], roles)], [], None, lists)
    found, kinds = [roles.within(table) for table in tables], Kinds([], [], None, [])
    columns = []
    for role in ("tag", "failure", "cost", "value", "unit"):
        if getattr(roles, role) and not any(getattr(own, role) for own in found):
            tables[0].find(getattr(roles, role), f"--{role}")
    for test in roles.where:
        if not any(test in own.where for own in found):
            tested_column(tables[0], test)
    for table, own in zip(tables, found, strict=True):
        if _is_register(table, own, roles):
            kinds = kinds._replace(register=reduce(choose_rows, own.where, table))
            continue
        texts, numbers = _unnamed_columns(table, own)
        if numbers and own.time and not own.tag:
            if roles.unit and not own.unit:
                table.find(roles.unit, "--unit")
            timed = started(reduce(choose_rows, own.where, table), own.time, "--time")[0]
            moments = read_events(
                timed.select(n for n in table.columns if n not in texts),
                replace(own, failure=None, where=()),
            )
            kinds.readings.append((timed.select(numbers), moments))
            if not (own.failure or texts):
                continue
        tag = own.tag or own.failure or next(iter(texts), None)
        events = read_events(table, replace(own, tag=tag))
        rows = events.rows if own.failure or not roles.failure else events.rows.assign(failed=False)
        if tag is None:
            rows = rows.assign(tag=rows.tag.cat.rename_categories([table.name]))
        if unused := [name for name in texts if name != tag and not own.tag]:
            events.notes.append(
                f"The causes in {table.name} are {tag!r}, and not {listing(unused)}."
            )
        if roles.unit and not own.unit:
            events.notes.append(
                f"{table.name} has no {roles.unit!r}, so its events befall every unit."
            )
            rows = rows.drop(columns="unit")
        if own.tag or own.failure or not (roles.tag or kinds.lists):
            kinds.leading.append(events)
        columns.append(tag)
        kinds.lists.append(
            events._replace(rows=rows[rows.failed] if own.failure and not own.tag else rows)
        )
    if not kinds.lists:
        raise InputError(f"None of {listing(own.name for own in tables)} is a list of events.")
    return kinds._replace(lists=_with_distinct_causes(kinds.lists, columns))


def _with_distinct_causes(lists: list[Events], columns: list[str | None]) -> list[Events]:
    """The lists, with a name that an earlier one has put after its column's. Failures come first.

    A repair of "comp1" is not the failure of that name.
    """
    taken, lists = set[str](), list(lists)
    for at in sorted(range(len(lists)), key=lambda at: not lists[at].failed_when):
        tags = lists[at].rows.tag.cat.remove_unused_categories()
        if not taken.isdisjoint(tags.cat.categories):
            tags = tags.cat.rename_categories(
                [f"{columns[at]} {name}" for name in tags.cat.categories]
            )
        taken.update(tags.cat.categories)
        lists[at] = lists[at]._replace(rows=lists[at].rows.assign(tag=tags))
    return lists


def _is_register(table: Table, own: Roles, roles: Roles) -> bool:
    """Whether it has a row for each unit, and none of the columns that are named for events."""
    if own.tag or own.failure or match(roles.time or roles.on or "", table.columns):
        return False
    if not (time := own.on or own.time):
        return True
    if not (own.unit and table.text(table.find(own.unit, "--unit")).is_unique):
        return False
    if not words(time) & (ARRIVES | LEAVES):
        raise InputError(
            f"{table.name} has one row for each unit. If it is a register, give it as --fleet. If"
            f" it lists events, name its {time!r} as the other files name their times."
        )
    return True


def _unnamed_columns(table: Table, roles: Roles) -> tuple[list[str], list[str]]:
    """The columns that have no role: those of text, and those of numbers."""
    named = roles.unit, roles.time, roles.on, roles.off, roles.cost, roles.value, roles.failure
    taken = {part for name in named if name for part in time_columns(table, name, "--unit")}
    spare = [name for name in table.columns if name not in taken]
    kinds = {name: table.read(name, rare_words=True).values.dtype.kind for name in spare}
    return [name for name in spare if kinds[name] == "O"], [
        name for name in spare if kinds[name] in "biuf"
    ]


def joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Lists as one. Units are matched whatever their letter case."""
    if len(parts) == 1:
        return parts[0]
    units = (
        pd.concat([part.unit for part in parts if "unit" in part])
        .drop_duplicates()
        .astype("category")
    )
    parts = [part if "unit" in part else part.merge(units, how="cross") for part in parts]
    spelling = {word(name): name for part in parts[::-1] for name in part.unit.cat.categories}
    parts = [part.assign(unit=part.unit.map(lambda name: spelling[word(name)])) for part in parts]
    return pd.concat(parts, ignore_index=True).astype({"unit": "category", "tag": "category"})
