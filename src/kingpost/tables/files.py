"""Read a file as a table."""

from os import PathLike
from pathlib import Path

import pandas as pd


def read_table(path: str | PathLike[str], *, sheet: str | None = None) -> pd.DataFrame:
    path = Path(path)
    if path.suffix == ".xlsx":
        return pd.read_excel(path, sheet_name=sheet or 0, engine="calamine")
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
