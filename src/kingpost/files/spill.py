"""Turn batches of rows into whole columns of text, without holding the table in memory."""

import io
import tempfile
import threading
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from kingpost.runtime.arrays import Array
from kingpost.runtime.errors import InputError

_IN_MEMORY = 1 << 27  # bytes


class Piece(NamedTuple):
    """Where a batch of rows lies in the file: all its cells' lengths, and then their bytes."""

    rows: int
    lengths_at: int
    length_type: np.dtype[Any]
    text_at: Array
    """(columns + 1,) The offset of each column's bytes, and of their end."""


class Spill:
    """Columns of text, kept in a temporary file piece by piece.

    Bins cannot be chosen before a whole column is known: a failed state may first show in its
    last row.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._pieces: list[Piece] = []

    def write(self, columns: Sequence[Any]) -> Piece:
        """Store Arrow arrays of strings, from any thread. They count once given to `append`."""
        cells, rows = pa.concat_arrays(columns), len(columns[0])
        buffers: Any = cells.buffers()
        offsets = np.frombuffer(buffers[1], np.int32, len(cells) + 1)
        lengths = np.diff(offsets)
        lengths = lengths.astype(np.min_scalar_type(lengths.max(initial=0)))
        try:
            with self._lock:
                start = self._file.seek(0, io.SEEK_END)
                self._file.write(lengths.data)
                self._file.write(buffers[2][: offsets[-1]])
        except OSError as error:
            problem = f"Cannot use {tempfile.gettempdir()} while reading: {error.strerror}."
            raise InputError(f"{problem} Set TMPDIR to a folder with room.") from error
        firsts = offsets[rows * np.arange(len(columns) + 1)].astype(np.int64)
        return Piece(rows, start, lengths.dtype, start + lengths.nbytes + firsts)

    def append(self, piece: Piece) -> None:
        """Put rows that were written below those so far."""
        self._pieces.append(piece)

    def column(self, position: int) -> pd.Series:
        """A whole column's text, in which an empty cell is missing."""
        lengths, texts = [np.zeros(1, np.uint8)], []
        with self._lock:
            for rows, at, kind, text_at in self._pieces:
                size, (first, stop) = (
                    rows * kind.itemsize,
                    text_at[position : position + 2].tolist(),
                )
                lengths.append(np.frombuffer(self._read(at + position * size, size), kind))
                texts.append(self._read(first, stop - first))
        sizes = np.concatenate(lengths)
        filled, offsets = (
            np.packbits(sizes[1:] > 0, bitorder="little"),
            sizes.cumsum(dtype=np.int64),
        )
        parts: list[Any] = [filled, offsets, b"".join(texts)]
        buffers: Any = [pa.py_buffer(part) for part in parts]
        return pa.Array.from_buffers(pa.large_string(), len(sizes) - 1, buffers).to_pandas()

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)
