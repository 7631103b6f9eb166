"""Open what is to be inspected: the main table, and what each of the others is for."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, NamedTuple

from kingpost.files.cells import word
from kingpost.files.names import as_list, listing
from kingpost.files.sources import SeveralSheets, Source, stacked, with_file_column
from kingpost.files.table import Table
from kingpost.inspect.proposal import SERVING, propose
from kingpost.records.columns.transposed import turned
from kingpost.records.history import sources_of
from kingpost.runtime.secrets import hidden
from kingpost.study.trial import Options

_PARTS = {"register": "fleet", "graph": "graph", "events": "labels"}


class Opened(NamedTuple):
    table: Table
    """The main one. Files that share most of their columns are stacked in it."""
    files: list[str]
    """Its files, as they would be typed."""
    given: Options
    """The user's options, and those that name the other files."""


def open_for_inspection(source: Source, keywords: Mapping[str, Any]) -> Opened:
    """The table as an analysis would first see it. Of several sheets it is the first."""
    given = {**keywords, "held": keywords.get("held") or None}
    given = {name: value for name, value in given.items() if value is not None}
    event, notes = as_list(given.pop("event", ())), []
    try:
        tables, schema = sources_of(source, given)
    except SeveralSheets as doubt:
        given["sheet"] = next(iter(doubt.sheets), None)
        notes = [f"This is the first of the sheets {listing(doubt.sheets)}. Choose with --sheet."]
        tables, schema = sources_of(source, given)
    files = list(source) if isinstance(source, list | tuple) else [source]
    kinds: dict[frozenset[str], list[int]] = {}
    for at, columns in enumerate(frozenset(one.columns) for one in tables):
        alike = (kind for kind in kinds if 2 * len(kind & columns) > len(kind | columns))
        kinds.setdefault(next(alike, columns), []).append(at)
    groups = {stacked([tables[at] for at in group]): group for group in kinds.values()}
    main = next(iter(groups))
    if len(groups) > 1 and len(files) == len(tables):
        shapes = {table: propose(table, {})[0].shape for table in groups}
        main = max(groups, key=lambda t: (shapes[t] not in SERVING, len(t) * len(t.columns)))
        for table in (one for one in groups if one is not main):
            if (part := _PARTS.get(shapes[table])) and shapes[table] != shapes[main]:
                given = (_key(main, table) if part == "fleet" else {}) | given
                given[part] = files[groups[table][0]]
            else:
                notes.append(f"{table.name} is not used. Inspect it by itself.")
        files = [files[at] for at in groups[main]]
    table, time = turned(with_file_column(main, event), "value", schema.time)
    given |= {"event": event, "time": time}
    if table.labels and not event:
        given |= {"tag": list(schema.tag), "value": schema.value}
    names = [hidden(str(one)) if isinstance(one, str | PathLike) else "FILE" for one in files]
    return Opened(table.noting(*notes), names, given)


def _key(table: Table, register: Table) -> Options:
    """The column whose names a register lists, and the register's column of them."""
    ours, theirs = (
        {name: set(map(word, one.text(name).cat.categories)) for name in one.columns}
        for one in (table, register)
    )
    pairs = [(name, key) for name in ours for key in theirs if ours[name]]
    unit, key = max(pairs, key=lambda p: len(ours[p[0]] & theirs[p[1]]) ** 2 / len(ours[p[0]]))
    return {"unit": unit} | ({"fleet_key": key} if key != unit else {})
