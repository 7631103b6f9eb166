"""`kingpost harden`."""

from dataclasses import dataclass
from pathlib import Path

from kingpost.cli.common.on_logs import LogAnalysis
from kingpost.cli.common.options import option
from kingpost.runtime.errors import InputError


@dataclass(kw_only=True)
class Harden(LogAnalysis):
    """Choose the components whose hardening avoids the most downtime.

    Example: kingpost harden log.csv --failure failure --time time --count 2
    """

    function = "choose_hardening"

    count: int | None = option("How many components to harden.")
    costs: Path | None = option("A table of component and cost.", "FILE")
    budget: float | None = option("What may be spent, with --costs.")
    fewer_failures: float | None = option(
        "A hardened component fails this much less often, instead of never.", "PERCENT"
    )
    shorter_repairs: float | None = option("Its repairs take this much less time.", "PERCENT")
    cost: str | None = option(
        "Save money: what each outage costs, or a column of that.", "AMOUNT|COL"
    )
    hour_cost: float | None = option("Save money: what an hour down costs.", "AMOUNT")
    alpha: float = option("The chance of taking any unrelated one for critical.", default=0.05)

    @property
    def cost_column(self) -> str | None:
        from kingpost.files.cells import number

        return self.cost if self.cost and number(self.cost) is None else None

    def read(self) -> dict[str, object]:
        from kingpost.files.cells import number

        if self.performance or not (self.failure or self.labels or self.tag or self.run_to_failure):
            raise InputError("harden counts downtime, so it needs --failure, not --performance.")
        return super().read() | {
            "costs": self.costs and self.beside(self.costs),
            "cost": self.cost_column or number(self.cost or ""),
        }
