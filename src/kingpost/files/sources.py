"""Read files as tables."""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from threading import get_ident
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kingpost.files import limits, workbook
from kingpost.files.delimited import open_text
from kingpost.files.names import fold, listing
from kingpost.files.table import Loader, Reading, Table, as_table, named, origins
from kingpost.runtime.errors import InputError

Source = str | PathLike[str] | Sequence[str | PathLike[str]]

_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def open_table(source: Any, **reading: Any) -> Table:
    """A file, "-" for standard input, a list of files or a frame, as a table of lazy columns.

    The keywords are the fields of `Reading`.
    """
    options = Reading(**reading)
    if isinstance(source, str | PathLike):
        source = [source]
    if isinstance(source, Sequence) and source:
        table = _stacked([_renamed(as_table(_open(Path(path), options))) for path in source])
    else:
        table = _renamed(replace(as_table(source), reading=options))
    coded = table.find_all(options.categorical, "--categorical")
    missing = [str(marker) for marker in options.missing]
    return replace(table, reading=replace(table.reading, categorical=coded, missing=missing))


def _open(path: Path, reading: Reading) -> Table:
    file, suffix = "standard input" if str(path) == "-" else str(path), path.suffix.lower()
    try:
        if str(path) == "-" or path.is_fifo():
            return _open_stream(path, file, reading)
        if not path.is_file():
            raise InputError(
                f"{file} is a folder." if path.is_dir() else f"There is no file {file}."
            )
        if suffix in workbook.SUFFIXES:
            return workbook.open_workbook(path, file, reading)
        if reading.sheet is not None:
            raise InputError(f"--sheet is for workbooks, and {file} is not one.")
        return (_open_parquet if suffix in (".parquet", ".pq") else open_text)(path, file, reading)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror or error}.") from None


def _open_stream(path: Path, file: str, reading: Reading) -> Table:
    """Text is read twice, first for its layout, so a stream is copied."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "stream")
        with (
            copy.open("wb") as out,
            nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as stream,
        ):
            shutil.copyfileobj(stream, out)
        return open_text(copy, file, reading)


def _open_parquet(path: Path, file: str, reading: Reading) -> Table:
    try:
        source = pa.OSFile(str(path))
        parquet = pq.ParquetFile(source)
    except pa.ArrowException:
        raise InputError(f"{file} is not a Parquet file, or is cut short.") from None
    schema, count = parquet.schema_arrow, parquet.metadata.num_rows
    limits.check_size(count, len(schema), file)

    @cache
    def reader(thread: int) -> Any:
        """Threads may share the file, but not a reader."""
        return pq.ParquetFile(source, metadata=parquet.metadata, pre_buffer=False)

    def load(name: str) -> pd.Series:
        try:
            column = reader(get_ident()).read([name], use_threads=False).column(name)
            # With gaps, pandas would make floats of integers too long for them.
            return column.to_pandas(types_mapper=_NULLABLE.get if column.null_count else None)
        except (pa.ArrowException, OSError, KeyError) as error:
            raise InputError(f"Cannot read the column {name!r} of {file}: {error}") from None

    loaders = named(schema.names, (partial(load, name) for name in schema.names))
    numeric = frozenset(
        f.name for f in schema if pa.types.is_floating(f.type) or pa.types.is_integer(f.type)
    )
    return Table(file, loaders, origins(file, np.arange(1, count + 1)), reading, (), numeric)


def _renamed(table: Table) -> Table:
    names = table.reading.names
    if names and len(names) != len(table.columns):
        raise InputError(
            f"--names has {len(names)}, and {table.name} {len(table.columns)} columns."
        )
    return replace(table, loaders=named(names, table.loaders.values())) if names else table


def _stacked(tables: list[Table]) -> Table:
    """One below the other, with columns matched by name."""
    first, *others = tables
    if not others:
        return first
    spelling = {fold(name): name for table in tables[::-1] for name in table.columns}
    parts = [
        {
            name if name in first.loaders else spelling[fold(name)]: load
            for name, load in table.loaders.items()
        }
        for table in tables
    ]
    names = list(dict.fromkeys(name for part in parts for name in part))
    notes = [note for table in tables for note in table.notes]
    for table, part in zip(tables, parts, strict=True):
        if absent := [name for name in names if name not in part]:
            notes.append(f"{table.name} lacks {listing(absent)}, which is missing in its rows.")

    def load(name: str) -> pd.Series:
        columns = [_part(part.get(name), table) for table, part in zip(tables, parts, strict=True)]
        return pd.concat(columns, ignore_index=True)

    marks = {table.reading.decimal for table in tables} - {None}
    return Table(
        f"{first.name} and {len(others)} more",
        {name: partial(load, name) for name in names},
        first.rows.append([table.rows for table in others]),
        replace(first.reading, decimal=marks.pop() if len(marks) == 1 else None),
        tuple(notes),
        first.numeric,
    )


def _part(load: Loader | None, table: Table) -> pd.Series:
    return load() if load else pd.Series(np.nan, range(len(table)))
