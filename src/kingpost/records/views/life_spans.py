"""When each life was watched and how it ended: from ages, two dates, or a list of replacements."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.files import limits
from kingpost.files.names import words
from kingpost.files.table import Table
from kingpost.records.columns.labels import Label, is_sound, names_a_failure, read_label, read_modes
from kingpost.records.reading import Reading
from kingpost.records.schema import Schema
from kingpost.records.time.clock import SECOND, Clock
from kingpost.records.time.outliers import isolation
from kingpost.records.time.times import read_times
from kingpost.runtime.arrays import Array, Flags, Floats, Integers
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import format_cell
from kingpost.runtime.spans import DAY, SECONDS

_SURVIVAL_WORDS = words(
    "alive censor censored censoring surviving survived survivor suspended suspension"
)
_IN_SERVICE = words("active alive censored none service survivor")
_FAR_OLDER = 0.5  # of the range of the other ages' logarithms


class LifeColumns(NamedTuple):
    """The columns that only a table of lives has, each under its option's name."""

    age: str | None = None
    entry: str | None = None
    last_good: str | None = None
    quantity: str | None = None

    def check(self) -> None:
        """Refuse the others without an age, for a command that would else read a log."""
        if self.age is None and any(self):
            raise InputError("--entry, --last-good and --quantity go with --age.")


@dataclass(frozen=True, eq=False)
class Spans:
    """Survival data. A failure came after `last_good` and by `age`, or at it if they are equal."""

    entry: Floats
    """The age at which each life came under observation."""
    last_good: Floats
    age: Floats
    failed: Flags
    count: Floats
    """The like items that each row stands for."""

    def __len__(self) -> int:
        return len(self.age)

    def __getitem__(self, rows: Array) -> "Spans":
        return Spans(*(column[rows] for column in vars(self).values()))

    @property
    def failures(self) -> int:
        return int(self.count @ self.failed)

    @property
    def inspected(self) -> Flags:
        """The failures that were only found later."""
        return self.failed & (self.last_good < self.age)

    def at_risk(self, ages: Floats, weights: Floats) -> Floats:
        """The sum of `weights` over the lives that were under observation at each of some ages."""

        def from_on(edges: Floats) -> Floats:
            order = np.argsort(edges)
            sums = np.append(weights[order][::-1].cumsum()[::-1], 0)
            return np.asarray(sums[np.searchsorted(edges[order], ages)])

        return from_on(self.age) - from_on(np.where(self.entry > 0, self.entry, -np.inf))


class ParsedLives(NamedTuple):
    """What a table gives, whatever its form. Each array has an item for each life."""

    spans: Spans
    rows: Integers
    """The table's row that describes it."""
    end_rows: Integers
    """The row that says how it ended."""
    serving: Flags
    """Whether it is still in service, as far as the table shows."""
    modes: pd.Series
    time_unit: str
    reading: Reading
    columns: list[str]
    """Those that were used."""
    notes: list[str]
    unclear: tuple[str, ...] = ()
    """The label's values for survivors, if it has several and none says that they still run."""


def from_ages(table: Table, named: LifeColumns, schema: Schema, unit: Array | None) -> ParsedLives:
    """A row for each life, or for each stretch of one, with its age at the end."""
    assert named.age
    age = _ages(table, named.age)
    label, modes, reading = _label(table, schema, ~np.isnan(age) & bool(named.last_good))
    entry = np.nan_to_num(_ages(table, named.entry)) if named.entry else np.zeros(len(age))
    last_good = age
    if named.last_good:
        seen = _ages(table, named.last_good)
        age = np.where(label.failed, age, np.fmax(age, seen))
        last_good = np.where(label.failed, np.fmax(seen, entry), age)
    for name, earlier in (named.entry, entry), (named.last_good, last_good):
        if name and (late := earlier > age).any():
            raise table.error(name, late.argmax(), f"this age is above that in {named.age!r}.")
    for kind, some in ("survivors", label.known & ~label.failed), ("failures", label.failed):
        if (blank := np.isnan(age[some]).sum()) > max(limits.FEW * some.sum(), 1):
            raise InputError(
                f"{blank:,} of the {some.sum():,} {kind} have no {named.age!r}, and to leave them"
                " out would bend the answer. Give each the age at which it failed or was last"
                " seen, or name the column of that as --last-good."
            )
    rows = np.flatnonzero(label.known & ~np.isnan(age))
    notes = [f"{len(age) - len(rows):,} row(s) with no age or no outcome are left out."]
    spans = Spans(entry, last_good, age, label.failed, np.ones(len(age)))[rows]
    serving, states = _still_running(table, reading.column, rows, ~spans.failed)
    if unit is not None:  # A row is over if a later one of its unit takes up from its age.
        latest = pd.Series(spans.entry).groupby(unit[rows]).transform("max").to_numpy()
        serving &= (latest < spans.age) | (latest == spans.entry)
    return ParsedLives(
        spans,
        rows,
        rows,
        serving,
        modes.take(rows),
        schema.unit_of_numbers or _unit_in(named.age),
        replace(reading, age=named.age),
        [name for name in (*named, reading.column) if name],
        notes * (len(rows) < len(age)),
        states,
    )


