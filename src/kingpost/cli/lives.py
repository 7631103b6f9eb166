"""`kingpost lives`."""

from dataclasses import dataclass

from kingpost.cli.common.analysis import Analysis
from kingpost.cli.common.options import option
from kingpost.cli.common.sources import FileSource, Inputs, LifeSource, column


@dataclass(kw_only=True)
class Lives(Analysis, Inputs, LifeSource, FileSource):
    """Say how long items last, when to replace them, and how many spares to stock.

    Example: kingpost lives seals.csv --age hours --failure failed --within 500
    """

    function = "fit_lives"

    planned_cost: float | None = option("What a planned replacement costs.", "AMOUNT")
    failure_cost: float | None = option("What one after a failure costs, in all.", "AMOUNT")
    within: str | None = option("The span to stock for: an age, or as in 90d.", "SPAN")
    failure: str | None = column("The column that tells failures from survivors.")
    failed_when: str | None = column("A failure in it: F, 2,3 or '!=OK'.", shown="TEST")
    on: str | None = column("In place of --age: the date at which each life began.")
    off: str | None = column("The date at which it ended; blank if it goes on.")
    unit: list[str] | None = column("What names each item or position.", shown="COL,...")
    time: str | None = column("With --unit: the time of each replacement.")
    tag: list[str] | None = column("What names each failure's mode.", shown="COL,...")
    since: str | None = column("When the records of failures began.", shown="TIME", name="--from")
    until: str | None = column("When the survivors were last seen.", shown="TIME")
    time_unit: str | None = column("What the ages count: s, min, h, days.", shown="UNIT")
