"""The base class of the analysis commands: their shared options, printing and report.

A command is a dataclass whose fields are its options. Typer creates one, and `__post_init__` runs
it.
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
    """Call `kingpost.<name>` on `options["files"]`, and return its result.

    Other options are passed if the function has that keyword and they are not None.
    """
    function = getattr(kingpost, name)
    keywords = inspect.signature(function).parameters
    given = {key: value for key, value in options.items() if key in keywords and value is not None}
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
        """Keywords for the function that need parsing from an option's text, such as NAME=VALUE."""
        return {}

    @property
    def inputs(self) -> list[Path]:
        """All paths that the options may name, so that the report never overwrites an input."""
        given = (
            value if isinstance(value, list) else [value]
            for value in (vars(self) | {"out": None}).values()
        )
        return [Path(one) for value in given for one in value if isinstance(one, str | Path)]

    @contextmanager
    def working(self, commands: Sequence[str]) -> Iterator[None]:
        """A context in which to run an analysis, with any cluster connected and progress bars.

        It first checks that the report of these `commands` can be written to `--out`, if given.
        """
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
