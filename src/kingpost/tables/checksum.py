"""Tell one input from another."""

import hashlib
import zlib
from typing import Any

import numpy as np
import pandas as pd


class Checksum:
    """Of the values that an analysis reads, whatever kind of file they came from."""

    def __init__(self) -> None:
        self._digest = hashlib.sha256()

    def add(self, name: str, values: Any) -> None:
        if isinstance(values.dtype, pd.CategoricalDtype):
            name, values = repr([name, *values.cat.categories]), values.cat.codes
        # A CRC of each column runs several times as fast as SHA-256 of all of it.
        crc = zlib.crc32(np.ascontiguousarray(values, np.float64).data)
        self._digest.update(f"{name!a}{crc};".encode())

    def __str__(self) -> str:
        return self._digest.hexdigest()
