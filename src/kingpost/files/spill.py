"""Turn batches of rows into whole columns, without holding the table in memory."""

import io
import pickle
import tempfile
import threading
import weakref
from collections.abc import Mapping
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kingpost.runtime.arrays import Array, Flags, Floats, Integers
from kingpost.runtime.errors import InputError

_IN_MEMORY = 1 << 27  # bytes
_SCALES, _BLANK = (1, 10, 100, 1000), -32768
_FLOATS, _PICKLED = 0, -1
_EXACT = 2**53  # Larger whole numbers must not become floats beside other pieces.
_SAMPLE, _CACHED_CELLS = 64, 50_000


Pieces: TypeAlias = Integers
"""(columns, 3) Of some rows: each column's offset, its bytes, and its scale or its other form."""


class Spill:
    """Columns kept in a temporary file, piece by piece.

    Bins cannot be chosen before a whole column is known: a failed state may first show in its
    last row.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._pieces: list[Pieces] = []

    def write(self, others: Mapping[int, pd.Series], numbers: Floats | None = None) -> Pieces:
        """Store some rows, from any thread. They count once they are given to `append`.

        `others` are columns by their places. The (columns, rows) `numbers` fill the rest, in order.
        """
        data: list[bytes | memoryview] = [
            pickle.dumps(own.to_numpy() if own.dtype.kind in "biuf" else own.array)
            for own in others.values()
        ]
        order, sizes = np.fromiter(others, np.int64), np.array(list(map(len, data)), np.int64)
        forms = np.full(len(order), _PICKLED)
        if numbers is not None:
            short, scales = _shorten(numbers)
            places = np.setdiff1d(np.arange(len(order) + len(numbers)), order)
            for chosen, values in ((scales != _FLOATS, short), (scales == _FLOATS, numbers)):
                data.append(
                    (values if chosen.all() else values[chosen]).ravel().view(np.uint8).data
                )
                order, forms = np.r_[order, places[chosen]], np.r_[forms, scales[chosen]]
                sizes = np.r_[sizes, np.full(chosen.sum(), values[0].nbytes)]
        try:
            with self._lock:
                start = self._file.seek(0, io.SEEK_END)
                for own in data:
                    self._file.write(own)
        except OSError as error:
            problem = f"Cannot use {tempfile.gettempdir()} while reading: {error.strerror}."
            raise InputError(f"{problem} Set TMPDIR to a folder with room.") from error
        return np.column_stack([start + np.cumsum(sizes) - sizes, sizes, forms])[np.argsort(order)]

    def append(self, pieces: Pieces) -> None:
        """Put rows that were written below those so far."""
        self._pieces.append(pieces)

    def column(self, position: int) -> pd.Series:
        places = [own[position].tolist() for own in self._pieces]
        with self._lock:
            stored = [(self._read(offset, size), form) for offset, size, form in places]
        # Neighbours of one form are unpacked as one, since a wide table has many small pieces.
        pieces: list[Any] = []
        for form, run in groupby(stored, lambda own: own[1]):
            data = [own for own, _ in run]
            pieces += (
                map(pickle.loads, data) if form == _PICKLED else [_numbers(b"".join(data), form)]
            )
        if any(
            own.dtype in (np.int64, np.uint64) and len(own) and np.abs(own).max() > _EXACT
            for own in pieces
        ):
            pieces = [own.astype(object) for own in pieces]
        if all(isinstance(piece, np.ndarray) for piece in pieces):
            return pd.Series(np.concatenate(pieces), copy=False)
        return pd.concat([pd.Series(piece) for piece in pieces], ignore_index=True)

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)


def _numbers(data: bytes, scale: int) -> Array:
    if scale == _FLOATS:
        return np.frombuffer(data)
    short = np.frombuffer(data, np.int16)
    if (blank := short == _BLANK).any():
        return np.where(blank, np.nan, short / scale)
    return short if scale == 1 else short / scale


def _shorten(numbers: Floats) -> tuple[NDArray[np.int16], Integers]:
    """Two bytes a number, and by column the power of ten that makes them whole; or `_FLOATS`."""
    first, scales = numbers[:, :_SAMPLE], np.full(len(numbers), _FLOATS)
    short = np.empty(numbers.shape, np.int16)
    for scale in _SCALES[::-1]:
        scales[_scaled(first, scale)[1]] = scale
    for start in range(0, len(numbers), step := max(_CACHED_CELLS // numbers.shape[1], 1)):
        own = slice(start, start + step)
        short[own], exact = _scaled(numbers[own], scales[own, None].clip(1) * 1.0)
        scales[own] *= exact
    return short, scales


def _scaled(numbers: Floats, scale: Floats | int) -> tuple[NDArray[np.int16], Flags]:
    with np.errstate(invalid="ignore", over="ignore"):
        short = np.rint(numbers * scale).astype(np.int16)
    fits, blank = (short / scale == numbers) & (short != _BLANK), np.isnan(numbers)
    short[blank] = _BLANK
    return short, (fits | blank).all(1)
