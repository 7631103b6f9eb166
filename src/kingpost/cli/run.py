"""The options of every analysis, and what happens around it."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kingpost.cli import terminal

if TYPE_CHECKING:
    from kingpost.result import Result


def _option(*names: str, help: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Running and output", **settings)


@dataclass(frozen=True, kw_only=True)
class Run:
    out: Annotated[
        Path | None, _option(help="Write the report, tables and figures here.", metavar="DIR")
    ] = None
    as_json: Annotated[bool, _option("--json", help="Print one JSON document.")] = False
    quiet: Annotated[bool, _option("--quiet", help="Show no progress.")] = False
    seed: Annotated[int, _option(help="The same seed gives the same result.", min=0)] = 0
    jobs: Annotated[int | None, _option(help="Threads. One a core unless given.", min=1)] = None
    scheduler: Annotated[
        str | None, _option(help="Run on this Dask cluster.", metavar="ADDRESS")
    ] = None

    def show(self, analyse: Callable[[], "Result"]) -> None:
        """Run the analysis, print its result, and write the report if one was asked for."""
        from kingpost import parallel

        with ExitStack() as stack:
            if self.scheduler:
                stack.enter_context(parallel.cluster(self.scheduler))
            if not self.quiet:
                stack.enter_context(terminal.progress_bars())
            result = analyse()
        if self.as_json:
            print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
        else:
            terminal.print_result(result)
