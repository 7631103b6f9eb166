"""How the log was read, kept so that new rows are read alike."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from kingpost.failures.risk.past import Earlier, Past
from kingpost.failures.risk.runs import Runs, ages
from kingpost.files.cells import word
from kingpost.files.names import listing, match
from kingpost.files.sources import stacked
from kingpost.files.table import Table
from kingpost.kernels.bins import MISSING, Bins
from kingpost.records.columns.labels import choose_rows, read_label, state_key
from kingpost.records.columns.rows import (
    KEY_SEPARATOR,
    Rows,
    key_columns,
    key_name,
    read_rows,
    read_series,
)
from kingpost.records.history import Records, as_history, has_schema, sources_of
from kingpost.records.reading import Questions
from kingpost.records.time.clock import SECOND, Clock
from kingpost.records.time.times import has_columns, on_a_line
from kingpost.records.views.layout import Layout, grid_table
from kingpost.records.views.log import Log
from kingpost.runtime.arrays import Array, Codes, Flags, Floats, Integers
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_here
from kingpost.runtime.spans import MONTH, SECONDS

_PERIOD = 1000  # of times that are bare numbers: what stands for a month
_OF_A_LAYOUT = "tag", "on", "off", "time", "held", "value", "failed_state", "unit", "time_unit"
_STALE = 0.4  # of the log's length, beyond its end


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
    """The keywords by which new records are laid out, unless the log's own rows were used."""
    time_unit: str
    zoned: bool
    length: float
    """From the log's first time to its last."""
    origin: float | None
    """The time at which every unit began, if times are numbers that start again for each."""
    units: pd.DataFrame
    """By name: when each one's latest life `began`, its `last` time, and if it was `running`."""
    attributes: dict[str, Codes]
    """By signal that is fixed for a unit: its code for each of the log's units."""
    past: Past | None
    """If the log was a list of events, with dates."""

    @classmethod
    def of(cls, log: Log, layout: Layout) -> tuple["Intake", Runs]:
        """What is to be kept of a log that was binned from this layout, and its rows in time."""
        dated, step, unit = isinstance(log.times, pd.DatetimeIndex), log.grid.step, log.grid.unit
        time_unit = (step.reporting_unit or "time unit") if step else "row"
        time_unit = "day" if time_unit == "month" else time_unit
        scale = SECONDS[time_unit] * SECOND if dated else 1
        time, firsts = on_a_line(log.times) / scale, np.searchsorted(unit, unit)
        time = time - firsts if step is None else time
        origin = float(time[0]) if not dated and np.ptp(time[firsts]) == 0 else None
        age = ages(unit, time, log.outcome, time[firsts])
        runs = Runs(log.signals.codes, unit, time, age, log.usable & ~log.outcome)
        lasts = runs.lasts
        names = [log.unit_names[own] for own in unit[lasts]]
        fixed = {
            name: codes[lasts]
            for name, codes in zip(log.signals.names, runs.codes, strict=True)
            if np.array_equal(codes[runs.lasts], codes[firsts[runs.lasts]])
            and np.array_equal(codes, codes[firsts])
        }
        events, past = frozenset(log.listed), None
        if events and dated and step:
            signals = zip(log.signals.names, log.signals.bins, runs.codes, strict=True)
            shown = {name: own == _code("1", bins) for name, bins, own in signals if name in events}
            past = Past(
                step.size / SECONDS[time_unit],
                time[firsts[lasts]],
                np.r_[0, lasts + 1],
                {name: np.packbits(own) for name, own in shown.items()},
                np.packbits(log.outcome),
            )
        keywords, failed_when = _keywords_of(layout), layout.ledger.schema.failed_when
        return cls(
            dict(zip(log.signals.names, log.signals.bins, strict=True)),
            events,
            layout.time_name if keywords else log.reading.time,
            log.reading.units,
            log.outcome_name,
            None if failed_when is None or log.reading.is_list else str(failed_when),
            keywords,
            time_unit,
            getattr(log.times, "tz", None) is not None,
            float(np.ptp(time)),
            origin,
            pd.DataFrame(
                {
                    "began": time[lasts] - age[lasts],
                    "last": time[lasts],
                    "running": ~log.outcome[lasts],
                },
                pd.Index(names, dtype=object),
            ),
            fixed,
            past,
        ), runs

    @property
    def dated(self) -> bool:
        return self.time_unit in SECONDS

    @property
    def scale(self) -> float:
        """One `time_unit` on the line of times."""
        return SECONDS[self.time_unit] * SECOND if self.dated else 1

    @property
    def month(self) -> float:
        """The time for which false alarms are counted."""
        return MONTH * SECOND / self.scale if self.dated else _PERIOD

    def read(
        self, now: Records, keywords: Mapping[str, Any], uses_age: bool
    ) -> tuple[Runs, list[str], pd.Index, list[str]]:
        """New rows, with their units' names, their times, and notes."""
        table, labelled = self._laid_out(now, keywords)
        rows, clock = self._rows(table)
        names, time = list(map(key_name, rows.keys)), on_a_line(clock) / self.scale
        seen = pd.Index(self.units.index.map(word)).get_indexer(pd.Index(map(word, names)))
        unit, codes = rows.series, self._encoded(table, rows, seen)
        down = self._down(table)[rows.order] if labelled else np.zeros(len(unit), bool)
        limits = np.searchsorted(unit, np.arange(len(names) + 1))
        first, last = time[limits[:-1]], time[limits[1:] - 1]
        began, ended, running = self.units.reset_index(drop=True).reindex(seen).to_numpy(float).T
        if self.past:
            codes, unit, time, down = self._continued(
                self.past.before(seen, first), codes, unit, time, down
            )
            clock = Clock.of(clock).times(time * self.scale)
        # A unit of the log goes on from there, unless its numbered times show that it is another.
        goes_on = (seen >= 0) & (self.dated | ((last >= ended) & (running == 1)))
        origins = time[np.searchsorted(unit, unit)] if self.origin is None else self.origin
        origins = np.where(goes_on[unit] & (time >= began[unit]), began[unit], origins)
        runs = Runs(codes, unit, time, ages(unit, time, down, origins).clip(0), ~down)
        notes = [
            *self._blanks(runs, table.name),
            *([] if has_schema(table) else [*table.notes, *rows.notes]),
        ]
        apart = np.where(goes_on, first - ended > last - first, self.origin is None)
        if uses_age and apart.any():
            notes.append(
                f"The past of {listing(compress(names, apart))} is a guess, since the new rows do "
                "not join up with the log. Give all their rows since it ended, with their failures."
            )
        if self.dated and time.max() - self.units["last"].max() > _STALE * self.length:
            notes.append("The log ended long before these rows, and fleets change. Fit again.")
        return runs, names, clock, notes

    def _rows(self, table: Table) -> tuple[Rows, pd.Index]:
        if not len(table):
            raise InputError(f"{table.name} has no rows.")
        roles, questions = (
            {"--failure": [], "--unit": key_columns(table, self.unit, "--now")},
            Questions(),
        )
        rows, _, _ = read_rows(table, self.time, roles, (), questions)
        questions.ask()
        times = rows.time
        if times is None or not self.time:
            times = pd.Index(
                np.arange(len(rows.series)) - np.searchsorted(rows.series, rows.series) + 1
            )
        if isinstance(times, pd.DatetimeIndex) != self.dated:
            raise InputError("Of --now and the log, one has dates for times and one numbers.")
        if (getattr(times, "tz", None) is not None) != self.zoned:
            raise InputError("Of --now and the log, only one has a time zone. Give --time-zone.")
        return rows, times

    def _encoded(self, table: Table, rows: Rows, seen: Integers) -> Codes:
        """(signals, rows) `seen` has each unit's place in the log, or -1."""
        lacking = [name for name in self.signals if not match(name, table.columns)]
        if needed := [name for name in lacking if name not in {*self.events, *self.attributes}]:
            raise InputError(f"--now: {table.name} lacks the signals {listing(needed)}.")

        def encoded(name: str) -> Codes:
            bins = self.signals[name]
            if name in lacking and name in self.events:
                return np.full(len(rows.order), _code("0", bins), np.uint8)
            if name in lacking:
                return np.asarray(
                    np.append(self.attributes[name], MISSING)[seen[rows.series]], np.uint8
                )
            own = table.find(name, "--now")
            if bins.edges is None:
                return _codes(table.text(own), bins)[rows.order]
            return bins.encode(pd.Series(table.numbers(own, rare_words=True))).take(rows.order)

        return np.array(run_here(encoded, list(self.signals), label="Reading signals"))

    def _continued(
        self, earlier: Earlier, codes: Codes, unit: Array, time: Floats, down: Flags
    ) -> tuple[Codes, Array, Floats, Flags]:
        """The new rows, with the `earlier` ones before them."""
        before = np.full((len(codes), len(earlier.unit)), MISSING, np.uint8)
        for own, (name, bins) in zip(before, self.signals.items(), strict=True):
            if name in earlier.shown:
                own[:] = np.where(earlier.shown[name], _code("1", bins), _code("0", bins))
        order = np.argsort(np.r_[earlier.unit, unit], kind="stable")
        return (
            np.hstack([before, codes]).take(order, axis=1),
            np.r_[earlier.unit, unit][order],
            np.r_[earlier.time, time][order],
            np.r_[earlier.down, down][order],
        )

    def _blanks(self, runs: Runs, where: str) -> list[str]:
        """A signal with no known value must not pass for a sound one in silence."""
        blank = np.minimum.reduceat(runs.codes, runs.firsts[runs.lasts], axis=1) == MISSING
        if blank.all():
            raise InputError(
                f"--now: every signal of {where} is blank, or has values that are new."
            )
        names = [name for name, own in zip(self.signals, blank, strict=True) if own.any()]
        note = f"{blank.any(0).sum():,} unit(s) have no known value of {listing(names)}"
        return [f"{note}, so their risk is less sure."] if names else []

    def _laid_out(self, now: Records, keywords: Mapping[str, Any]) -> tuple[Table, bool]:
        """The new rows in the log's layout, and whether their label means what the log's did."""
        if has_schema(now):
            history = as_history(now, {**keywords, "step": self.layout.get("step")})
            # A list in which no failure is named takes every event for one.
            same_label = history.schema.names_failures or "failure" not in self.layout
            return grid_table(history), same_label
        sources, given = sources_of(now, {**keywords, "unit": self.unit})
        table, layout = stacked(list(sources)), self.layout
        if not layout or not has_columns(
            table, layout.get("tag") or layout["on"] or layout["time"]
        ):
            if given.until is not None:
                raise InputError("--until goes with new rows only if they are a list of events.")
            return reduce(choose_rows, given.where, table), True
        layout = layout | {"until": given.until, "where": given.where}
        if layout["shape"] != "events":
            return grid_table(as_history(table, layout), labelled=False), True
        if columns := key_columns(table, self.unit, "--now"):
            names = pd.Series([*self.units.index, *map(key_name, read_series(table, columns)[1])])
            names = names[~names.map(word).duplicated()]
            keys = [name.split(KEY_SEPARATOR, len(columns) - 1) for name in names]
            layout["fleet"] = pd.DataFrame(keys, columns=columns)
        with suppress(InputError):  # The new list may name no failure. Other faults come up again.
            return grid_table(as_history(table, layout)), True
        return grid_table(as_history(table, layout | {"failure": None, "failed_when": None})), False

    def _down(self, table: Table) -> Flags:
        """The failures, if the new rows have a label."""
        name = match(self.failure, table.columns)
        if not name or table.text(name).isna().all():
            return np.zeros(len(table), bool)
        if self.failed_when and table.text(name).nunique() == 1:
            with suppress(InputError):  # Its one value is no failure.
                return read_label(table, name, self.failed_when).failed
            return np.zeros(len(table), bool)
        return read_label(table, name, self.failed_when).failed


