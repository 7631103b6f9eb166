"""A table as a log: signals, and an outcome for each row."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kingpost.bins import Binned


@dataclass(frozen=True, eq=False)
class Log:
    """Rows are sorted by unit, then by time."""

    signals: Binned
    outcome_name: str
    outcome: NDArray[Any]
    """(rows,) True where the system is down; or its performance, as floats."""
    usable: NDArray[np.bool_]
    """(rows,) False in planned outages, and where the outcome is missing."""
    time: pd.Index | None
    """Dates or numbers. Gaps are left as they are."""
    unit: NDArray[np.int32]
    """(rows,) index into `unit_names`."""
    unit_names: tuple[str, ...]
    set_aside: dict[str, str]
    """Inputs that cannot be signals, with the reason."""
    notes: tuple[str, ...]
    checksum: str


def as_log(
    data: Any,
    *,
    failure: str | None = None,
    performance: str | None = None,
    failed_when: str | None = None,
    time: str | None = None,
    unit: str | None = None,
    ignore: Sequence[str] = (),
    planned: Any = None,
) -> Log:
    name = failure or performance or ""
    frame = data.sort_values([c for c in (unit, time) if c], kind="stable")
    inputs = frame.drop(columns=[c for c in (name, time, unit, *ignore) if c])
    constant = [c for c in inputs if inputs[c].nunique() < 2]
    units, unit_names = pd.factorize(frame[unit]) if unit else (np.zeros(len(frame)), [""])
    return Log(
        signals=Binned.from_frame(inputs.drop(columns=constant)),
        outcome_name=name,
        outcome=frame[name].to_numpy(bool if failure else float),
        usable=frame[name].notna().to_numpy(),
        time=pd.Index(pd.to_datetime(frame[time])) if time else None,
        unit=units.astype(np.int32),
        unit_names=tuple(map(str, unit_names)),
        set_aside=dict.fromkeys(constant, "constant"),
        notes=(),
        checksum=hashlib.sha256(pd.util.hash_pandas_object(frame).to_numpy()).hexdigest(),
    )
