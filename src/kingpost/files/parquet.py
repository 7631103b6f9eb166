"""Parquet files and folders of partitions, read column by column."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kingpost.files import limits
from kingpost.files.table import Loader, ReadOptions, Table, named, origins, plain
from kingpost.runtime.errors import InputError

_NULLABLE: Any = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
_INT96: Any = {"coerce_int96_timestamp_unit": "us"}  # In nanoseconds, the year 9999 overflows.


class _Store(NamedTuple):
    schema: pa.Schema
    parts: list[pq.FileMetaData]
    read: Callable[[str], pa.Table]


def open_parquet(path: Path, file: str, options: ReadOptions) -> Table:
    """A table that reads each column from the file, or the folder, when it is asked for."""
    try:
        schema, parts, read = (_folder if path.is_dir() else _file)(path)
    except pa.ArrowException as error:
        raise InputError(f"{file} is not Parquet, or is cut short ({error}).") from None
    if not parts:
        raise InputError(f"{file} is a folder, with no Parquet files.")
    count, stored = sum(part.num_rows for part in parts), parts[0].schema
    limits.check_size(count, len(schema), file)
    in_utc = {
        own.name for own in map(stored.column, range(len(stored))) if own.physical_type == "INT96"
    }

    def load(name: str) -> pd.Series:
        try:
            column = read(name).column(name)
        except (pa.ArrowException, OSError, KeyError) as error:
            raise InputError(f"Cannot read the column {name!r} of {file}: {error}") from None
        if name in in_utc:  # That old kind of time is an instant, though it names no zone.
            column = column.cast(pa.timestamp("us", "UTC"))
        if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
            with suppress(pa.ArrowInvalid):  # Older writers do not mark text as such.
                column = column.cast(pa.large_string())
        # With gaps, pandas would make floats of integers too long for them.
        return plain(column.to_pandas(types_mapper=_NULLABLE.get if column.null_count else None))

    columns: list[tuple[str, Loader]] = [
        (_title(own, schema), partial(load, own.name)) for own in schema
    ]
    # Pandas keeps an index of even steps in the metadata alone.
    for index in (schema.pandas_metadata or {}).get("index_columns", ()) if len(parts) == 1 else ():
        if isinstance(index, dict) and index["name"] not in (None, *schema.names):
            steps = range(index["start"], index["stop"], index["step"])
            columns += [(index["name"], partial(pd.Series, steps))] * (len(steps) == count)
    loaders = named((name for name, _ in columns), (loader for _, loader in columns))
    numeric = frozenset(
        f.name for f in schema if pa.types.is_floating(f.type) or pa.types.is_integer(f.type)
    )
    return Table(file, loaders, origins(file, np.arange(1, count + 1)), options, (), numeric)


def _title(field: Any, schema: pa.Schema) -> str:
    """A frame's index of dates is its `time`, in a file as in Python."""
    unnamed = field.name == "__index_level_0__" and pa.types.is_timestamp(field.type)
    return "time" if unnamed and "time" not in schema.names else str(field.name)


def _file(path: Path) -> _Store:
    source = pa.OSFile(str(path), "r")
    parquet = pq.ParquetFile(source, **_INT96)

    @cache
    def reader(thread: int) -> pq.ParquetFile:
        """One thread's reader. Threads may share the file, but not a reader."""
        return pq.ParquetFile(source, metadata=parquet.metadata, pre_buffer=False, **_INT96)

    def read(name: str) -> pa.Table:
        return reader(get_ident()).read([name], use_threads=False)

    return _Store(parquet.schema_arrow, [parquet.metadata], read)


def _folder(path: Path) -> _Store:
    """The files below a folder. A subfolder named like `site=North` gives its rows that column."""
    from pyarrow import dataset

    kind = dataset.ParquetFileFormat(**_INT96)
    found: Any = dataset.dataset(path, format=kind, partitioning="hive")
    # In the order in which people count, with part 2 before part 10.
    parts = sorted(
        found.get_fragments(), key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), part.path)
    )
    schemas = [found.schema, *(part.physical_schema for part in parts)]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    whole = dataset.FileSystemDataset(parts, schema, kind, found.filesystem)
    return _Store(
        schema,
        [part.metadata for part in parts],
        lambda name: whole.to_table([name], use_threads=False),
    )
