"""How the records were read, kept so that new ones are read alike and join up with them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kingpost.failures.risk.model import HazardModel
from kingpost.failures.risk.service import FIRST_EVENT, Moments, Service, Trace
from kingpost.failures.risk.signals import Occurrence, Reading
from kingpost.failures.risk.sources import (
    from_first_events,
    service_of,
    service_of_lives,
    with_attributes,
)
from kingpost.files.cells import word
from kingpost.files.names import listing, match
from kingpost.files.table import Table
from kingpost.records.history import History, Records, as_history, has_schema, sources_of
from kingpost.records.time.clock import Clock
from kingpost.records.time.intervals import Intervals
from kingpost.records.time.times import has_columns
from kingpost.records.views.life_spans import LifeColumns
from kingpost.records.views.lives import read_lives
from kingpost.runtime.arrays import Integers
from kingpost.runtime.errors import InputError
from kingpost.runtime.text import duration

_OF_THE_SHAPE = "tag", "on", "off", "time", "held", "value", "failed_state", "unit", "time_unit"
_LABEL = "failure", "failed_when"
_SPARSER = 1.5  # times the log's step
_STALE = 0.4  # of the log's length, beyond its end


@dataclass(frozen=True, eq=False)
class Intake:
    """The keywords that the records were read with, their clock, and what they showed."""

    keywords: dict[str, Any]
    lives: LifeColumns | None
    """If they were a table of lives."""
    example: pd.Index
    """No times, of the records' kind and zone."""
    scale: float
    """One unit of the result's time, on the records' own line."""
    time_unit: str
    record: Service
    """Without its signals."""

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
        """As the records gave them."""
        return Clock.of(self.example).times(time * self.scale)

    def read(
        self, now: Records, keywords: Mapping[str, Any], model: HazardModel
    ) -> tuple[Service, list[str]]:
        """The fleet's record with some new rows, in which only their units are last seen."""
        if self.lives:
            sources, schema = sources_of(now, self.keywords | _given(keywords))
            if schema.failure and not any(_varies(table, schema.failure) for table in sources):
                schema = replace(schema, failure=None, failed_when=None)  # All are survivors.
            named = self.lives._replace(entry=None)
            lives = read_lives(sources, named, schema, to_score=True)
            return self._with_attributes(service_of_lives(lives), model), list(lives.notes)
        history, labelled = self._history(now, _given(keywords))
        clock = history.ledger.clock
        if clock.dated != self.dated:
            raise InputError("Of --now and the log, one has dates for times and one numbers.")
        if bool(clock.zone) != bool(Clock.of(self.example).zone):
            raise InputError("Of --now and the log, only one has a time zone. Give --time-zone.")
        new = self._with_signals(service_of(history.ledger, self.scale), model)
        if FIRST_EVENT in self.record.attributes:
            new = replace(new, born=from_first_events(new, history.ledger, self.scale).born)
        place = self._places(new)
        joined = self._joined(self._with_attributes(new, model, place), place, labelled)
        notes = [] if self.is_list or has_schema(now) else list(history.ledger.notes)
        return joined, [*notes, *self._caveats(new, place, model)]

    def _history(self, now: Records, given: dict[str, Any]) -> tuple[History, bool]:
        """The new rows, and whether they would show a failure."""
        if has_schema(now):
            history = as_history(now, given)
            return history, history.schema.names_failures or not self.keywords["failure"]
        sources, schema = sources_of(now, self.keywords | given)
        if schema.until is not None and not self.is_list:
            raise InputError("--until goes with new rows only if they are a list of events.")
        if not all(map(len, sources)):
            raise InputError("--now has no rows.")
        keywords, failure = self.keywords | given, schema.failure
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
        """With the signals under the model's names. An event that is not listed did not come."""
        channels = model.condition.channels if model.condition else ()
        events = {c.name for c in channels if isinstance(c, Occurrence) and c.state is None}
        meters = [t.label for t in model.background.full.terms if t.label in self.record.meters]
        needed = [*(model.condition.signals if model.condition else ()), *meters]
        found = {name: match(name, new.signals) for name in (*needed, *self.record.attributes)}
        if lacking := [name for name in needed if not found[name] and name not in events]:
            raise InputError(f"--now lacks the signals {listing(lacking)}.")
        nothing = partial(Trace, Moments(np.empty(0, int), np.empty(0)), None)
        signals = {name: new.signals[own] for name, own in found.items() if own}
        for channel in (channel for channel in channels if isinstance(channel, Reading)):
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

    def _places(self, new: Service) -> Integers:
        """Each new unit's place in the record, or -1.

        A unit that counts its own time is another of the same name, unless it goes on from there.
        """
        old = self.record
        names = pd.Index(old.names.map(word))
        place = (
            names.get_indexer(pd.Index(new.names.map(word)))
            if names.is_unique
            else np.full(len(new.names), -1)
        )
        if self.dated or self.is_list:
            return place
        last = old.last_outage(Moments(np.arange(len(names)), old.last_seen))
        running = np.append(old.outages.end, -np.inf)[last] <= old.last_seen
        return np.where(running[place] & (new.last_seen >= old.last_seen[place]), place, -1)

    def _with_attributes(
        self, new: Service, model: HazardModel, place: Integers | None = None
    ) -> Service:
        """With the record's attributes: as the new rows give them, or else as the record did."""
        old = self.record.attributes
        new = with_attributes(new, [str(name) for name in old if name in new.signals])
        used = {term.label for term in model.background.full.terms}.intersection(old.columns)
        table = old.reindex(np.full(len(new.names), -1) if place is None else place)
        table = table.reset_index(drop=True).astype(object)
        for name in old.columns:
            if own := match(name, new.attributes.columns):
                table[name] = new.attributes[own].astype(object).combine_first(table[name])
        lacking = sorted(name for name in used if table[name].isna().all() and old[name].count())
        if lacking and not self.is_list:
            raise InputError(f"--now lacks {listing(lacking)}, which the risk depends on.")
        numbers = {
            str(name): pd.to_numeric(table[name], errors="coerce").astype(float)
            for name in old
            if old[name].dtype.kind == "f"
        }
        return replace(new, attributes=table.assign(**numbers))

    def _joined(self, new: Service, place: Integers, labelled: bool) -> Service:
        """The record's units keep their places, and those that it lacks come after them."""
        old, fresh = self.record, place < 0
        (begins, ends), count = old.extent, len(old.names) + int(fresh.sum())
        place = np.where(fresh, len(old.names) + np.cumsum(fresh) - 1, place)
        born = new.born[fresh]
        if FIRST_EVENT in old.attributes:
            new.attributes.loc[fresh, FIRST_EVENT] = born - begins
        elif self.is_list:  # A unit with no event so far may still have been in service.
            born = np.minimum(born, begins)
        elif not self.dated and np.ptp(old.born) == 0:
            born = np.minimum(born, old.born[0])
        last_seen, windows = (
            np.full(count, -np.inf),
            replace(new.windows, unit=place[new.windows.unit]),
        )
        last_seen[place] = new.last_seen
        if self.is_list:
            # A list shows all units, those with no event too, from the record's end or its start.
            serving = np.union1d(place, np.flatnonzero(old.last_seen >= ends))
            last_seen[serving] = new.last_seen.max()
            since = np.where(serving < len(old.names), min(ends, new.extent[0]), begins)
            windows = Intervals(
                serving, np.maximum(since, np.r_[old.born, born][serving]), last_seen[serving]
            )
            windows = windows[windows.lengths > 0]

        # An outage that was open when the record ended is over, unless the new rows list it.
        closed = replace(
            old.outages, end=np.minimum(old.outages.end, old.last_seen[old.outages.unit] + old.tick)
        )
        parts = closed, replace(new.outages, unit=place[new.outages.unit])
        order = np.lexsort(
            (np.r_[closed.start, new.outages.start], np.r_[closed.unit, parts[1].unit])
        )
        outages = Intervals.sorted(*parts)

        def renumbered(moments: Moments) -> tuple[Moments, Integers]:
            rows = np.argsort(place[moments.unit], kind="stable")
            return Moments(place[moments.unit][rows], moments.time[rows]), rows

        def trace(name: str) -> Trace:
            moments, values = new.signals[name]()
            moments, rows = renumbered(moments)
            return Trace(moments, None if values is None else values.take(rows))

        attributes = pd.concat([old.attributes.drop(place[~fresh]), new.attributes.set_axis(place)])
        return replace(
            old,
            names=old.names.append(new.names[fresh]),
            born=np.r_[old.born, born],
            last_seen=last_seen,
            count=np.ones(count),
            attributes=attributes.sort_index(),
            windows=Intervals.union(old.windows, windows[: len(windows) * labelled]),
            outages=outages.merged(),
            modes=old.modes.append(new.modes)[order][outages.sweep()[0]],
            rows=None if new.rows is None else renumbered(new.rows)[0],
            signals={name: partial(trace, name) for name in new.signals},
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


def _given(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if value is not None}


def _varies(table: Table, name: str) -> bool:
    return has_columns(table, name) and bool(
        table.text(table.find(name, "--failure")).nunique() > 1
    )
