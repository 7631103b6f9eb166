"""JSON records, in one list or a line each."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from kingpost.files import limits
from kingpost.files.table import ReadOptions, Table, as_table, origins
from kingpost.runtime.errors import InputError

SUFFIXES = (".json", ".jsonl", ".ndjson")


def open_json(path: Path, file: str, options: ReadOptions) -> Table:
    """A row for each record. A record within it gives columns named like `fault.class`."""
    limits.check(path.stat().st_size, limits.JSON_BYTES, "bytes", file, "Export it as Parquet.")
    name = path.name.lower()
    opener: Callable[..., TextIO] = gzip.open if name.endswith(".gz") else open
    try:
        with opener(path, "rt", encoding=options.get("encoding", "utf-8-sig")) as text:
            is_whole = name.removesuffix(".gz").endswith(".json")
            records = (
                json.load(text) if is_whole else [json.loads(own) for own in text if own.strip()]
            )
        frame = pd.DataFrame(records)
    except (ValueError, LookupError, TypeError, EOFError, RecursionError, zlib.error) as error:
        raise InputError(
            f"{file} is not JSON records that can be read ({error}). A .json file holds one list"
            " of them, and a .jsonl file one on each line."
        ) from None
    cells: Iterable[object] = frame.select_dtypes(object, exclude="string").to_numpy().flat
    if any(isinstance(cell, dict) for cell in cells):
        frame = pd.json_normalize(frame.to_dict("records"))
    for column in frame.select_dtypes(object, exclude="string"):
        frame[column] = frame[column].map(
            lambda cell: str(cell) if isinstance(cell, list) else cell
        )
    table = as_table(frame, file)
    return replace(table, rows=origins(file, np.arange(1, len(table) + 1)), options=options)