def _keywords_of(layout: Layout) -> dict[str, Any]:
    """The keywords that put new records on the same grid; none if these were not resampled."""
    schema, reading, step = layout.ledger.schema, layout.ledger.reading, layout.grid.step
    shape = "events" if reading.is_list else "long" if schema.value else "wide"
    if step is None or (shape == "wide" and not layout.resampled):
        return {}
    settings = schema.settings()
    keywords = {name: settings[name] for name in _OF_A_LAYOUT} | {"shape": shape}
    keywords["time"] = None if schema.on else reading.time
    if layout.resampled:
        keywords["step"] = f"{step.size:f}s" if step.kind == "clock" else step.size
    if reading.is_list and reading.failed_when:
        keywords |= {"failure": schema.failure, "failed_when": schema.failed_when}
    return keywords


def _codes(text: pd.Series, bins: Bins) -> Codes:
    """States by any of their spellings. One that the log never had counts as blank."""
    known = {state_key(str(state)): code for code, state in enumerate(bins.values)}
    codes = [known.get(state_key(state), MISSING) for state in text.cat.categories]
    return np.array([*codes, known.get("blank", MISSING)], np.uint8)[text.cat.codes]


def _code(state: str, bins: Bins) -> int:
    return int(_codes(pd.Series([state], dtype="category"), bins)[0])
