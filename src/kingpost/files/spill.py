"""Turn batches of rows into whole columns, without holding the table in memory."""

import tempfile
import threading
import weakref
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kingpost.runtime.arrays import Array, Floats, Integers
from kingpost.runtime.errors import InputError

_IN_MEMORY = 1 << 27
_SCHEMA = pa.schema([("", pa.large_string())])
_FORMS = np.int8, np.int16, np.int32, np.float64
_FLOATS, _TEXT = 3, 4
_MOST_PLACES = 15


class Spill:
    """Columns kept piece by piece in a temporary file, each in the fewest bytes that lose nothing.

    Bins cannot be chosen before a whole column is known: a failed state may first show in its
    last row.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._batches: list[Integers] = []
        """For each batch and column: the form, decimal places, any gaps, offset and bytes."""

    def append(self, batch: pd.DataFrame) -> None:
        numeric = np.array([dtype.kind in "biuf" for dtype in batch.dtypes])
        pieces, left = np.zeros((len(numeric), 5), np.int64), np.flatnonzero(numeric)
        floats = np.ascontiguousarray(batch.iloc[:, numeric].to_numpy(np.float64).T)
        for form, dtype in enumerate(_FORMS[:_FLOATS]):
            packed, fits, places, gaps = _pack(floats, dtype)
            start, _ = self._write(packed[fits].reshape(-1))
            size, count = packed.itemsize * len(batch), fits.sum()
            fields = form, places[fits], gaps[fits], start + size * np.arange(count), size
            pieces[left[fits]] = np.transpose(np.broadcast_arrays(*fields))
            left, floats = left[~fits], floats[~fits]
        for position, numbers in zip(left, floats, strict=True):
            pieces[position] = _FLOATS, 0, 0, *self._write(numbers)
        for position in np.flatnonzero(~numeric):
            texts = pa.table([batch.iloc[:, position].astype("string")], schema=_SCHEMA)[0]
            record = pa.record_batch([texts.combine_chunks()], schema=_SCHEMA)
            pieces[position] = _TEXT, 0, 0, *self._write(record.serialize())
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

    def _read(self, form: int, places: int, gaps: int, offset: int, size: int) -> Any:
        with self._lock:
            self._file.seek(offset)
            data = self._file.read(size)
        if form == _TEXT:
            return pa.ipc.read_record_batch(pa.py_buffer(data), _SCHEMA)[0].to_pandas()
        packed: Array = np.frombuffer(data, _FORMS[form])
        numbers = packed / 10.0**places if form else packed
        return np.where(packed == np.iinfo(packed.dtype).min, np.nan, numbers) if gaps else numbers


def _pack(floats: Floats, dtype: Any) -> tuple[Array, Any, Any, Any]:
    """(columns, rows) as `dtype`; and for each column, whether that is exact, its places and gaps.

    An integer holds as many decimal places as it has room for, except a byte, which is for states.
    Its lowest value stands for a gap.
    """
    places = np.zeros(len(floats), np.int64)
    limits, absent = np.iinfo(dtype), np.isnan(floats)
    with np.errstate(all="ignore"):
        largest = np.fmax.reduce(np.abs(floats), axis=1, initial=0)
        if dtype is not np.int8:
            places[:] = np.log10(limits.max / largest).clip(0, _MOST_PLACES)
        scale = 10.0 ** places[:, None]
        packed = np.rint(floats * scale).astype(dtype)
        fits = ((packed / scale == floats) | absent).all(axis=1) & (largest <= limits.max)
    packed[absent] = limits.min
    return packed, fits, places, absent.any(axis=1)
