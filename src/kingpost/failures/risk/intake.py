"""How the log was read, kept so that new rows are read alike."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kingpost.failures.risk.runs import Runs, ages
from kingpost.failures.timeline import Timeline
from kingpost.files.cells import word
from kingpost.files.names import listing, match
from kingpost.files.table import Table, TableLike, as_table
from kingpost.kernels.bins import MISSING, Bins
from kingpost.records.calendar import Time
from kingpost.records.events.grid import States
from kingpost.records.events.layout import from_events
from kingpost.records.events.long import from_records
from kingpost.records.labels import read_label, state_key
from kingpost.records.log import Log
from kingpost.records.reading import Questions
from kingpost.records.rows import read_rows
from kingpost.records.times import on_a_line
from kingpost.runtime.arrays import Codes, Flags
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_here

_MICROSECONDS = {"minute": 6e7, "hour": 3.6e9, "day": 8.64e10}
_MONTH, _PERIOD = 30.4375 * 8.64e10, 1000


@dataclass(frozen=True, eq=False)
class Intake:
    """The log's columns, its unit of time, and what it showed of each unit."""

    signals: dict[str, Bins]
    events: frozenset[str]
    """The signals that were listed events. One that a new list lacks has not happened."""
    time: str | None
    unit: str | None
    failure: str
    failed_when: str | None
    layout: dict[str, Any]
    """How a list of events or a long log was laid out, if it was one."""
    time_unit: str
    origin: float | None
    """The time at which every unit began, if times are numbers that start again for each."""
    units: pd.DataFrame
    """By name, those that were still running: when each's life `began`, and its `last` time."""
    attributes: dict[str, Codes]
    """By signal that is fixed for a unit: its code for each of those."""

    @classmethod
    def of(
        cls, log: Log, table: Table, unit: str | None, failed_when: str | None
    ) -> tuple["Intake", Runs]:
        dated, step = isinstance(log.times, pd.DatetimeIndex), Timeline.of(log).time_unit
        time_unit = step if step in _MICROSECONDS or not dated else "day"
        time = on_a_line(log.times) / _MICROSECONDS.get(time_unit, 1)
        firsts = np.searchsorted(log.unit, log.unit)
        time = time - firsts if log.time is None else time
        origin = float(time[0]) if not dated and np.ptp(time[firsts]) == 0 else None
        age = ages(log.unit, time, log.outcome, time[firsts])
        runs = Runs(log.signals.codes, log.unit, time, age, log.usable & ~log.outcome)
        lasts = runs.lasts[~log.outcome[runs.lasts]]
        names = [log.unit_names[own] for own in log.unit[lasts]]
        fixed = {
            name: codes[lasts]
            for name, codes in zip(log.signals.names, runs.codes, strict=True)
            if np.array_equal(codes[runs.lasts], codes[firsts[runs.lasts]])
            and np.array_equal(codes, codes[firsts])
        }
        tracks, layout = (table.tracks, table.layout) if isinstance(table, States) else ({}, {})
        return cls(
            dict(zip(log.signals.names, log.signals.bins, strict=True)),
            frozenset(name for name, own in tracks.items() if own.are_events),
            log.reading.time,
            unit and table.find(unit, "--unit"),
            log.outcome_name,
            failed_when,
            dict(layout),
            time_unit,
            origin,
            pd.DataFrame(
                {"began": time[lasts] - age[lasts], "last": time[lasts]},
                pd.Index(names, dtype=object),
            ),
            fixed,
        ), runs

    @property
    def dated(self) -> bool:
        return self.time_unit in _MICROSECONDS

    @property
    def scale(self) -> float:
        """One `time_unit` on the line of times."""
        return _MICROSECONDS.get(self.time_unit, 1)

    @property
    def month(self) -> float:
        """The time for which false alarms are counted."""
        return _MONTH / self.scale if self.dated else _PERIOD

    def read(
        self, now: TableLike, until: Time | None
    ) -> tuple[Runs, list[str], pd.Index, list[str]]:
        """New rows, with their units' names, their times as they were read, and notes."""
        table, questions = self._laid_out(as_table(now, "the new rows"), until), Questions()
        if not len(table):
            raise InputError(f"{table.name} has no rows.")
        units = table.find_all(self.unit, "--now")
        rows, _, _ = read_rows(table, self.time, {"--failure": [], "--unit": units}, (), questions)
        questions.ask()
        firsts, names = (
            np.searchsorted(rows.series, rows.series),
            ["".join(key) for key in rows.keys],
        )
        times = (
            pd.Index(np.arange(len(firsts)) - firsts + 1)
            if rows.time is None or not self.time
            else rows.time
        )
        if isinstance(times, pd.DatetimeIndex) != self.dated:
            raise InputError("Of --now and the log, one has dates for times and one numbers.")
        time = on_a_line(times) / self.scale
        seen = pd.Index(self.units.index.map(word)).get_indexer(pd.Index(map(word, names)))
        lacking = [name for name in self.signals if not match(name, table.columns)]
        if needed := [name for name in lacking if name not in {*self.events, *self.attributes}]:
            raise InputError(f"--now: {table.name} lacks the signals {listing(needed)}.")

        def encoded(name: str) -> Codes:
            if name in self.events and name in lacking:
                return np.full(
                    len(time), _codes(pd.Series(["0"], dtype="category"), self.signals[name])[0]
                )
            if name in lacking:
                return np.append(self.attributes[name], np.uint8(MISSING)).take(seen[rows.series])
            bins, own = self.signals[name], table.find(name, "--now")
            if bins.edges is None:
                return _codes(table.text(own), bins)[rows.order]
            return bins.encode(pd.Series(table.numbers(own, rare_words=True)))[rows.order]

        codes = np.array(run_here(encoded, list(self.signals), label="Reading signals"))
        known = self.units.reset_index(drop=True).reindex(seen).to_numpy(float)[rows.series]
        # A unit of the log goes on from there, unless its numbered times show that it is another.
        goes_on = (time[firsts] >= known[:, 1]) | (self.dated & (time >= known[:, 0]))
        origins = np.where(
            goes_on, known[:, 0], time[firsts] if self.origin is None else self.origin
        )
        down = self._down(table)[rows.order]
        runs = Runs(codes, rows.series, time, ages(rows.series, time, down, origins).clip(0), ~down)
        return runs, names, times, [*table.notes, *rows.notes]

    def _laid_out(self, table: Table, until: Time | None) -> Table:
        layout = self.layout
        if isinstance(table, States) or not match(layout.get("tag") or "", table.columns):
            if until is not None:
                raise InputError("--until goes with new rows only if they are a list of events.")
            return table
        if "held" not in layout:
            return from_records(table, **layout)
        fleet = None
        if self.unit:
            names = pd.Series(
                [*self.units.index, *table.text(table.find(self.unit, "--now")).cat.categories]
            )
            fleet = pd.DataFrame({self.unit: names[~names.map(word).duplicated()]})
        return from_events(table, **layout, fleet=fleet, until=until)

    def _down(self, table: Table) -> Flags:
        """The failures, if the new rows have a label. A list that names none has not."""
        name = match(self.failure, table.columns)
        unlabelled = isinstance(table, States) and table.origin and not table.origin.failed_when
        if name and not unlabelled:
            with suppress(InputError):  # It may be blank, or have no failure in it.
                return read_label(table, name, self.failed_when).failed
        return np.zeros(len(table), bool)


def _codes(text: pd.Series, bins: Bins) -> Codes:
    """States by any of their spellings. One that the log never had counts as blank."""
    known = {state_key(str(state)): code for code, state in enumerate(bins.values)}
    codes = [known.get(state_key(state), MISSING) for state in text.cat.categories]
    return np.array([*codes, known.get("blank", MISSING)], np.uint8)[text.cat.codes]
