"""The options of every analysis, and what happens around it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kingpost.cli import terminal
from kingpost.cli.command import as_typed

if TYPE_CHECKING:
    from kingpost.runtime.result import Result


def _option(*names: str, help: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Running and output", **settings)


@dataclass(frozen=True, kw_only=True)
class Run:
    context: typer.Context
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

    def show(self, analyse: Callable[[], "Result"], inputs: Sequence[Path]) -> None:
        """Run the analysis, print its result, and write the report if one was asked for."""
        with self.working([str(self.context.info_name)], inputs):
            result = analyse()
        try:
            if self.as_json:
                print(result.to_json())
            else:
                terminal.print_result(result)
        finally:  # A reader that stops early, as `head` does, must not cost the report.
            self.write([result], inputs)

    @contextmanager
    def working(self, commands: Sequence[str], inputs: Sequence[Path] = ()) -> Iterator[None]:
        """Around the long work, which starts only if its report can be written."""
        from kingpost.runtime import cluster, parallel

        if self.out:
            from kingpost import report

            report.check(self.out, commands, inputs)
        with ExitStack() as stack:
            if self.scheduler:
                stack.enter_context(cluster.connected(self.scheduler))
            stack.enter_context(parallel.team(self.jobs))  # for reading; an analysis has its own
            if not self.quiet:
                stack.enter_context(terminal.progress_bars())
            yield

    def write(
        self, results: Sequence["Result"], inputs: Sequence[Path] = (), preface: str = ""
    ) -> None:
        if not self.out:
            return
        from kingpost import report

        with nullcontext() if self.quiet else terminal.progress_bars("Writing the report"):
            page = report.write(
                results, self.out, command=as_typed(self.context), preface=preface, inputs=inputs
            )
        if not self.quiet:
            terminal.say(f"\nThe report is in {page}")
