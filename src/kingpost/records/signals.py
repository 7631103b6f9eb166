"""A log's signals, read and binned one column at a time."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from kingpost.files.cells import Typed, tidy
from kingpost.files.table import OutOfReach, Stored
from kingpost.kernels.bins import MAX_CATEGORIES, MISSING, MOST_STATES, Binned, Bins
from kingpost.records.checksum import fingerprint
from kingpost.records.flags import is_flag
from kingpost.records.grid import Grid
from kingpost.records.inputs import cell_notes, why_not_an_input
from kingpost.records.reading import Questions
from kingpost.records.rows import share_of_time
from kingpost.records.shapes.part import Readings
from kingpost.records.stored import ColumnStore, StoredCodes
from kingpost.runtime.arrays import Codes, Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import on_a_cluster, run_at_home, run_here

_NO_VALUES: Any = None


class Signals(NamedTuple):
    """The inputs that are signals, binned on a grid, and the reason for each input that is not."""

    binned: Binned
    records: dict[str, tuple[Grid, Codes]]
    """For each signal of states that was logged at other times: those times, and its codes there."""
    set_aside: dict[str, str]
    marks: list[str]
    """Each signal's fingerprint."""
    notes: list[str]


class _Signal(NamedTuple):
    bins: Bins
    mark: str
    cells: Typed
    """What it took to read the column as numbers, without its values."""
    lumped: bool
    """Whether it has more categories than there are codes."""
    states: Codes | None
    """Its codes as they were logged, if they are states and the grid has other times."""


@dataclass(frozen=True)
class _Reader:
    """Bins signals where they were logged, and gives the code that each row of `grid` shows."""

    inputs: Mapping[str, Readings]
    grid: Grid

    def read(self, name: str) -> tuple[_Signal | InputError | str, Codes | None]:
        """A signal and its codes; or else a question, or the reason why it is no signal."""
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
        bins = Bins.learn(column)
        codes, states = bins.encode(column), None
        lumped = not bins.ordered and column.nunique() > len(bins)
        two_states = len(bins) == 2 or (len(bins) == 1 and is_flag(column))
        if two_states and name not in source.table.outages:
            bins = _two_states(bins, codes, source.lengths)
        if source.grid is not self.grid:
            states = codes if len(bins) <= MOST_STATES else None
            numbered = None if states is None else np.where(codes == MISSING, -1, codes.astype(int))
            codes = np.append(codes, np.uint8(MISSING))[
                self.grid.shown_records(source.grid, numbered)
            ]
        if codes.min() == codes.max():
            return "constant", None
        cells = typed._replace(values=_NO_VALUES)
        return _Signal(bins, fingerprint(name, column), cells, lumped, states), codes


def read_signals(
    inputs: Mapping[str, Readings], grid: Grid, questions: Questions, *, spread: bool = False
) -> Signals:
    """Bin the inputs, and lay them on the grid. A column that is in doubt adds to `questions`.

    With `spread`, the workers of a cluster read and keep the columns, if they can see the file.
    """
    reader, names, found, store = _Reader(inputs, grid), list(inputs), None, None
    # At random, since columns often come in a pattern of cheap and dear ones.
    homes = dict(zip(names, np.random.default_rng(0).permutation(len(names)).tolist(), strict=True))
    stored = all(isinstance(own.table.loaders[name], Stored) for name, own in inputs.items())
    if spread and on_a_cluster() and stored:
        with suppress(OutOfReach):
            sent = {own: own.only(names) for own in set(inputs.values())}
            reader = _Reader({name: sent[own] for name, own in inputs.items()}, grid)
            store = ColumnStore(reader.read, len(grid))
            found = run_at_home(ColumnStore.summary, store, homes, label="Reading signals")
    if found is None:
        store, codes = None, np.empty((len(names), len(grid)), np.uint8)

        def read(place: int) -> _Signal | InputError | str:
            signal, own = reader.read(names[place])
            codes[place] = 0 if own is None else own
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
    notes = cell_notes({name: own.cells for name, own in signals.items()}) + [
        f"Only the {MAX_CATEGORIES} commonest values of {name!r} are told apart."
        for name, own in signals.items()
        if own.lumped
    ]
    bins, kept = tuple(own.bins for own in signals.values()), tuple(signals)
    codes = cast(Codes, StoredCodes(store, kept)) if store else codes[: len(kept)]
    return Signals(
        Binned(kept, bins, codes, tuple(homes[name] for name in kept)),
        {n: (inputs[n].grid, own.states) for n, own in signals.items() if own.states is not None},
        set_aside,
        [own.mark for own in signals.values()],
        notes,
    )


def _two_states(bins: Bins, codes: Codes, lengths: Floats | None) -> Bins:
    """Recode in place so that 1 is the rarer state, and no spelling can change an answer."""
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
