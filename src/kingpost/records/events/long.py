"""Logs in long form, with a record for each reading, laid out as a column for each signal."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from kingpost.files.table import Loader, Table, TableLike, as_table
from kingpost.kernels.bins import MOST_STATES
from kingpost.records.calendar import Step
from kingpost.records.events.grid import Grid, choose_step, held_track, read_step, written_step
from kingpost.records.events.journals import find_acknowledgements
from kingpost.records.events.layout import held_column, laid_out
from kingpost.records.rows import arrange, read_series, share_repeated
from kingpost.records.times import on_a_line, read_times, whole_stamp

_SHARED_TIMES = 0.25  # of the records. More than that are another series, and no quick succession.


def from_records(
    data: TableLike,
    *,
    time: str,
    tag: str,
    value: str,
    unit: str | None = None,
    step: str | float | None = None,
) -> Table:
    """Lay out records of time, tag and value with a column for each tag. Values hold till the next.

    Parameters
    ----------
    data
        One row for each record.
    time, tag, value
        The columns of each record's time, of its signal's name, and of its reading.
    unit
        The column that tells units apart.
    step
        From row to row, such as ``"10min"``. The records' own, or a round one, unless given.

    Returns
    -------
    Table

    Examples
    --------
    >>> import pandas as pd
    >>> from kingpost import tables
    >>> log = pd.DataFrame({"at": [0, 3], "tag": "pump", "state": ["up", "down"]})
    >>> tables.from_records(log, time="at", tag="tag", value="state", step=1)["pump"].tolist()
    ['up', 'up', 'up', 'down']
    """
    table = as_table(data)
    tag, value = table.find(tag, "--tag"), table.find(value, "--value")
    units = table.find_all(unit, "--unit")
    series = read_series(table, [tag, *units])
    times = read_times(table, whole_stamp(table, time, "--time"), within=series[0])
    shared = share_repeated(series[0], times.index)
    in_turn = shared <= _SHARED_TIMES and not table.options.get("duplicates")
    rows = arrange(table.select([value]), times, series, "--unit", keep_repeats=in_turn)
    table, index = table.take(rows.order).noting(*rows.notes), times.index[rows.order]
    if (acknowledged := find_acknowledgements(table, value, rows.series)).any():
        note = f"{acknowledged.sum():,} acknowledgement(s) in {value!r} change no state."
        table, index = table.take(np.flatnonzero(~acknowledged)).noting(note), index[~acknowledged]

    line, (stretch, keys), (signal, tags) = (
        on_a_line(index) * 1.0,
        read_series(table, units),
        read_series(table, [tag]),
    )
    begins, ends = pd.Series(line).groupby(stretch).agg(["min", "max"]).to_numpy().T
    waits, dated = (
        np.diff(line)[np.diff(rows.series[~acknowledged]) == 0],
        isinstance(index, pd.DatetimeIndex),
    )
    size = _own_step(index, (ends - begins).sum()) if step is None else read_step(step, dated)
    size = size or choose_step(line, waits, ends - begins, len(tags), dated)
    grid = Grid.over(begins, ends, size, line, len(tags), table.name)
    at, stored = (
        grid.rows_from(stretch, line),
        table.select([]).assign(value, table.loaders[value]()),
    )
    loaders: dict[str, Loader] = {}
    tracks = {}
    for code, own in pd.Series(signal).groupby(signal).indices.items():
        name, records = tags[int(code)][0], stored.take(np.asarray(own))  # type: ignore[call-overload]
        cells = records.loaders[value]()
        if is_state := cells.nunique() <= MOST_STATES and cells.dtype.kind != "M":
            states = records.text(value).astype(object).replace({np.nan: None}).to_numpy()
            tracks[name] = held_track(stretch[own], line[own], states)
        loaders[name] = partial(held_column, records, value, at[own], grid, is_state)
    names = pd.Index(["".join(key) for key in keys])
    wide = laid_out(table, grid, index, times.name, dict.fromkeys(units, names), loaders, tracks)
    layout = {
        "time": time,
        "tag": tag,
        "value": value,
        "unit": unit,
        "step": written_step(size, dated),
    }
    return replace(wide, layout=layout)


def _own_step(index: pd.Index, span: float) -> float | None:
    """The step at which records were sampled, if they were."""
    own = Step.infer(index)
    size, steps = round(own.size * 1e6) if own.kind == "clock" else own.size, own.positions(index)
    sampled = own.kind in ("clock", "number") and np.allclose(steps, steps.round(), 0, 1e-3)
    return size if sampled and span / size <= max(4 * len(index), 1000) else None
