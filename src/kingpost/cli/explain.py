"""`kingpost explain`."""

from dataclasses import dataclass
from pathlib import Path

from kingpost.cli.common.analysis import Analysis
from kingpost.cli.common.on_logs import COMPONENTS, read_components
from kingpost.cli.common.options import LONG_FORM, option
from kingpost.cli.common.sources import FileSource, Inputs, column


@dataclass(kw_only=True)
class Explain(Analysis, Inputs, FileSource):
    """Rank the components that may be behind one incident.

    Example: kingpost explain log.csv --time time --at '2024-01-01 14:02' --symptom latency
    """

    function = "explain_incident"

    at: str = option("When it was noticed: a time like the log's, or a row number.", "TIME", ...)
    until: str | None = option("When it was over. The last row unless given.", "TIME")
    normal: Path | None = option("A log of normal running. Otherwise the earlier rows.", "FILE")
    symptom: list[str] | None = column("A signal in which it was noticed. Repeatable.")
    graph: Path | None = option("What acts on what: a table of cause and effect.", "FILE")
    components: str | None = COMPONENTS
    tag: str | None = option("The column that names each record's signal.", "COL", panel=LONG_FORM)
    value: str | None = option("With --tag and --time: the values.", "COL", panel=LONG_FORM)

    def read(self) -> dict[str, object]:
        from kingpost.files.names import find_all
        from kingpost.records.wide import turned

        time, table = self.time, self.open([], self.value)
        tags = list(table.text(table.find(self.tag, "--tag")).cat.categories) if self.tag else []
        names = tags or table.columns
        kept = find_all(self.use or names, names, "--use", "signal")
        kept += find_all(self.symptom, names, "--symptom", "signal")
        read: dict[str, object] = {
            "data": table,
            "ignore": [*(self.ignore or ()), *(name for name in names if name not in kept)],
            "graph": self.graph and self.beside(self.graph),
        }
        if self.normal:
            other = turned(self._stacked([self.normal], []), self.value, time)[0]
            read["normal"] = self._chosen(other)
        return read | read_components(self, self.components)
