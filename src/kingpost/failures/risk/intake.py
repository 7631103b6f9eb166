"""How the records were read, kept so that new ones are read alike and join up with them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kingpost.failures.risk.joining import carried_on, find_units, join
from kingpost.failures.risk.model import HazardModel
from kingpost.failures.risk.service import FIRST_EVENT, Moments, Service, Trace
from kingpost.failures.risk.signals import Occurrence, Sensor
from kingpost.failures.risk.sources import from_first_events, service_of, service_of_lives
from kingpost.failures.risk.survey import with_attributes
from kingpost.failures.risk.terms import as_levels
from kingpost.files.names import listing, match
from kingpost.files.table import NoRows, Table
from kingpost.records.history import History, Records, as_history, has_schema, sources_of
from kingpost.records.time.clock import Clock
from kingpost.records.time.times import has_columns
from kingpost.records.views.life_spans import LifeColumns
from kingpost.records.views.lives import read_lives
from kingpost.runtime.arrays import Integers
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import format_cell
from kingpost.runtime.text import duration

_OF_THE_SHAPE = "tag", "on", "off", "time", "held", "value", "failed_state", "unit", "time_unit"
_LABEL = "failure", "failed_when"
_SPARSER = 1.5  # times the log's step
_STALE = 0.4  # of the log's length, beyond its end


@dataclass(frozen=True, eq=False)
class Intake:
    """The keywords and the clock that the records were read with, and the fleet's record."""

    keywords: dict[str, Any]
    lives: LifeColumns | None
    """If they were a table of lives."""
    example: pd.Index
    """An empty index, which shows whether the records' times were dates, and in what zone."""
    scale: float
    """One `time_unit`, in the units of the records' `Clock`."""
    time_unit: str
    record: Service
    """The fleet's record, without its signals."""

    def __post_init__(self) -> None:
        """A saved file must not name another file to read, as `fleet` or `labels` would."""
        if self.keywords.keys() - {*_OF_THE_SHAPE, *_LABEL, "shape"}:
            raise ValueError("There is a keyword that Kingpost does not save.")

    @classmethod
    def of(cls, history: History, service: Service, scale: float, time_unit: str) -> "Intake":
        schema, reading = history.ledger.schema, history.reading
        settings = schema.settings()
        keywords = {name: settings[name] for name in (*_OF_THE_SHAPE, *_LABEL)}
        if len(history.sources) == 1 or reading.is_list:
            keywords["shape"] = "events" if reading.is_list else "long" if schema.value else "wide"
            keywords["time"] = None if schema.on else reading.time
        if schema.names_failures and not schema.failure:  # New rows cannot have such a label.
            keywords["failure"] = history.ledger.outcome
        record = replace(service, rows=None, signals={})
        return cls(keywords, None, history.ledger.clock.times([]), scale, time_unit, record)

    @property
    def is_list(self) -> bool:
        return self.keywords.get("shape") == "events"

    @property
    def dated(self) -> bool:
        return isinstance(self.example, pd.DatetimeIndex)

    def times(self, time: Any) -> pd.Index:
        """Convert the model's times back to the records' dates or numbers."""
        return Clock.of(self.example).times(time * self.scale)

    def check_end(self, service: Service) -> None:
        """Refuse a list that stops long before the time to score at, as a stale export does."""
        if self.is_list and service.has_fallen_silent():
            last, until = map(
                format_cell, self.times(np.array([service.outages.start.max(), service.extent[1]]))
            )
            raise InputError(
                f"No failure is listed from {last} to {until}, far longer than ever before. Add"
                " the later events, or give --until for the time at which the list ends."
            )

    def read(
        self, now: Records | None, keywords: Mapping[str, Any], model: HazardModel
    ) -> tuple[Service, list[str]]:
        """The fleet's record with some new rows, whose units alone are scored; and notes."""
        given = {name: value for name, value in keywords.items() if value is not None}
        is_quiet = self.is_list and "until" in given  # Then no rows mean that nothing happened.
        if now is None and not is_quiet:
            raise InputError("Give --now, the rows to score; or, for a list of events, --until.")
        with suppress(*[NoRows] * is_quiet):
            if now is not None:
                return (self._read_lives if self.lives else self._read_rows)(now, given, model)
        until = Clock.of(self.example).moment(given["until"], "--until") / self.scale
        return self._with_signals(carried_on(self.record, until), model), []

    def _read_lives(
        self, now: Records, given: dict[str, Any], model: HazardModel
    ) -> tuple[Service, list[str]]:
        assert self.lives
        sources, schema = sources_of(now, self.keywords | given)
        if schema.failure and not any(_varies(table, schema.failure) for table in sources):
            schema = replace(schema, failure=None, failed_when=None)  # All are survivors.
        age, *others = self.lives
        present = (name if name and has_columns(sources[0], name) else None for name in others)
        lives = read_lives(sources, LifeColumns(age, *present), schema, to_score=True)
        new = service_of_lives(lives, lives.spans.age)
        new = self._with_attributes(new, model)
        return new, [*lives.notes, *self._unknown_levels(new, model)]

    def _read_rows(
        self, now: Records, given: dict[str, Any], model: HazardModel
    ) -> tuple[Service, list[str]]:
        history, labelled = self._history(now, given)
        clock = history.ledger.clock
        if clock.dated != self.dated:
            raise InputError("Of --now and the log, one has dates for times and one numbers.")
        if bool(clock.zone) != bool(Clock.of(self.example).zone):
            raise InputError("Of --now and the log, only one has a time zone. Give --time-zone.")
        new = self._with_signals(service_of(history.ledger, self.scale), model)
        if FIRST_EVENT in self.record.attributes:
            new = replace(new, born=from_first_events(new, history.ledger, self.scale).born)
        numbered = not (self.dated or self.is_list)
        place = find_units(self.record, new, numbered)
        new = self._with_attributes(new, model, place)
        joined = join(
            self.record, new, place, is_list=self.is_list, numbered=numbered, labelled=labelled
        )
        notes = [] if self.is_list or has_schema(now) else list(history.ledger.notes)
        return joined, [
            *notes,
            *self._unknown_levels(new, model),
            *self._caveats(new, place, model),
        ]

    def _history(self, now: Records, given: dict[str, Any]) -> tuple[History, bool]:
        """The new rows, and whether they would show a failure."""
        if has_schema(now):
            history = as_history(now, given)
            return history, history.schema.names_failures or not self.keywords["failure"]
        sources, schema = sources_of(now, self.keywords | given)
        if schema.until is not None and not self.is_list:
            raise InputError("--until goes with new rows only if they are a list of events.")
        keywords, failure = self.keywords | given, schema.failure
        if self.is_list:
            keywords["since"] = self.times(np.array(self.record.extent))[0]
        labels = [table for table in sources if failure and has_columns(table, failure)]
        try:
            return as_history(sources, keywords), True
        except InputError:
            # The new rows may lack the label, or have no failure in it. Other faults come again.
            if not failure or (
                not self.is_list and any(_varies(table, failure) for table in labels)
            ):
                raise
        history = as_history(sources, keywords | dict.fromkeys(_LABEL))
        ledger = replace(history.ledger, events=history.ledger.events.assign(failed=False))
        filled = any(table.text(table.find(failure, "")).count() for table in labels)
        return replace(history, ledger=ledger), filled

    def _with_signals(self, new: Service, model: HazardModel) -> Service:
        """Rename the new signals to the model's names. An unlisted event did not occur."""
        channels = model.condition.channels if model.condition else ()
        events = {c.name for c in channels if isinstance(c, Occurrence) and c.state is None}
        sensors = [c for c in channels if isinstance(c, Sensor)] + [m.sensor for m in model.meters]
        needed = [*(model.condition.signals if model.condition else ()), *(s.name for s in sensors)]
        found = {name: match(name, new.signals) for name in (*needed, *self.record.attributes)}
        if lacking := [name for name in needed if not found[name] and name not in events]:
            raise InputError(f"--now lacks the signals {listing(lacking)}.")
        nothing = partial(Trace, Moments(np.empty(0, int), np.empty(0)), None)
        signals = {name: new.signals[column] for name, column in found.items() if column}
        for channel in sensors:
            values = signals[channel.name]().values
            if values is None or (len(values) and values.dtype.kind not in "biuf"):
                raise InputError(f"In --now, {channel.name!r} does not hold numbers, as it did.")
        sampled = new.rows is not None and np.any(np.diff(new.rows.unit) == 0)
        if channels and sampled and new.tick > _SPARSER * self.record.tick > 0:
            theirs, ours = (duration(one.tick, self.time_unit) for one in (new, self.record))
            raise InputError(
                f"--now has a row every {theirs}, and the log had one every {ours}. What lies "
                "between would be missed. Give rows at the log's rate, or fit again at this one."
            )
        return replace(new, signals=dict.fromkeys(events, nothing) | signals)

    def _with_attributes(
        self, new: Service, model: HazardModel, place: Integers | None = None
    ) -> Service:
        """Give the new units the record's attributes, preferring values in the new rows."""
        old = self.record.attributes
        new = with_attributes(new, [str(name) for name in old if name in new.signals])
        used = {term.label for term in model.background.full.terms}.intersection(old.columns)
        table = old.reindex(np.full(len(new.names), -1) if place is None else place)
        table = table.reset_index(drop=True).astype(object)
        for name in old.columns:
            if column := match(name, new.attributes.columns):
                table[name] = new.attributes[column].astype(object).combine_first(table[name])
        lacking = sorted(name for name in used if table[name].isna().all() and old[name].count())
        if lacking and not self.is_list:
            raise InputError(f"--now lacks {listing(lacking)}, which the risk depends on.")
        numbers = {
            str(name): pd.to_numeric(table[name], errors="coerce").astype(float)
            for name in old
            if old[name].dtype.kind == "f"
        }
        return replace(new, attributes=table.assign(**numbers))

    def _unknown_levels(self, new: Service, model: HazardModel) -> Iterator[str]:
        for name in {term.label for term in model.background.full.terms if term.kind == "levels"}:
            column, old = new.attributes[name], self.record.attributes[name]
            if old.dtype.kind != "f" and (unknown := ~as_levels(column).isin(as_levels(old))).any():
                yield (
                    f"The {name} of {listing(new.names[unknown])} is blank or new, so each is "
                    "scored as an average unit."
                )

    def _caveats(self, new: Service, place: Integers, model: HazardModel) -> Iterator[str]:
        old = self.record
        if any(
            term.kind in ("life", "relapse", "own_rate") for term in model.background.full.terms
        ):
            unseen = new.born - old.last_seen[place] > np.maximum(
                new.last_seen - new.born, model.span
            )
            if (apart := (place >= 0) & unseen).any():
                yield (
                    f"The past of {listing(new.names[apart])} is a guess, since the new rows do "
                    "not join up with the log. Give all their rows since then, with any failures."
                )
        if self.dated and new.last_seen.max() - old.extent[1] > _STALE * old.longest:
            yield "The log ended long before these rows, and fleets change. Fit again."


def _varies(table: Table, name: str) -> bool:
    return has_columns(table, name) and bool(
        table.text(table.find(name, "--failure")).nunique() > 1
    )
