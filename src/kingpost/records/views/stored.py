"""A log that no one machine holds: each worker of a cluster keeps the columns that it has read.

What travels is how to read a column, and not its codes. So any machine can get any column, and a
worker that dies takes nothing with it that cannot be read again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, TypeVar
from uuid import uuid4
from weakref import WeakValueDictionary

from kingpost.runtime.arrays import Codes
from kingpost.runtime.cluster import Bulk
from kingpost.runtime.errors import InputError

Summary = TypeVar("Summary")
_CLIENT_BYTES, _LEAST_COLUMNS = 200_000_000, 16  # for the columns that the search shortlists


class ColumnStore(Bulk, Generic[Summary]):
    """A cache of binned columns, read on demand by name. Each process unpickles one shared copy."""

    def __init__(
        self, read: Callable[[str], tuple[Summary, Codes | None]], rows: int, token: str = ""
    ) -> None:
        self._read, self._rows, self._token = read, rows, token or uuid4().hex
        most = None if token else max(_CLIENT_BYTES // rows, _LEAST_COLUMNS)
        self.column = lru_cache(most)(read)

    def __reduce__(self) -> tuple[Any, ...]:
        return _on_arrival, (self._read, self._rows, self._token)

    def summary(self, name: str) -> Summary:
        return self.column(name)[0]


@dataclass(frozen=True)
class StoredCodes:
    """A stand-in for the (columns, rows) array of codes, which fetches columns on demand."""

    store: ColumnStore[Any]
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, column: int) -> Codes:
        if (codes := self.store.column(self.names[column])[1]) is None:
            raise InputError(f"The column {self.names[column]!r} can no longer be read.")
        return codes


_arrived = WeakValueDictionary[str, ColumnStore[Any]]()


def _on_arrival(read: Any, rows: int, token: str) -> ColumnStore[Any]:
    return _arrived.setdefault(token, ColumnStore(read, rows, token))
