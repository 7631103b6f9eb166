"""What every command that analyses has: its options for running, and what happens around it.

A command is a dataclass whose fields are its options. Typer makes one, and that runs it.
"""

import inspect
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import typer

import kingpost
from kingpost.cli.common import terminal
from kingpost.cli.common.options import RUNNING, TYPED, flag, option
from kingpost.runtime.errors import in_flags

if TYPE_CHECKING:
    from kingpost.runtime.result import Result

_option = partial(option, panel=RUNNING)


def call(name: str, options: dict[str, object]) -> "Result":
    """Call a public function with the files as its data, and each option as its like-named keyword."""
    function = getattr(kingpost, name)
    keywords = inspect.signature(function).parameters
    given = {key: own for key, own in options.items() if key in keywords and own is not None}
    with in_flags():
        result: Result = function(options["files"], **given)
    return result


@dataclass(kw_only=True)
class Analysis:
    """A command that runs one analysis, prints the result and writes its report."""

    function: ClassVar[str]
    """The public function that answers. An option goes to its keyword of the same name."""

    context: typer.Context
    out: Path | None = _option("Write the report, tables and figures here.", "DIR")
    as_json: bool = flag("--json", "Print one JSON document.", panel=RUNNING)
    quiet: bool = flag("--quiet", "Show no progress.", panel=RUNNING)
    seed: int = _option("The same seed gives the same result.", default=0)
    jobs: int | None = _option("Threads. One a core unless given.")
    scheduler: str | None = _option("Run on this Dask cluster.", "ADDRESS")

    def __post_init__(self) -> None:
        with self.working([str(self.context.info_name)]):
            result = self.answer()
        try:
            if self.as_json:
                print(result.to_json())
            else:
                terminal.print_result(result)
        finally:  # A reader that stops early, as `head` does, must not cost the report.
            self.write([result])

    def answer(self) -> "Result":
        return call(self.function, vars(self) | self.parsed())

    def parsed(self) -> dict[str, object]:
        """The keywords whose options have a syntax of their own, such as NAME=VALUE."""
        return {}

    @property
    def inputs(self) -> list[Path]:
        """Every option's value that may name a file, which must then not be written."""
        given = (
            own if isinstance(own, list) else [own] for own in (vars(self) | {"out": None}).values()
        )
        return [Path(one) for own in given for one in own if isinstance(one, str | Path)]

    @contextmanager
    def working(self, commands: Sequence[str]) -> Iterator[None]:
        """Around the long work, which starts only if its report can be written."""
        from kingpost.runtime import cluster

        if self.out:
            from kingpost import report

            report.check(self.out, commands, self.inputs)
        with (
            cluster.connected(self.scheduler) if self.scheduler else nullcontext(),
            nullcontext() if self.quiet else terminal.progress_bars(),
        ):
            yield

    def write(self, results: Sequence["Result"], preface: str = "") -> None:
        if not self.out:
            return
        from kingpost import report

        typed = shlex.join(["kingpost", str(self.context.info_name), *self.context.meta[TYPED]])
        with nullcontext() if self.quiet else terminal.progress_bars("Writing the report"):
            page = report.write(
                results, self.out, command=typed, preface=preface, inputs=self.inputs
            )
        if not self.quiet:
            terminal.say(f"\nThe report is in {page}")
