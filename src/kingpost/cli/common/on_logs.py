"""The options of the commands that seek critical components: `critical` and `harden`."""

from dataclasses import dataclass

from kingpost.cli.common.analysis import Analysis
from kingpost.cli.common.options import flag, option, pairs
from kingpost.cli.common.sources import HistorySource

COMPONENTS = option(
    "Judge signals together: a table of signal and component, or a regular expression that "
    "finds the component in a signal's name, such as '^(.+)_'.",
    "FILE|PATTERN",
)


@dataclass(kw_only=True)
class LogAnalysis(Analysis, HistorySource):
    """The options that say how signals make up components, and how to compare them."""

    components: str | None = COMPONENTS
    role: list[str] | None = option(
        "What a component is, where the log would mislead: part, gauge, normal or repair. "
        "Repeatable, with * for any text.",
        "COL=ROLE",
    )
    tolerance: str | None = option(
        "How far the label's clock may run ahead: rows, or as in 5min.", "SPAN"
    )
    independent_rows: bool = flag("--independent-rows", "Rows are separate trials, in no order.")

    def parsed(self) -> dict[str, object]:
        return {"roles": pairs(self.role or [], str, "--role", "pressure=gauge") or None}
