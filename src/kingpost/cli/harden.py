"""`kingpost harden`."""

from dataclasses import dataclass
from pathlib import Path

from kingpost.cli.common.on_logs import LogAnalysis
from kingpost.cli.common.options import option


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
