"""Parquet files, read column by column."""

from functools import cache, partial
from pathlib import Path
from threading import get_ident
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kingpost.files import limits
from kingpost.files.table import ReadOptions, Table, named, origins
from kingpost.runtime.errors import InputError

_NULLABLE: Any = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def open_parquet(path: Path, file: str, options: ReadOptions) -> Table:
    """A table that reads each column from the file when it is asked for."""
    try:
        source = pa.OSFile(str(path), "r")
        parquet = pq.ParquetFile(source)
    except pa.ArrowException:
        raise InputError(f"{file} is not a Parquet file, or is cut short.") from None
    schema, count = parquet.schema_arrow, parquet.metadata.num_rows
    limits.check_size(count, len(schema), file)

    @cache
    def reader(thread: int) -> pq.ParquetFile:
        """One thread's reader. Threads may share the file, but not a reader."""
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
    return Table(file, loaders, origins(file, np.arange(1, count + 1)), options, (), numeric)