def from_dates(table: Table, on: str, off: str, schema: Schema) -> ParsedLives:
    """A row for each life, with the dates at which it began and, unless it goes on, ended."""
    began, ended = (
        read_times(table, name, option, simultaneous=True)
        for name, option in ((on, "--on"), (off, "--off"))
    )
    clock = Clock.of_table(table, began, schema.unit_of_numbers)
    start, end = (clock.line(times.index, table.name) for times in (began, ended))
    if (reversed_ := end < start).any():
        raise table.error(ended.name, reversed_.argmax(), f"this is before {began.name!r}.")
    label, modes, reading = _label(table, schema, ~np.isnan(end))
    if (undated := label.failed & np.isnan(end)).any():
        raise table.error(ended.name, undated.argmax(), "a failure needs its date.")
    rows = np.flatnonzero(~np.isnan(start))
    notes = [f"{len(start) - len(rows):,} row(s) with no {began.name!r} are left out."]
    notes = [*began.notes, *ended.notes, *notes * (len(rows) < len(start))]
    reading = replace(reading, time=began.name, end=ended.name)
    form = _watched(start[rows], end[rows], label.failed[rows], clock, schema, reading, notes)
    rows = rows[form.rows]
    columns = [*began.columns, *ended.columns, *filter(None, [reading.column])]
    return form._replace(rows=rows, end_rows=rows, modes=modes.take(rows), columns=columns)


def from_replacements(table: Table, time: str, schema: Schema, unit: Array) -> ParsedLives:
    """A row for each replacement. Each begins a life, which its unit's next one ends."""
    times = read_times(table, time, within=unit, simultaneous=True)
    clock = Clock.of_table(table, times, schema.unit_of_numbers)
    line = clock.line(times.index, table.name)
    if np.isnan(line).any():
        raise table.error(times.name, np.isnan(line).argmax(), "a replacement needs its time.")
    label, modes, reading = _label(table, schema, np.ones(len(line), bool))
    rows = np.lexsort((~label.failed, line, unit))
    rows = rows[np.r_[True, (np.diff(line[rows]) != 0) | (np.diff(unit[rows]) != 0)]]
    following, last = np.roll(rows, -1), np.diff(unit[rows], append=-1) != 0
    end, failed = np.where(last, np.nan, line[following]), label.failed[following] & ~last
    notes = [*times.notes, "A life is counted from each replacement, and none before the first."]
    form = _watched(
        line[rows], end, failed, clock, schema, replace(reading, time=times.name), notes
    )
    rows, ends = rows[form.rows], following[form.rows]
    modes = modes.take(ends).where(form.spans.failed)
    columns = [*times.columns, *filter(None, [reading.column])]
    return form._replace(rows=rows, end_rows=ends, modes=modes, columns=columns)


def _watched(
    start: Floats,
    end: Floats,
    failed: Flags,
    clock: Clock,
    schema: Schema,
    reading: Reading,
    notes: list[str],
) -> ParsedLives:
    """Lives by their times, cut to the span of the records. One that goes on has NaN for `end`."""
    since = -np.inf if schema.since is None else clock.moment(schema.since, "--from")
    if schema.until is not None:
        until = clock.moment(schema.until, "--until")
    else:
        until = float(np.fmax(start, end).max(initial=-np.inf))
        last = format_cell(clock.times([until])[0]) if len(start) else "nothing"
        notes.append(f"Survivors are counted up to {last}, the latest time. Else give --until.")
    over, size = end <= until, DAY * SECOND if clock.dated else 1
    entry, age = (since - start).clip(0) / size, (np.where(over, end, until) - start) / size
    rows = np.flatnonzero(age >= entry)
    spans = Spans(entry, age, age, failed & over, np.ones(len(age)))[rows]
    time_unit = "day" if clock.dated else clock.unit or "time unit"
    return ParsedLives(spans, rows, rows, ~over[rows], pd.Series(), time_unit, reading, [], notes)


def _label(table: Table, schema: Schema, ended: Flags) -> tuple[Label, pd.Series, Reading]:
    """Which rows are failures, and of what mode. With no column for it, those that have `ended`."""
    modes = pd.Series(np.nan, range(len(table)), dtype="category")
    if schema.failure is None:
        return Label(ended, np.ones(len(ended), bool), ""), modes, Reading(None, "lives")
    name = table.find(schema.failure, "--failure")
    if schema.failed_when is None and words(name) & _SURVIVAL_WORDS and not names_a_failure(name):
        raise InputError(
            f"By its name, {name!r} may be true of the survivors. Say which of its values is a"
            " failure, as in --failed-when=0."
        )
    label = read_label(table, name, schema.failed_when)
    return label, read_modes(table, name, label), Reading(None, "lives", name, label.failed_when)


def _still_running(
    table: Table, label: str | None, rows: Integers, survived: Flags
) -> tuple[Flags, tuple[str, ...]]:
    """The survivors in service; and their labels, if those leave it unclear.

    Beside "running", a survivor that is "replaced", or that failed in another way, is gone.
    """
    if label is None:
        return survived, ()
    states = table.text(label).astype(object).take(rows).fillna("")
    found = tuple(states[survived].unique())
    running = [
        state for state in found if not state or is_sound(state) or words(state) & _IN_SERVICE
    ]
    if len(found) < 2 or not running:
        return survived, found * (len(found) > 1)
    return survived & states.isin(running).to_numpy(), ()


def _unit_in(name: str) -> str:
    """The unit of time that a column's name states, as "age_years" does."""
    units = [unit for unit in SECONDS if words(name) & {unit, f"{unit}s"}]
    return units[0] if len(units) == 1 else "time unit"


def _ages(table: Table, name: str) -> Floats:
    """A column of ages. A few far above all others, even on a log scale, are placeholders."""
    ages = table.numbers(name)
    if (ages < 0).any():
        raise table.error(name, np.argmax(ages < 0), "an age cannot be negative.")
    rows = np.flatnonzero(ages > 0)[np.argsort(ages[ages > 0])]
    if len(far := rows[isolation(np.log(ages[rows]), np.zeros(len(rows), int)) > _FAR_OLDER]):
        problem = f"the age {ages[far[0]]:g} is absurd. Correct it, or name it with --missing."
        raise table.error(name, far[0], problem)
    return ages
