"""The result of `explain_incident`."""

from dataclasses import dataclass, field

import pandas as pd

from kingpost.records.time.calendar import Time
from kingpost.runtime.result import Result, format_cell, rows_of
from kingpost.runtime.text import in_words

WAS_CHANGED = "was changed"
"""How the finding of a listed change begins."""
_SHOWN = 5
_ALIKE = 0.6  # the likeness from which an earlier incident is named
_CLOSE = 0.75  # of the first suspect's blame: the log hardly tells such a one from it


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Incident(Result):
    """The components that may be behind one incident, from `explain_incident`."""

    suspects: pd.DataFrame
    """Every component, the likeliest first, with its share of the blame and the evidence."""
    unusual: bool
    """Whether anything stands out from normal running. Suspects are ranked even if not."""
    strength: float
    """The evidence of an incident in all signals together."""
    threshold: float
    """What that seldom passes in normal running."""
    events: pd.DataFrame
    """The signals that departed, in the order in which they did."""
    at: Time
    """When it was noticed: as given, or else its onset."""
    span: tuple[Time, Time]
    """The first and the last time that were searched."""
    trace: pd.DataFrame = field(repr=False)
    """The first suspect's signal around the incident, with its normal range."""
    onset: Time | None = None
    end: Time | None = None
    """The first and the last time at which the signals together show the incident."""
    resembles: pd.DataFrame | None = None
    """Each incident of `past`, the most alike first: its `start`, `cause` and `likeness`."""

    def summary(self) -> str:
        first, *others = rows_of(self.suspects[:_SHOWN])
        signal = f"Its {measure}" if (measure := _measure(first.name, first.signal)) else "It"
        when = f"from {self._when(first.since)}"
        if first.until <= first.since:
            when = f"at {self._when(first.since)}"
        elif first.until < self.span[1]:
            when += f" until {self._when(first.until)}"
        evidence = f"{signal} {first.finding} (normally {first.normally}), {when}."
        if not self.unusual:
            first_and_last = in_words(map(self._when, self.span))
            lead = (
                f" The nearest to a suspect is {first.name}. {evidence}" if first.stands_out else ""
            )
            return f"Nothing stands out from normal running between {first_and_last}.{lead}"
        if not self.suspects.stands_out.any() and self.events.symptom.any():
            return (
                "Only the symptoms stand out from normal running. The cause may not be in this log."
                + self._precedent()
            )
        close = [other.name for other in others if other.blame >= _CLOSE * first.blame]
        rivals = f" The log points almost as much to {in_words(close)}." if close else ""
        return (
            f"The likeliest cause is {first.name}. {evidence} It has "
            f"{first.blame:.0%} of the blame, which is a lead and no proof."
            f"{rivals}{self._change()}{self._precedent()}"
        )

    def _change(self) -> str:
        """A listed change near the onset that the first suspect's finding does not tell."""
        events = self.events[self.events.signal != self.suspects.signal.iloc[0]]
        changes = rows_of(events[events.finding.str.startswith(WAS_CHANGED)][-1:])
        return "".join(f" At {self._when(one.since)}, {one.name} {one.finding}." for one in changes)

    def _precedent(self) -> str:
        if self.resembles is None:
            return ""
        compared = self.resembles.dropna(subset="likeness")
        if not len(compared):
            return " The records show none of the earlier incidents, so none is compared."
        nearest = next(iter(rows_of(compared)))
        if nearest.likeness < _ALIKE:
            return f" It resembles none of the {len(compared)} earlier that the records show."
        cause = f", which was put down to {nearest.cause}" if nearest.cause else ""
        return f" It resembles the incident of {self._when(nearest.start)}{cause}."

    def next_step(self) -> str:
        if not self.unusual:
            return "If something went wrong, check --at, and then look for it in other signals."
        suspects = self.suspects
        if not suspects.stands_out.any() and self.events.symptom.any():
            return "Add the signals of what acts on the symptoms."
        names = list(suspects.name[suspects.stands_out | (suspects.index == 0)][:2])
        return (
            f"Check {', then '.join(names)}. If all is sound there, look at what feeds "
            f"{names[0]}: a cause that was not logged leaves its first effect on top."
        )

    def _when(self, time: Time) -> str:
        return f"row {time}" if self.reading and not self.reading.time else format_cell(time)

    def to_frame(self) -> pd.DataFrame:
        return self.suspects.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        shown = self.suspects[:_SHOWN]
        shown = shown[shown.stands_out | ((shown.index == 0) & self.unusual)]
        did = [f"{_measure(row.name, row.signal)} {row.finding}".strip() for row in rows_of(shown)]
        paths = shown[shown.path.map(len) > 1]
        events = self.events.nlargest(2 * _SHOWN, "strength").sort_index()
        tables = {
            "Suspects": pd.DataFrame(
                {
                    "Component": shown.name,
                    "Blame": shown.blame.map("{:.0%}".format),
                    "What it did": did,
                    "Normally": shown.normally,
                    "Since": shown.since,
                }
            ),
            "Paths to the symptom": pd.DataFrame({"Path": paths.path.map(" → ".join)}),
            "Order of events": pd.DataFrame(
                {"Since": events.since, "Signal": events.signal, "What it did": events.finding}
            ),
        }
        if self.resembles is not None:
            alike = self.resembles[:_SHOWN].round({"likeness": 2})
            tables["Earlier incidents"] = alike.rename(columns=str.capitalize)
        return tables


def _measure(component: str, signal: str) -> str:
    """What a signal's name adds to its component's."""
    rest = signal.removeprefix(component).strip(" _-.:|/")
    return "" if rest.startswith("(") and rest.endswith(")") else rest  # A unit, or a list's name.
