"""Tell one input from another."""

import hashlib
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd


def fingerprint(name: str, values: Any) -> str:
    """Of a column's values, whatever kind of file they came from."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        name, values = repr([name, *values.cat.categories]), values.cat.codes
    # A CRC of each column runs several times as fast as SHA-256 of all of it.
    numbers = np.asarray(values, np.float64) + 0.0  # Some formats keep the sign of a zero.
    return f"{name!a}{zlib.crc32(numbers.data)};"


def checksum(fingerprints: Iterable[str]) -> str:
    return hashlib.sha256("".join(fingerprints).encode()).hexdigest()
