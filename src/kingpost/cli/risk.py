"""`kingpost risk`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import kingpost
from kingpost.cli.common.on_logs import FailureLog
from kingpost.cli.common.options import option
from kingpost.runtime.errors import InputError

if TYPE_CHECKING:
    from kingpost.runtime.result import Result


@dataclass(kw_only=True)
class Risk(FailureLog):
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
        from kingpost.runtime.storage import is_saved_file

        if self.files[0].is_file() and is_saved_file(self.files[0]):
            result: Result = self._from_saved()
        elif self.within and (self.failure or self.labels or self.tag or self.run_to_failure):
            result = super().answer()
        else:
            raise InputError("Give --failure and --within; or a saved result and --now.")
        if self.save:
            result.save(self.save)
        return result

    def read(self) -> dict[str, object]:
        return super().read() | {"now": self.now and self._stacked([self.now], [self.unit])}

    def _from_saved(self) -> "Result":
        if self.within or self.false_alarms or self.miss_cost or self.visit_cost:
            raise InputError("A saved result keeps its span and its alarm. Fit again for others.")
        if self.files[1:]:
            raise InputError(f"{self.files[1]} stands after a saved result. New rows go in --now.")
        saved = kingpost.load(self.files[0], kingpost.Risk)
        if not self.now:
            return saved
        now = self._chosen(self._stacked([self.now], [saved.intake.unit]))
        return saved.score(now, until=self.until, jobs=self.jobs)
