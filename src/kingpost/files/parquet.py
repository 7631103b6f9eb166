"""Parquet files and folders of partitions, read column by column."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kingpost.files import limits
from kingpost.files.table import (
    Loader,
    OutOfReach,
    ReadOptions,
    Stored,
    Table,
    named,
    origins,
    plain,
)
from kingpost.runtime.errors import InputError

_NULLABLE: Any = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
_INT96: Any = {"coerce_int96_timestamp_unit": "us"}  # In nanoseconds, the year 9999 overflows.
_MOST_OPEN = 100  # files


class _Store(NamedTuple):
    schema: pa.Schema
    parts: list[pq.FileMetaData]
    read: Callable[[str], pa.Table]


@dataclass
class _Source:
    """A file or a folder, which each machine opens for itself."""

    path: Path
    file: str
    stamp: list[tuple[int, int]] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Source, (self.path, self.file, self.stamp)

    @cached_property
    def store(self) -> _Store:
        paths = sorted(self.path.rglob("*")) if self.path.is_dir() else [self.path]
        stamp = [(own.stat().st_size, int(own.stat().st_mtime)) for own in paths if own.is_file()]
        if self.stamp not in (None, stamp):
            raise OutOfReach(f"A worker does not see {self.path} as it was. Run this again.")
        self.stamp = stamp
        return (_folder if self.path.is_dir() else _file)(self.path)

    @cached_property
    def _in_utc(self) -> set[str]:
        """The columns of an old kind of time, which is an instant though it names no zone."""
        stored = self.store.parts[0].schema
        return {
            own.name
            for own in map(stored.column, range(len(stored)))
            if own.physical_type == "INT96"
        }

    def load(self, name: str) -> pd.Series:
        try:
            column = self.store.read(name).column(name)
        except (pa.ArrowException, OSError, KeyError) as error:
            raise InputError(f"Cannot read the column {name!r} of {self.file}: {error}") from None
        if name in self._in_utc:
            column = column.cast(pa.timestamp("us", "UTC"))
        if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
            with suppress(pa.ArrowInvalid):  # Older writers do not mark text as such.
                column = column.cast(pa.large_string())
        # With gaps, pandas would make floats of integers too long for them.
        return plain(column.to_pandas(types_mapper=_NULLABLE.get if column.null_count else None))


def open_parquet(path: Path, file: str, options: ReadOptions) -> Table:
    """A table that reads each column from the file, or the folder, when it is asked for."""
    source = _Source(path.absolute(), file)
    try:
        schema, parts, _ = source.store
    except pa.ArrowException as error:
        raise InputError(f"{file} is not Parquet, or is cut short ({error}).") from None
    if not parts:
        raise InputError(f"{file} is a folder, with no Parquet files.")
    limits.check_size(count := sum(part.num_rows for part in parts), len(schema), file)
    columns: list[tuple[str, Loader]] = [
        (_title(own, schema), Stored(source.load, own.name)) for own in schema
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


def _file(path: Path, metadata: pq.FileMetaData | None = None) -> _Store:
    source = pa.OSFile(str(path), "r")
    parquet = pq.ParquetFile(source, metadata=metadata, **_INT96)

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
    metadata, stored = [part.metadata for part in parts], [set(own.names) for own in schemas[1:]]

    @cache
    def readers() -> list[_Store]:
        return [_file(Path(part.path), own) for part, own in zip(parts, metadata, strict=True)]

    def read(name: str) -> pa.Table:
        # A scan of the whole takes time for every column that it does not read.
        if len(parts) > _MOST_OPEN or not all(name in own for own in stored):
            return whole.to_table([name], use_threads=False)
        kind = pa.schema([schema.field(name)])
        return pa.concat_tables(own.read(name).cast(kind) for own in readers())

    return _Store(schema, metadata, read)
