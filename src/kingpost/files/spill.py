"""Turn batches of rows into whole columns of text, without holding the table in memory."""

import io
import tempfile
import threading
import weakref
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from kingpost.runtime.arrays import Array
from kingpost.runtime.errors import InputError

_IN_MEMORY = 1 << 27  # bytes


class Piece(NamedTuple):
    """Where a batch of rows lies in the file: each column's lengths, and then its bytes."""

    rows: int
    length_type: np.dtype[Any]
    offsets: Array
    """(columns + 1,) Of each column, and of their end."""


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
        """Store Arrow's chunked arrays of strings, from any thread. They count once `append`ed."""
        chunks, rows = [chunk for column in columns for chunk in column.chunks], len(columns[0])
        cells = pa.chunked_array(chunks, pa.string()).combine_chunks()
        buffers: Any = cells.buffers()
        offsets = np.frombuffer(buffers[1], np.int32, len(cells) + 1)
        lengths = np.diff(offsets).reshape(len(columns), rows)
        lengths = lengths.astype(np.min_scalar_type(lengths.max(initial=0)))
        firsts, text = offsets[rows * np.arange(len(columns) + 1)], memoryview(buffers[2])
        texts = (text[first:stop] for first, stop in pairwise(firsts.tolist()))
        # Side by side, so that one read fetches both.
        data = b"".join(chain(*zip((sizes.data for sizes in lengths), texts, strict=True)))
        try:
            with self._lock:
                start = self._file.seek(0, io.SEEK_END)
                self._file.write(data)
        except OSError as error:
            problem = f"Cannot use {tempfile.gettempdir()} while reading: {error.strerror}."
            raise InputError(f"{problem} Set TMPDIR to a folder with room.") from error
        before = lengths[0].nbytes * np.arange(len(firsts))
        return Piece(rows, lengths.dtype, start + before + firsts)

    def append(self, piece: Piece) -> None:
        """Put rows that were written below those so far."""
        self._pieces.append(piece)

    def column(self, position: int) -> pd.Series:
        """A whole column's text, in which an empty cell is missing."""
        lengths, texts = [np.zeros(1, np.uint8)], []
        with self._lock:
            for rows, kind, places in self._pieces:
                first, stop = places[position : position + 2].tolist()
                self._file.seek(first)
                data = memoryview(self._file.read(stop - first))
                lengths.append(np.frombuffer(data, kind, rows))
                texts.append(data[rows * kind.itemsize :])
        sizes = np.concatenate(lengths)
        filled, offsets = (
            np.packbits(sizes[1:] > 0, bitorder="little"),
            sizes.cumsum(dtype=np.int64),
        )
        parts: list[Any] = [filled, offsets, b"".join(texts)]
        buffers: Any = [pa.py_buffer(part) for part in parts]
        return pa.Array.from_buffers(pa.large_string(), len(sizes) - 1, buffers).to_pandas()
