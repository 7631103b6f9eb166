"""Parquet files and folders of partitions, read column by column."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from itertools import chain
from pathlib import Path
from threading import get_ident
from typing import Any, NamedTuple
from urllib.parse import unquote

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
_TABLE_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata/*.json": "an Iceberg"}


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
    latest: tuple[str, pd.Series] | None = None
    """The column that was last read. Readers often ask for one several times running."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Source, (self.path, self.file, self.stamp)

    @cached_property
    def store(self) -> _Store:
        paths = sorted(self.path.rglob("*")) if self.path.is_dir() else [self.path]
        stamp = [(own.stat().st_size, int(own.stat().st_mtime)) for own in paths if own.is_file()]
        if self.stamp not in (None, stamp):
            raise OutOfReach(f"A worker does not see {self.path} as it was. Run this again.")
        self.stamp = stamp
        pa.table(pd.DataFrame({"": pd.PeriodIndex([], freq="D")}))  # Teaches Arrow pandas' periods.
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
        if (latest := self.latest) is None or latest[0] != name:
            self.latest = latest = name, self._read(name)
        return latest[1]

    def _read(self, name: str) -> pd.Series:
        try:
            column = self.store.read(name).column(name)
        except (pa.ArrowException, OSError, KeyError) as error:
            raise InputError(f"Cannot read the column {name!r} of {self.file}: {error}") from None
        if name in self._in_utc:
            column = column.cast(pa.timestamp("us", "UTC"))
        return as_series(column)


def as_series(column: Any) -> pd.Series:
    """An Arrow column as pandas has it."""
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
    return Table(file, loaders, origins(file, pd.RangeIndex(1, count + 1)), options, (), numeric)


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

    if log := next((name for name in _TABLE_LOGS if any(path.glob(name))), None):
        raise InputError(
            f"{path} is {_TABLE_LOGS[log]} table, whose folder also keeps rows that were replaced."
            " Export its current rows as Parquet."
        )
    found: Any = dataset.dataset(path, pa.schema([]), format="parquet")
    # In the order in which people count, with part 2 before part 10.
    files = sorted(found.files, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    metadata = [pq.read_metadata(file) for file in files]
    schemas = [part.schema.to_arrow_schema() for part in metadata]
    keys = [_partition_keys(Path(file).relative_to(path)) for file in files]
    fields = {field.name: field for schema in schemas[::-1] for field in schema}
    names = dict.fromkeys(chain(*(schema.names for schema in schemas), *keys))
    stored = [set(schema.names) for schema in schemas]

    @lru_cache(_MOST_OPEN)
    def store(part: int) -> _Store:
        return _file(Path(files[part]), metadata[part])

    def read(name: str) -> pa.Table:
        columns = [
            store(part).read(name).column(name)
            if name in stored[part]
            else pa.chunked_array([pa.repeat(keys[part].get(name), metadata[part].num_rows)])
            for part in range(len(files))
        ]
        return pa.table({name: one_column(columns)})

    return _Store(
        pa.schema(fields.get(name, pa.field(name, pa.string())) for name in names), metadata, read
    )


def _partition_keys(file: Path) -> dict[str, str | None]:
    """The values in folder names such as `site=007`, as text."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in file.parent.parts if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def one_column(columns: list[Any]) -> Any:
    """The parts of a column as one, in a type that holds them all, or else as text."""
    columns = [
        pa.nulls(len(column)) if column.null_count == len(column) else column for column in columns
    ]
    with suppress(pa.ArrowTypeError, pa.ArrowInvalid):
        return pa.concat_tables(
            [pa.table({"": c}) for c in columns], promote_options="permissive"
        ).column(0)
    return pa.concat_tables(pa.table({"": c.cast(pa.large_string())}) for c in columns).column(0)
