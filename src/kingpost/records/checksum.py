"""Checksums of input data, by which a result records what it was computed from."""

import hashlib
import zlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from kingpost.files.table import Table
from kingpost.runtime.arrays import Array, blocks


def fingerprint(name: str, values: Array | pd.Series) -> str:
    """A column's name and a CRC of its values, as text. The file's format does not affect it."""
    if isinstance(values, pd.Series) and isinstance(values.dtype, pd.CategoricalDtype):
        name, values = repr([name, *values.cat.categories]), values.cat.codes
    # A CRC of each column runs several times as fast as SHA-256 of all of it.
    crc, cells = 0, np.asarray(values)
    for rows in blocks(len(cells)):
        numbers = cells[rows].astype(np.float64) + 0.0  # Some formats keep the sign of a zero.
        crc = zlib.crc32(numbers.data, crc)
    return f"{name!a}{crc};"


def checksum(fingerprints: Iterable[str]) -> str:
    """The SHA-256 hex digest of some columns' fingerprints, joined in order."""
    return hashlib.sha256("".join(fingerprints).encode()).hexdigest()


def table_checksum(table: Table) -> str:
    """One digest of all the names and cells of a table."""
    hashes = (pd.util.hash_pandas_object(load(), index=False) for load in table.loaders.values())
    return checksum(map(fingerprint, table.columns, hashes))
