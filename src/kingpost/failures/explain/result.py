"""The result of `explain_incident`."""

from dataclasses import dataclass, field

import pandas as pd

from kingpost.records.time.calendar import Time
from kingpost.runtime.result import Result, format_cell, rows_of
from kingpost.runtime.text import in_words

_SHOWN, _EVENTS_SHOWN, _TO_CHECK = 5, 12, 3
_CLOSE = 0.75  # of the first suspect's blame: the log hardly tells such a one from it


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Incident(Result):
    """The components that may be behind one incident, from `explain_incident`."""

    suspects: pd.DataFrame
    """Every component, the likeliest first, with its share of the blame and the evidence."""
    unusual: bool
    """Whether anything stands out from normal running. Suspects are ranked even if not."""
    strength: float
    """Of all signals' departures together."""
    threshold: float
    """What that seldom reaches in normal running."""
    events: pd.DataFrame
    """The signals that departed, in the order in which they did."""
    at: Time
    """When it was noticed."""
    span: tuple[Time, Time]
    """The first and the last time that were searched."""
    trace: pd.DataFrame = field(repr=False)
    """The first suspect's signal over that span, with its normal range."""

    def summary(self) -> str:
        first, *others = rows_of(self.suspects[:_SHOWN])
        signal = f"Its {own}" if (own := _measure(first.name, first.signal)) else "It"
        ended = f" until {self._when(first.until)}" if first.until < self.span[1] else ""
        evidence = (
            f"{signal} {first.finding} (normally {first.normally}), which was abnormal from "
            f"{self._when(first.since)}{ended}."
        )
        if not self.unusual:
            first_and_last = in_words(map(self._when, self.span))
            lead = (
                f" The nearest to a suspect is {first.name}. {evidence}" if first.stands_out else ""
            )
            return f"Nothing stands out from normal running between {first_and_last}.{lead}"
        if not first.stands_out:
            return (
                "Only the symptoms stand out from normal running. The cause may not be in this log."
            )
        close = [own.name for own in others if own.blame >= _CLOSE * first.blame]
        rivals = f" The log points almost as much to {in_words(close)}." if close else ""
        return (
            f"The likeliest cause is {first.name}. {evidence} It has {first.blame:.0%} of the "
            f"evidence, which is a lead and no proof.{rivals}"
        )

    def next_step(self) -> str:
        if not self.unusual:
            return "Check --at. If that is right, look for the fault in other signals."
        if not (names := list(self.suspects.name[self.suspects.stands_out][:_TO_CHECK])):
            return "Add the signals of what acts on the symptoms."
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
        shown = shown[shown.stands_out | (shown.index == 0)]
        did = [f"{_measure(own.name, own.signal)} {own.finding}".strip() for own in rows_of(shown)]
        paths = shown[shown.path.map(len) > 1]
        events = self.events.nlargest(_EVENTS_SHOWN, "strength").sort_index()
        return {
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


def _measure(component: str, signal: str) -> str:
    """What a signal's name adds to its component's."""
    return signal.removeprefix(component).strip(" _-.:|/")
