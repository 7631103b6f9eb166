"""`kingpost risk`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kingpost.cli.common.analysis import Analysis
from kingpost.cli.common.options import option
from kingpost.cli.common.sources import HistorySource, LifeSource

if TYPE_CHECKING:
    from kingpost.runtime.result import Result


@dataclass(kw_only=True)
class Risk(Analysis, LifeSource, HistorySource):
    """Say which units are likely to fail soon, and how long each has left.

    Example: kingpost risk log.csv --failure failure --time time --unit unit --within 3d
    """

    function = "estimate_risk"

    within: str | None = option("The span: as in 36h or 3d, or a number.", "SPAN")
    now: Path | None = option("The units to score. Otherwise the log's running ones.", "FILE")
    save: Path | None = option("Save the result here. As FILE, it scores --now at once.", "FILE")
    false_alarms: float | None = option("At most so many for each unit and month.", "N")
    miss_cost: float | None = option("What a failure without warning costs.", "AMOUNT")
    visit_cost: float | None = option("What answering an alarm costs.", "AMOUNT")

    def answer(self) -> "Result":
        result = super().answer()
        if self.save:
            result.save(self.save)
        return result
