"""Turn batches of rows into whole columns, without holding the table in memory."""

import tempfile
import threading
import weakref
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from kingpost.errors import InputError

_IN_MEMORY = 1 << 27
_BYTES, _FLOATS, _TEXT = range(3)
_SCHEMA = pa.schema([("", pa.large_string())])


class Spill:
    """Columns kept piece by piece in a temporary file. States take one byte a cell."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._batches: list[NDArray[np.int64]] = []
        """For each batch, every column's kind, offset and length."""

    def append(self, batch: pd.DataFrame) -> None:
        numeric = np.array([dtype.kind in "biuf" for dtype in batch.dtypes])
        floats = np.ascontiguousarray(batch.iloc[:, numeric].to_numpy(np.float64).T)
        with np.errstate(invalid="ignore"):
            small = floats.astype(np.int8)
        fits = (small == floats).all(axis=1)
        pieces = np.empty((len(numeric), 3), np.int64)
        for row, position in enumerate(np.flatnonzero(numeric)):
            kind, numbers = (_BYTES, small) if fits[row] else (_FLOATS, floats)
            pieces[position] = kind, *self._write(numbers[row])
        for position in np.flatnonzero(~numeric):
            texts = pa.table([batch.iloc[:, position].astype("string")], schema=_SCHEMA)[0]
            record = pa.record_batch([texts.combine_chunks()], schema=_SCHEMA)
            pieces[position] = _TEXT, *self._write(record.serialize())
        self._batches.append(pieces)

    def column(self, position: int) -> pd.Series:
        pieces = [self._read(*batch[position].tolist()) for batch in self._batches]
        if all(isinstance(piece, np.ndarray) for piece in pieces):
            return pd.Series(np.concatenate(pieces), copy=False)
        return pd.concat(map(pd.Series, pieces), ignore_index=True)

    def _write(self, data: Any) -> tuple[int, int]:
        try:
            return self._file.tell(), self._file.write(data)
        except OSError as error:
            problem = f"Cannot use {tempfile.gettempdir()} while reading: {error.strerror}."
            raise InputError(f"{problem} Set TMPDIR to a folder with room.") from error

    def _read(self, kind: int, offset: int, size: int) -> Any:
        with self._lock:
            self._file.seek(offset)
            data = self._file.read(size)
        if kind == _TEXT:
            return pa.ipc.read_record_batch(pa.py_buffer(data), _SCHEMA)[0].to_pandas()
        return np.frombuffer(data, np.int8 if kind == _BYTES else np.float64)
