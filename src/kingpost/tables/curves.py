"""A table as performance curves with their covariates."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kingpost.errors import InputError
from kingpost.tables.names import listing, match


@dataclass(frozen=True, eq=False)
class Curve:
    event: str
    """What tells this curve from the others; empty if there is only one."""
    time: pd.Index
    """Dates or numbers, rising. Gaps are left as they are. Row numbers if there is no time."""
    performance: NDArray[np.float64]
    """(rows,) NaN where missing."""
    covariates: NDArray[np.float64]
    """(rows, covariates) NaN where missing."""
    total: float | None = None
    """Customers served, if known."""
    key: tuple[str, ...] = ()
    """The value of each event column; `event` joins them."""


@dataclass(frozen=True, eq=False)
class Curves:
    curves: tuple[Curve, ...]
    performance_name: str
    time_name: str | None
    event_names: tuple[str, ...]
    covariate_names: tuple[str, ...]
    set_aside: dict[str, str]
    """Columns that cannot be covariates, with the reason."""
    notes: tuple[str, ...]
    checksum: str


def as_curves(
    data: Any,
    *,
    performance: str,
    time: str | None = None,
    event: str | Sequence[str] = (),
    ignore: Sequence[str] = (),
    total: float | str | None = None,
    rows_as_they_stand: bool = False,
) -> Curves:
    """With `rows_as_they_stand`, repeated rows are kept, as the published protocol needs."""
    events = [event] if isinstance(event, str) else list(event)
    frame = data.copy()
    if time and not pd.api.types.is_numeric_dtype(frame[time]):
        frame[time] = pd.to_datetime(frame[time], format="mixed")
    if time:
        frame = frame.sort_values(time, kind="stable")
    taken = {performance, time, total, *events, *ignore}
    names = [c for c in frame.select_dtypes("number") if c not in taken]
    groups = frame.groupby(events) if events else [((), frame)]
    curves = tuple(
        Curve(
            " / ".join(map(str, key)),
            pd.Index(rows[time]) if time else pd.RangeIndex(len(rows)),
            rows[performance].to_numpy(float),
            rows[names].to_numpy(float),
            float(rows[total].max()) if isinstance(total, str) else total,
            tuple(map(str, key)),
        )
        for key, rows in groups
    )
    checksum = hashlib.sha256(pd.util.hash_pandas_object(frame).to_numpy()).hexdigest()
    return Curves(curves, performance, time, tuple(events), tuple(names), {}, (), checksum)


def as_future(data: Any, curves: Curves) -> Curves:
    """The rows to forecast, with the covariates of `curves` in their order and NaN performance.

    Only the events in `data` are returned. One that `curves` lacks is returned like any other.
    """
    names = [str(name) for name in data.columns]
    keys = [*curves.event_names, *([curves.time_name] if curves.time_name else [])]
    found = {name: match(name, names) for name in (*keys, *curves.covariate_names)}
    if absent := [name for name, column in found.items() if column is None]:
        raise InputError(f"--future lacks {listing(absent)}. Add it, or leave it out by --ignore.")
    frame = pd.DataFrame({name: data[column] for name, column in found.items()})
    return as_curves(
        frame.assign(**{curves.performance_name: np.nan}),
        performance=curves.performance_name,
        time=curves.time_name,
        event=curves.event_names,
    )
