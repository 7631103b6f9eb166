"""`kingpost downtime`."""

from dataclasses import dataclass

from kingpost.cli.common.analysis import Analysis
from kingpost.cli.common.options import option
from kingpost.cli.common.sources import HistorySource, column


@dataclass(kw_only=True)
class Downtime(Analysis, HistorySource):
    """Account for a fleet's downtime by cause and by unit, from its lists of events.

    Example: kingpost downtime stops.csv --tag cause --on start --off end --unit pump --fleet 40
    """

    function = "measure_downtime"

    cost: str | None = column("The column of what each event cost.")
    changed: str | None = option("Compare the rates before and after this time.", "TIME")
