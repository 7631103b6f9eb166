"""A log's signals, read and binned one column at a time."""

from contextlib import suppress
from typing import Any, NamedTuple, cast

import numpy as np

from kingpost.files.cells import Typed, tidy
from kingpost.files.table import OutOfReach, Stored, Table
from kingpost.kernels.bins import MAX_CATEGORIES, MISSING, Binned, Bins
from kingpost.records.checksum import fingerprint
from kingpost.records.flags import is_flag
from kingpost.records.inputs import cell_notes, why_not_an_input
from kingpost.records.reading import Questions
from kingpost.records.rows import Rows, share_of_time
from kingpost.records.stored import ColumnStore, StoredCodes
from kingpost.runtime.arrays import Codes, Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import on_a_cluster, run_at_home, run_here

_NO_VALUES: Any = None


class Signals(NamedTuple):
    """The inputs that are signals, and the reason for each that is not."""

    binned: Binned
    set_aside: dict[str, str]
    marks: list[str]
    """Each signal's fingerprint."""
    notes: list[str]


class _Signal(NamedTuple):
    bins: Bins
    mark: str
    cells: Typed
    """Without its values."""
    lumped: bool
    """Whether some categories got no code."""


class _Reader:
    """Bins a table's columns in the order of `rows`."""

    def __init__(self, table: Table, rows: Rows, lengths: Floats | None) -> None:
        self.table, self.rows, self.lengths = table, rows, lengths
        self.in_order = np.array_equal(rows.order, np.arange(len(table)))

    def read(self, name: str) -> tuple[_Signal | InputError | str, Codes | None]:
        """A signal and its codes; or else a question, or the reason why it is none."""
        try:
            typed = self.table.read(name, rare_words=True)
        except OutOfReach:
            raise
        except InputError as error:
            return error, None
        if reason := why_not_an_input(name, typed.values, self.rows):
            return reason, None
        column = typed.values if self.in_order else typed.values.take(self.rows.order)
        bins = Bins.learn(column)
        codes = bins.encode(column)
        lumped = not bins.ordered and column.nunique() > len(bins)
        if name not in self.table.outages and (
            len(bins) == 2 or (len(bins) == 1 and is_flag(column))
        ):
            bins = _two_states(bins, codes, self.lengths)
        cells = typed._replace(values=_NO_VALUES)
        return _Signal(bins, fingerprint(name, column), cells, lumped), codes


def read_signals(
    table: Table,
    inputs: list[str],
    rows: Rows,
    lengths: Floats | None,
    questions: Questions,
    *,
    spread: bool = False,
) -> Signals:
    """Bin the inputs in the order of `rows`. A column that is in doubt adds to `questions`.

    With `spread`, the workers of a cluster read and keep the columns, if they can see the file.
    """
    reader, found, store = _Reader(table.select(inputs), rows, lengths), None, None
    # At random, since columns often come in a pattern of cheap and dear ones.
    homes = dict(
        zip(inputs, np.random.default_rng(0).permutation(len(inputs)).tolist(), strict=True)
    )
    if spread and on_a_cluster() and all(isinstance(table.loaders[n], Stored) for n in inputs):
        with suppress(OutOfReach):
            store = ColumnStore(reader.read, len(rows.order))
            found = run_at_home(ColumnStore.summary, store, homes, label="Reading signals")
    if found is None:
        store, codes = None, np.empty((len(inputs), len(rows.order)), np.uint8)

        def read(place: int) -> _Signal | InputError | str:
            signal, own = reader.read(inputs[place])
            codes[place] = 0 if own is None else own
            return signal

        found = run_here(read, range(len(inputs)), label="Reading signals")
    signals, set_aside = dict[str, _Signal](), dict[str, str]()
    for place, (name, signal) in enumerate(zip(inputs, found, strict=True)):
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
    bins = tuple(own.bins for own in signals.values())
    names = tuple(signals)
    codes = cast(Codes, StoredCodes(store, names)) if store else codes[: len(names)]
    binned = Binned(names, bins, codes, tuple(homes[name] for name in names))
    return Signals(binned, set_aside, [own.mark for own in signals.values()], notes)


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
