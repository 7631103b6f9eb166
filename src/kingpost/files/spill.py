"""Turn batches of rows into whole columns, without holding the table in memory."""

import pickle
import tempfile
import threading
import weakref
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kingpost.runtime.arrays import Integers
from kingpost.runtime.errors import InputError

_IN_MEMORY = 1 << 27  # bytes


class Spill:
    """Columns kept in a temporary file, piece by piece and compressed.

    Bins cannot be chosen before a whole column is known: a failed state may first show in its
    last row.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._batches: list[Integers] = []
        """For each batch, (columns, 3): the piece's offset, its bytes, and its bytes unpacked."""

    def append(self, batch: pd.DataFrame) -> None:
        self._batches.append(np.array([self._write(column) for _, column in batch.items()]))

    def column(self, position: int) -> pd.Series:
        pieces = [self._read(*batch[position].tolist()) for batch in self._batches]
        if all(isinstance(piece, np.ndarray) for piece in pieces):
            return pd.Series(np.concatenate(pieces), copy=False)
        return pd.concat([pd.Series(piece) for piece in pieces], ignore_index=True)

    def _write(self, column: pd.Series) -> tuple[int, int, int]:
        data = pickle.dumps(column.to_numpy() if column.dtype.kind in "biuf" else column.array)
        try:
            return self._file.tell(), self._file.write(pa.compress(data, "zstd")), len(data)
        except OSError as error:
            problem = f"Cannot use {tempfile.gettempdir()} while reading: {error.strerror}."
            raise InputError(f"{problem} Set TMPDIR to a folder with room.") from error

    def _read(self, offset: int, size: int, unpacked: int) -> Any:
        with self._lock:
            self._file.seek(offset)
            data = self._file.read(size)
        return pickle.loads(pa.decompress(data, unpacked, "zstd"))
