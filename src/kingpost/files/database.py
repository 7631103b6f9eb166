"""The rows of a SQL query, read in batches and in a transaction that cannot write."""

import json
import math
import os
import sqlite3
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from textwrap import shorten
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy
from sqlalchemy.exc import SQLAlchemyError

from kingpost.files import limits
from kingpost.files.parquet import as_series, one_column
from kingpost.files.table import NoRows, Table, named, origins
from kingpost.files.timeout import with_timeout
from kingpost.runtime import progress, source_cache
from kingpost.runtime.errors import InputError, SourceError
from kingpost.runtime.secrets import Address

_BATCH = 20_000  # rows
_DRIVERS = {  # for a URL that names none
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}
_EXTRAS = {"psycopg": "kingpost[postgresql]", "pymysql": "kingpost[mysql]"}
_READ_ONLY = {
    "postgresql": [
        "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
        "SET statement_timeout = {milliseconds}",  # or the server would go on after we gave up
    ],
    "mysql": ["SET SESSION TRANSACTION READ ONLY"],
    "mariadb": ["SET SESSION TRANSACTION READ ONLY"],
}


def open_query(address: Address, query: str, name: str, timeout: float) -> Table:
    """A table of a query's rows, in the database's own types. `name` is for messages."""
    try:
        batches = with_timeout(_batches(_engine(address), query, timeout), timeout, str(address))
        names, count = next(batches), 0
        columns: list[list[Any]] = [[] for _ in names]
        for rows in batches:
            limits.check_size(count := count + len(rows), len(names), name, "Narrow the query.")
            for parts, cells in zip(columns, zip(*rows, strict=True), strict=True):
                parts.append(_typed(cells))
            progress.advance(f"{count:,} rows read", 0, 1)
    except (SQLAlchemyError, sqlite3.Error, OSError, UnicodeError) as error:
        raise SourceError(_message(address, error)) from None
    if not count:
        raise NoRows(f"{address} has no rows for {shorten(query, 60, placeholder=' …')!r}.")
    loaders = named(names, (partial(_load, one_column(parts)) for parts in columns))
    return Table(name, loaders, origins(name, pd.RangeIndex(1, count + 1)))


def _engine(address: Address) -> sqlalchemy.Engine:
    kind = address.scheme.removesuffix("://").lower()
    try:
        url = sqlalchemy.make_url(f"{_DRIVERS.get(kind, kind)}://{address.rest}")
        if url.get_backend_name() == "sqlite":
            return _sqlite(url.database or "")
        password = address.password or os.environ.get("KINGPOST_PASSWORD")
        url = url.set(username=address.user or None, password=password)
        # A plugin is code, which a study must not be able to run.
        url = url.difference_update_query(["plugin"])
        return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    except ImportError as error:
        package = _EXTRAS.get(str(error.name), error.name)
        raise InputError(f"{address} needs a driver. Install it: pip install {package!r}") from None
    except (SQLAlchemyError, ValueError, TypeError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"{address} is not a database's URL that is known. Write it like"
            " postgresql://user@host/name or sqlite:///plant.db."
        ) from None


def _sqlite(file: str) -> sqlalchemy.Engine:
    if not (path := source_cache.located(file)).is_file():
        raise SourceError(
            f"There is no file {file}. A full path has four slashes: sqlite:////data/a.db"
        )

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO make files.
        return connection

    return sqlalchemy.create_engine("sqlite://", creator=connect, poolclass=sqlalchemy.NullPool)


def _batches(engine: sqlalchemy.Engine, query: str, timeout: float) -> Generator[Any, None, None]:
    """The columns' names, and then lists of rows. Nothing is ever committed of the query's."""
    with engine.connect() as connection:
        for statement in _READ_ONLY.get(engine.dialect.name, ()):
            # The server waits a little longer, so that it is `with_timeout` that explains.
            connection.exec_driver_sql(statement.format(milliseconds=math.ceil(timeout + 1) * 1000))
        connection.commit()
        streaming = {"stream_results": True, "max_row_buffer": _BATCH, "no_parameters": True}
        with closing(connection.exec_driver_sql(query, execution_options=streaming)) as result:
            yield list(result.keys())
            yield from result.partitions(_BATCH)


def _typed(cells: Sequence[Any]) -> Any:
    """A batch's cells as an Arrow array: of their own type if they share one, or else of text."""
    with suppress(pa.ArrowException, OverflowError, TypeError):
        array: Any = pa.array(cells)
        if pa.types.is_decimal(kind := array.type):
            return array.cast(pa.int64()) if kind.scale <= 0 else pa.array(np.array(cells, float))
        if pa.types.is_timestamp(kind) and kind.tz:
            # Arrow gives all the first one's zone. If that is only an offset, it may not be theirs.
            has_rules = isinstance(next(filter(None, cells)).tzinfo, ZoneInfo)
            return array if has_rules else array.cast(pa.timestamp("us", "UTC"))
        if not (pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType)):
            return array
    return pa.array(map(_text, cells), pa.string())


def _text(cell: object) -> str | None:
    if isinstance(cell, dict | list):
        return json.dumps(cell, default=str, ensure_ascii=False)
    return None if cell is None else str(cell)


def _load(column: Any) -> pd.Series:
    return as_series(column.cast(pa.timestamp("us")) if pa.types.is_date(column.type) else column)


def _message(address: Address, error: Exception) -> str:
    """The driver's own words, which name the cause, and what to do about it."""
    cause = getattr(error, "orig", None) or error
    said = address.scrubbed(
        str(cause), os.environ.get("KINGPOST_PASSWORD"), os.environ.get("PGPASSWORD")
    )
    said = " ".join(said.partition("\nLINE ")[0].partition("\nMultiple connection")[0].split())
    if getattr(error, "connection_invalidated", False):
        remedy = "The connection was lost. Run this again."
    elif getattr(error, "statement", None) or not hasattr(error, "orig"):
        remedy = "Check --query. It must be one SELECT, since the database is opened read-only."
    else:
        remedy = "Check that it is up, and the URL. A password goes in KINGPOST_PASSWORD."
    return f"Cannot read {address}: {said.rstrip('.')!r}. {remedy}"
