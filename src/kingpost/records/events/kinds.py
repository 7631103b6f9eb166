"""Several tables of different kinds: lists of events, tables of readings, and a register."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from kingpost.files.cells import word
from kingpost.files.names import listing, match
from kingpost.files.table import Table
from kingpost.records.events.lists import Events, Roles, read_events
from kingpost.records.intervals import started
from kingpost.records.times import time_columns
from kingpost.runtime.errors import InputError


class Kinds(NamedTuple):
    lists: list[Events]
    readings: list[tuple[Table, Events]]
    """Columns of numbers, with the unit and the time of each row."""
    register: Table | None


def sort_out(tables: list[Table], roles: Roles) -> Kinds:
    """Tell what each table is. A list that lacks `roles.tag` has its first text for a cause."""
    if len(tables) == 1:
        return Kinds([read_events(tables[0], roles)], [], None)
    found, kinds = [roles.within(table) for table in tables], Kinds([], [], None)
    columns = []
    for role in ("tag", "failure", "cost", "value"):
        if getattr(roles, role) and not any(getattr(own, role) for own in found):
            tables[0].find(getattr(roles, role), f"--{role}")
    for table, own in zip(tables, found, strict=True):
        if _is_register(table, own, roles):
            kinds = kinds._replace(register=table)
            continue
        texts, numbers = _spare(table, own)
        if numbers and own.time and not own.tag:
            timed = started(table, own.time, "--time")[0]
            moments = read_events(
                timed.select(n for n in table.columns if n not in texts), replace(own, failure=None)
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
        columns.append(tag)
        kinds.lists.append(
            events._replace(rows=rows[rows.failed] if own.failure and not own.tag else rows)
        )
    if not kinds.lists:
        raise InputError(f"None of {listing(own.name for own in tables)} is a list of events.")
    return kinds._replace(lists=_told_apart(kinds.lists, columns))


def _told_apart(lists: list[Events], columns: list[str | None]) -> list[Events]:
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
    return not (own.on or own.time) or any(
        table.text(name).is_unique for name in table.find_all(own.unit, "--unit")
    )


def _spare(table: Table, roles: Roles) -> tuple[list[str], list[str]]:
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
    spelling = {word(name): name for part in parts[::-1] for name in part.unit.cat.categories}
    parts = [part.assign(unit=part.unit.map(lambda name: spelling[word(name)])) for part in parts]
    return pd.concat(parts, ignore_index=True).astype({"unit": "category", "tag": "category"})
