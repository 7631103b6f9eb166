"""Turn batches of rows into whole columns, without holding the table in memory."""

import tempfile
import threading
import weakref
from array import array

import numpy as np
import pandas as pd
import pyarrow as pa

from kingpost.errors import InputError

_IN_MEMORY = 1 << 27
_TYPES = (pa.int8(), pa.float64(), pa.large_string())
_SCHEMAS = [pa.schema([("", kind)]) for kind in _TYPES]


class Spill:
    """Columns kept piece by piece in a temporary file. States take one byte a cell."""

    def __init__(self, width: int) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._pieces = [array("q") for _ in range(width)]
        """For each column, every piece's type, offset and length."""

    def append(self, batch: pd.DataFrame) -> None:
        for pieces, (_, column) in zip(self._pieces, batch.items(), strict=True):
            piece = _narrowed(column)
            kind = _TYPES.index(piece.type)
            data = pa.record_batch([piece], schema=_SCHEMAS[kind]).serialize()
            pieces.extend((kind, self._file.tell(), data.size))
            try:
                self._file.write(data)
            except OSError as error:
                problem = f"Cannot use {tempfile.gettempdir()} while reading: {error.strerror}."
                raise InputError(f"{problem} Set TMPDIR to a folder with room.") from error

    def column(self, position: int) -> pd.Series:
        pieces = []
        for kind, offset, size in np.reshape(self._pieces[position], (-1, 3)).tolist():
            with self._lock:
                self._file.seek(offset)
                data = self._file.read(size)
            pieces.append(pa.ipc.read_record_batch(pa.py_buffer(data), _SCHEMAS[kind])[0])
        if len({piece.type for piece in pieces}) == 1:
            return pa.chunked_array(pieces).to_pandas()
        return pd.concat([piece.to_pandas() for piece in pieces], ignore_index=True)


def _narrowed(column: pd.Series) -> pa.Array:
    if column.dtype.kind not in "biuf":
        texts = pa.array(column.astype("string"), pa.large_string())
        return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    numbers = column.to_numpy()
    with np.errstate(invalid="ignore"):
        small = numbers.astype(np.int8)
    return pa.array(small if (small == numbers).all() else numbers.astype(np.float64, copy=False))
