"""What a signal did, against what is normal, in words that a person can check against the log."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kingpost.failures.explain.evidence import by_view
from kingpost.failures.explain.inquiry import STANDS_OUT, Inquiry
from kingpost.failures.explain.intake import Intake
from kingpost.failures.explain.normal import Departures, View
from kingpost.failures.explain.numbers import BLANK, MOVING, STILL
from kingpost.failures.explain.prediction import RARE
from kingpost.failures.explain.result import WAS_CHANGED
from kingpost.runtime.arrays import Flags, Floats, Integers, runs
from kingpost.runtime.result import format_cell
from kingpost.runtime.spans import DAY, HOUR
from kingpost.runtime.text import counted, duration

# The views in the order in which they are easiest to describe. The first that stands out is used.
_OF_READING = View.LEVEL, View.SPELL, View.SPREAD, View.JITTER, View.GIVEN_CAUSES, View.GIVEN_OTHERS
_OF_STATE = View.SPELL, View.GIVEN_CAUSES, View.GIVEN_OTHERS, View.JITTER, View.LEVEL, View.SPREAD


class Finding(NamedTuple):
    """What one signal did, and in which rows."""

    finding: str
    normally: str
    rows: slice


def describe(intake: Intake, inquiry: Inquiry, signal: int) -> Finding:
    showing, system = inquiry.showing, inquiry.system
    if inquiry.changed[signal]:
        row = showing.change[signal]
        return _Subject(intake, inquiry, signal, slice(row, row + 1)).change()
    subject = _Subject(intake, inquiry, signal, slice(showing.start[signal], showing.stop[signal]))
    sizes, is_state = by_view(showing.ratios[..., signal]), system.is_state[signal]
    if sizes.max() <= 1:
        return Finding("did nothing unusual", "the same", subject.rows)
    enough = min(sizes.max(), max(sizes.max() / 2, STANDS_OUT))
    view = next(view for view in (_OF_STATE if is_state else _OF_READING) if sizes[view] >= enough)
    departures = inquiry.departures
    worst = subject.rows.start + int(departures.series[view, signal, subject.rows].argmax())
    partner, state = departures.partner[view, signal], subject.states[worst]
    if state == BLANK and (is_state or view == View.SPELL):
        return subject.spell("was blank", subject.states == BLANK, worst)
    if is_state:
        return subject.flapping() if view == View.JITTER else subject.state(partner, worst)
    if departures.numbers.is_total[signal]:
        return subject.total()
    if view == View.SPELL and state != MOVING:
        return subject.standstill(worst)
    return subject.relation(view, partner) if partner >= 0 else subject.reading(view)


def normal_band(departures: Departures, signal: int) -> Floats:
    """(2, rows) What the clock predicts of a reading, with the range of its normal residuals."""
    usual, expected = (
        departures.numbers.values[signal, departures.normal],
        departures.expected[signal],
    )
    band = _range(usual - expected[departures.normal])[:, None] + expected
    return np.asarray(band.clip(*_range(usual)))


def _range(values: Floats) -> Floats:
    """The 1% and 99% quantiles of the known values."""
    known = values[np.isfinite(values)]
    return (
        np.quantile(known, [RARE, 1 - RARE], method="nearest") if len(known) else np.full(2, np.nan)
    )


@dataclass(frozen=True)
class _Subject:
    """A signal, and the rows in which it departed. Each public method tells one kind of finding."""

    intake: Intake
    inquiry: Inquiry
    signal: int
    rows: slice

    @property
    def states(self) -> Integers:
        return np.asarray(self.inquiry.departures.numbers.states[self.signal])

    def change(self) -> Finding:
        said = f"changed to {self._shown(self.signal, self.rows.start)}"
        if self.inquiry.system.is_listed[self.signal]:
            before, after = self.inquiry.system.values[self.signal, self.rows.start - 1 :][:2]
            changes = (self.intake.signals[self.signal].states or [])[
                int(before) + 1 : int(after) + 1
            ]
            said = f"{WAS_CHANGED}: {'; '.join(changes)}"
        count, time = int(self._switches[self._normal].sum()), self._length(self._normal.sum())
        return Finding(
            said, f"{counted(count, 'change') if count else 'no change'} in {time}", self.rows
        )

    def flapping(self) -> Finding:
        count, rows = int(self._switches[self.rows].sum()), self.rows.stop - self.rows.start
        usual = format_cell(round(self._switches[self._normal].mean() * rows, 1))
        return Finding(f"had {counted(count, 'change')} in {self._length(rows)}", usual, self.rows)

    def state(self, partner: int, row: int) -> Finding:
        said, alike = f"was {self._shown(self.signal, row)}", self.states == self.states[row]
        if partner < 0:
            return self.spell(said, alike, row)
        said += f" while {self.intake.names[partner]} was {self._shown(partner, row)}"
        if not self.inquiry.system.is_state[partner]:
            return Finding(said, "not beside such a value", self.rows)
        others = self.inquiry.departures.numbers.states[partner]
        # Such spells may come again and again, so the rows are those of them all.
        return self.spell(said, alike & (others == others[row]), row)._replace(rows=self.rows)

    def standstill(self, row: int) -> Finding:
        alike = self.states == self.states[row]
        if self.states[row] == STILL:  # The first row at that value had moved to it.
            alike |= np.append(alike[1:], False)
        return self.spell(f"stood at {self._shown(self.signal, row)}", alike, row)

    def spell(self, said: str, alike: Flags, row: int) -> Finding:
        """For how long `alike` held around a row, and for how long it normally does."""
        first, usual = self.inquiry.system.first, np.diff(runs(alike & self._normal), axis=0)
        spells = first + np.array(runs(alike[first:]))
        start, stop = spells[:, np.searchsorted(spells[0], row, "right") - 1]
        normally = f"for {self._length(usual.max())} at most" if usual.size else "never"
        return Finding(f"{said} for {self._length(stop - start)}", normally, slice(start, stop))

    def total(self) -> Finding:
        rises = self.inquiry.departures.numbers.values[self.signal]
        now, usual = map(format_cell, (self._values.mean(), np.nanmean(rises[self._normal])))
        return Finding(f"rose by {now} a row", f"by {usual}", self.rows)

    def relation(self, view: View, partner: int) -> Finding:
        departures, level = self.inquiry.departures, self._values.mean()
        residual = np.sinh(departures.series[view, self.signal, self.rows]).mean()
        residual *= departures.unit[view, self.signal]
        said = f"was too {'high' if residual > 0 else 'low'} for {self.intake.names[partner]}"
        return Finding(
            f"{said}, at about {format_cell(level)}",
            f"about {format_cell(level - residual)} then",
            self.rows,
        )

    def reading(self, view: View) -> Finding:
        values, lately = self._values, self._lately()
        (low, high), when = self._usual()
        normally = " to ".join(dict.fromkeys(map(format_cell, (low, high)))) + when
        if not low <= lately <= high and self.rows.start > self.inquiry.system.first:
            normally += f", but already {format_cell(lately)} earlier on"
        ends = values.min(), values.max()
        fall, rise = lately - ends[0], ends[1] - lately
        middle = np.median(values[values > lately] if rise > fall else values[values <= lately])
        went, peak = ("rose", ends[1]) if rise > fall else ("fell", ends[0])
        is_size = view in (View.SPREAD, View.JITTER)
        if is_size and self.inquiry.showing.ratios[0, view, self.signal] < 0:
            said = f"hardly moved, from {format_cell(ends[0])} to {format_cell(ends[1])}"
        elif min(rise, fall) > max(rise, fall) / 2:
            said = f"swung between {format_cell(ends[0])} and {format_cell(ends[1])}"
        elif abs(peak - lately) > 2 * abs(middle - lately) and not low <= peak <= high:
            mostly = format_cell(np.median(values))
            said = f"{went} as far as {format_cell(peak)}, and was mostly about {mostly}"
        else:
            said = f"{went} to about {format_cell(middle)}"
        return Finding(said, normally, self.rows)

    def _usual(self) -> tuple[Floats, str]:
        """The reading's normal range, at these hours if it has a cycle, and words that say so."""
        departures, seconds = self.inquiry.departures, self.inquiry.system.seconds
        values, expected = departures.numbers.values[self.signal], departures.expected[self.signal]
        if seconds is not None and np.ptp(expected) > 2 * departures.unit[View.LEVEL, self.signal]:
            hours = seconds % DAY // HOUR
            if (alike := self._normal & np.isin(hours, hours[self.rows])).any():
                return _range(values[alike]), " at that time of day"
        return _range(values[self._normal]), ""

    def _lately(self) -> float:
        """The reading's expected level: the seasonal prediction, plus its offset just before."""
        departures, start = self.inquiry.departures, self.rows.start
        before = slice(max(2 * start - self.rows.stop, self.inquiry.system.first), start)
        expected = departures.expected[self.signal]
        offsets = departures.numbers.values[self.signal, before] - expected[before]
        offset = np.nanmedian(offsets) if np.isfinite(offsets).any() else 0
        return float(np.median(expected[self.rows]) + offset)

    @property
    def _values(self) -> Floats:
        """The readings in the rows or, if all are blank, their expected values."""
        departures = self.inquiry.departures
        values = departures.numbers.values[self.signal, self.rows]
        known = values[np.isfinite(values)]
        return np.asarray(known if len(known) else departures.expected[self.signal, self.rows])

    @property
    def _normal(self) -> Flags:
        return self.inquiry.departures.normal

    @property
    def _switches(self) -> Flags:
        return np.asarray(np.diff(self.states, prepend=self.states[0]) != 0)

    def _shown(self, signal: int, row: int) -> str:
        value, states = self.inquiry.system.values[signal, row], self.intake.signals[signal].states
        return "blank" if np.isnan(value) else states[int(value)] if states else format_cell(value)

    def _length(self, rows: float) -> str:
        """So many rows as a length of time, in a unit that suits it."""
        traces = self.intake.traces
        amount, unit = rows * self.intake.step, "row"
        if second := traces.clock.length("second"):
            amount, unit = amount / second, "second"
        elif traces.reading.time:
            unit = traces.reading.unit("time unit")
        return duration(amount, unit)
