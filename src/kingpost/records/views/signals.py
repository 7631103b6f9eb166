"""A log's signals, read and binned one column at a time."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from kingpost.files.cells import Typed, tidy
from kingpost.files.table import OutOfReach, Stored
from kingpost.kernels.bins import MAX_CATEGORIES, MISSING, MOST_STATES, Binned, Bins
from kingpost.records.checksum import fingerprint
from kingpost.records.columns.flags import is_flag
from kingpost.records.columns.inputs import cell_notes, why_not_an_input
from kingpost.records.columns.rows import share_of_time
from kingpost.records.part import Readings
from kingpost.records.reading import Questions
from kingpost.records.time.grid import Grid
from kingpost.records.views.stored import ColumnStore, StoredCodes
from kingpost.runtime.arrays import Array, Codes, Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import on_a_cluster, run_at_home, run_here

_NO_VALUES: Any = None


class Signals(NamedTuple):
    """The input columns after binning, and the reason for each that was left out."""

    binned: Binned
    records: dict[str, tuple[Grid, Codes]]
    """For each resampled signal with few states: its original rows, and its code in each."""
    set_aside: dict[str, str]
    marks: list[str]
    """A fingerprint of each signal's values, for the result's checksum."""
    notes: list[str]


class _Signal(NamedTuple):
    bins: Bins
    mark: str
    cells: Typed
    """The unit conversions and ignored words met in parsing the column, for notes."""
    lumped: bool
    """Whether it has more categories than there are codes."""
    states: Codes | None
    """Its codes at the original times, if it has few states and was resampled."""


@dataclass(frozen=True)
class _Reader:
    """Bins each signal at its original times, and then resamples its codes to `grid`."""

    inputs: Mapping[str, Readings]
    grid: Grid

    def read(self, name: str) -> tuple[_Signal | InputError | str, Codes | None]:
        """Read and bin one column. Returns its summary and its codes on the grid.

        In place of the summary comes the error if it cannot be parsed, or the reason if it is
        unusable.
        """
        source = self.inputs[name]
        try:
            typed = source.table.read(name, rare_words=True)
        except OutOfReach:
            raise
        except InputError as error:
            return error, None
        if reason := why_not_an_input(name, typed.values, source.rows):
            return reason, None
        column = typed.values if source.is_whole else typed.values.take(source.order)
        column = _spread_over_units(column, source.grid.unit)
        bins = Bins.learn(column)
        codes, states = bins.encode(column), None
        lumped = not bins.ordered and column.nunique() > len(bins)
        two_states = len(bins) == 2 or (len(bins) == 1 and is_flag(column))
        if two_states and name not in source.table.outages:
            bins = _two_states(bins, codes, source.lengths)
        if source.grid is not self.grid:
            states = codes if len(bins) <= MOST_STATES else None
            numbered = None if states is None else np.where(codes == MISSING, -1, codes.astype(int))
            shown = self.grid.shown_records(source.grid, numbered)
            codes = np.append(codes, np.uint8(MISSING))[shown]
        if codes.min() == codes.max():
            return "constant", None
        cells = typed._replace(values=_NO_VALUES)
        return _Signal(bins, fingerprint(name, column), cells, lumped, states), codes


def read_signals(
    inputs: Mapping[str, Readings], grid: Grid, questions: Questions, *, spread: bool = False
) -> Signals:
    """Bin the inputs and resample them to the grid. Parsing errors are added to `questions`.

    With `spread`, the workers of a cluster read and keep the columns, if they can see the file.
    """
    reader, names, found, store = _Reader(inputs, grid), list(inputs), None, None
    # At random, since columns often come in a pattern of cheap and dear ones.
    homes = dict(zip(names, np.random.default_rng(0).permutation(len(names)).tolist(), strict=True))
    stored = all(isinstance(item.table.loaders[name], Stored) for name, item in inputs.items())
    if spread and on_a_cluster() and stored:
        with suppress(OutOfReach):
            sent = {item: item.only(names) for item in set(inputs.values())}
            reader = _Reader({name: sent[item] for name, item in inputs.items()}, grid)
            store = ColumnStore(reader.read, len(grid))
            found = run_at_home(ColumnStore.summary, store, homes, label="Reading signals")
    if found is None:
        store, codes = None, np.empty((len(names), len(grid)), np.uint8)

        def read(place: int) -> _Signal | InputError | str:
            signal, item = reader.read(names[place])
            codes[place] = 0 if item is None else item
            return signal

        found = run_here(read, range(len(names)), label="Reading signals")
    signals, set_aside = dict[str, _Signal](), dict[str, str]()
    for place, (name, signal) in enumerate(zip(names, found, strict=True)):
        if isinstance(signal, InputError):
            questions.open.append(signal.with_flags)
        elif isinstance(signal, str):
            set_aside[name] = signal
        else:
            if not store and len(signals) < place:  # In place, since a copy may not fit in memory.
                codes[len(signals)] = codes[place]
            signals[name] = signal
    notes = cell_notes({name: item.cells for name, item in signals.items()}) + [
        f"Only the {MAX_CATEGORIES} commonest values of {name!r} are told apart."
        for name, item in signals.items()
        if item.lumped
    ]
    bins, kept = tuple(item.bins for item in signals.values()), tuple(signals)
    codes = cast(Codes, StoredCodes(store, kept)) if store else codes[: len(kept)]
    return Signals(
        Binned(kept, bins, codes, tuple(homes[name] for name in kept)),
        {
            n: (inputs[n].grid, item.states)
            for n, item in signals.items()
            if item.states is not None
        },
        set_aside,
        [item.mark for item in signals.values()],
        notes,
    )


def _spread_over_units(column: pd.Series, unit: Array) -> pd.Series:
    """A column that is filled only in units' first rows, as merged cells are, holds in all."""
    if unit[0] == unit[-1] or column.count() > unit[-1] + 1:
        return column
    firsts = np.searchsorted(unit, unit)
    return column if column[firsts != np.arange(len(unit))].count() else column.take(firsts)


def _two_states(bins: Bins, codes: Codes, lengths: Floats | None) -> Bins:
    """Recode a two-state signal's `codes` in place so that 1 is the state held for less time.

    Returns the bins, with the states' names in the new order. `lengths` are the rows' durations.
    """
    names = [tidy(value) for value in bins.values.tolist()]
    if len(names) == 1:
        names.append("blank")
        codes[codes == MISSING] = 1
    known = codes != MISSING
    share = share_of_time(codes == 1, known, lengths)
    if share > 0.5 or (share == 0.5 and codes[known.argmax()]):
        codes ^= known
        names.reverse()
    return Bins(np.array(names))
