"""`kingpost downtime`."""

from dataclasses import dataclass

from kingpost.cli.common.analysis import Analysis
from kingpost.cli.common.options import option
from kingpost.cli.common.sources import EventSource, column
from kingpost.runtime.errors import InputError


@dataclass(kw_only=True)
class Downtime(Analysis, EventSource):
    """Account for a fleet's downtime by cause and by unit, from its lists of events.

    Example: kingpost downtime stops.csv --tag cause --on start --off end --unit pump --fleet 40
    """

    function = "measure_downtime"

    failure: str | None = column("Count only the events that this column marks.")
    failed_when: str | None = column("A failure in it: stop, 'fault*' or '!=OK'.", shown="TEST")
    cost: str | None = column("The column of what each event cost.")
    failed_state: str | None = option("What --value shows when an event starts.")
    changed: str | None = option("Compare the rates before and after this time.", "TIME")

    def read(self) -> dict[str, object]:
        if not self.tag:
            raise InputError("Give --tag, the column of each event's cause.")
        return {"data": self.open_kinds(), "fleet": self.read_fleet()}
