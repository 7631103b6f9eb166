"""`kingpost metrics`."""

from dataclasses import dataclass

from kingpost.cli.common.on_curves import CurveAnalysis
from kingpost.cli.common.options import flag, option


@dataclass(kw_only=True)
class Metrics(CurveAnalysis):
    """Find the events in a curve: how deep, how long, and how much was lost.

    Example: kingpost metrics outages.csv --performance customers_out --time time --lower-is-better
    """

    function = "measure_resilience"

    min_depth: float | None = option("Shallower dips are not events. Estimated unless given.")
    held: bool | None = option(
        "Each value holds until the next row, or moves steadily to it.", name="--held/--joined"
    )
    keep_cycles: bool = flag("--keep-cycles", "Leave daily, weekly and yearly cycles in.")
    system: bool = flag("--system", "Measure the curves' total, as regions of one system.")
    window: float | None = option("The span for Zobel's index. The record's unless given.")
    max_depth: float | None = option("Give the chance that an event is no deeper than this.")
    max_time: float | None = option("Give the chance that an event is over within this time.")
