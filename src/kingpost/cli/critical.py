"""`kingpost critical`."""

from dataclasses import dataclass

from kingpost.cli.common.on_logs import LogAnalysis
from kingpost.cli.common.options import option
from kingpost.cli.common.sources import LOWER_IS_BETTER, LifeSource, column


@dataclass(kw_only=True)
class Critical(LifeSource, LogAnalysis):
    """Find the components that bring the system down.

    Example: kingpost critical log.csv --failure failure --time time
    """

    function = "find_critical"

    performance: str | None = column("A continuous output, in place of --failure.")
    lower_is_better: bool | None = LOWER_IS_BETTER
    alpha: float | None = option(
        "The chance of naming any unrelated component, 0.05 unless given. For the published "
        "method, its α, chosen as in the paper unless given."
    )
    method: str = option("default, or published (Lu et al. 2019).", default="default")
    rule: str = option("For the published method: local, global-max or global-se.", default="local")

    def parsed(self) -> dict[str, object]:
        return super().parsed() | {"rule": self.rule.lower()}
