"""A log's signals, read and binned one column at a time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.files.cells import Typed, tidy
from kingpost.files.table import Table
from kingpost.kernels.bins import MAX_CATEGORIES, MISSING, Binned, Bins
from kingpost.records.checksum import fingerprint
from kingpost.records.flags import is_flag
from kingpost.records.inputs import cell_notes, why_not_an_input
from kingpost.records.reading import Questions
from kingpost.records.rows import Rows, share_of_time
from kingpost.runtime.arrays import Codes, Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_here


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


def read_signals(
    table: Table, inputs: list[str], rows: Rows, lengths: Floats | None, questions: Questions
) -> Signals:
    """Bin the inputs in the order of `rows`. A column that is in doubt adds to `questions`."""
    codes = np.empty((len(inputs), len(rows.order)), np.uint8)
    in_order = np.array_equal(rows.order, np.arange(len(table)))

    def read(place: int) -> _Signal | InputError | str:
        try:
            typed = table.read(name := inputs[place], rare_words=True)
        except InputError as error:
            return error
        if reason := why_not_an_input(name, typed.values, rows):
            return reason
        column = typed.values if in_order else typed.values.take(rows.order)
        bins = Bins.learn(column)
        codes[place] = bins.encode(column)
        lumped = not bins.ordered and column.nunique() > len(bins)
        if name not in table.outages and (len(bins) == 2 or (len(bins) == 1 and is_flag(column))):
            bins = _two_states(bins, codes[place], lengths)
        return _Signal(bins, fingerprint(name, column), typed._replace(values=pd.Series()), lumped)

    found = run_here(read, range(len(inputs)), label="Reading signals")
    signals, set_aside = dict[str, _Signal](), dict[str, str]()
    for name, own, signal in zip(inputs, codes, found, strict=True):
        if isinstance(signal, InputError):
            questions.open.append(signal.with_flags)
        elif isinstance(signal, str):
            set_aside[name] = signal
        else:
            codes[len(signals)] = own  # In place, since a copy of the whole may not fit in memory.
            signals[name] = signal
    notes = cell_notes({name: own.cells for name, own in signals.items()}) + [
        f"Only the {MAX_CATEGORIES} commonest values of {name!r} are told apart."
        for name, own in signals.items()
        if own.lumped
    ]
    bins = tuple(own.bins for own in signals.values())
    binned = Binned(tuple(signals), bins, codes[: len(signals)])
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
