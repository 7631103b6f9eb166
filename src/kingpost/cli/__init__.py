"""The `kingpost` command. It builds a study from its options, runs it and prints the results.

Heavy libraries are imported only when a command runs, so that `--help` answers at once.
"""

import gc
import io
import os
import sys
from contextlib import suppress

import typer

from kingpost._version import __version__
from kingpost.cli.analysis import Ask, Run
from kingpost.cli.demo import Demo
from kingpost.cli.help import Command, Commands, as_function
from kingpost.cli.page import App
from kingpost.cli.simulate import Simulate
from kingpost.cli.terminal import complain
from kingpost.runtime.errors import InputError
from kingpost.study.commands import COMMANDS

_FUNCTIONS = {
    "app": as_function(App),
    "demo": as_function(Demo),
    **{name: as_function(Ask, question) for name, question in COMMANDS.items()},
    "run": as_function(Run),
    "simulate": as_function(Simulate),
}

app = typer.Typer(
    help="Find the components that bring a system down, and forecast how it recovers.",
    epilog="Example: kingpost demo. With a file of your own, start with: kingpost inspect FILE",
    no_args_is_help=True,
    rich_markup_mode=None,
    cls=Commands,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _name, _function in _FUNCTIONS.items():
    app.command(_name, cls=Command)(_function)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"kingpost {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", help="Show the version.", callback=_print_version
    ),
) -> None:
    """The options before a command."""


def _reserve_output() -> None:
    """Keep standard output for Python's printing, and send native code's to standard error.

    HiGHS prints there past Python, which would spoil the document of `--json`.
    """
    if "--json" in sys.argv and sys.stdout is sys.__stdout__ and sys.stdout and sys.stderr:
        sys.stdout = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)


def main() -> None:
    # Imports make a million objects and no garbage. Searching them, over and over and then at
    # exit, would take a second.
    gc.set_threshold(2_000_000)
    _reserve_output()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Redirected on Windows, it would be in a code page that lacks "α" and users' names.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        # Typer would take the * of --use 'C*' for files' names on Windows.
        try:
            app(prog_name="kingpost", windows_expand_args=False)
        finally:
            print(end="", flush=True)  # A full disk must show here, and not at exit.
    except OSError as error:
        with suppress(OSError, AttributeError):  # What it still holds would fail again at exit.
            sys.stdout.close()
        if not isinstance(error, BrokenPipeError):
            complain(f"Cannot write {error.filename or 'the output'}: {error.strerror or error}.")
        sys.exit(2)
    except InputError as error:
        complain(error.with_flags)
        sys.exit(2)
    except SystemExit as stop:
        if stop.code == 130:
            # Ctrl-C. A normal exit would wait for the kernels that other threads are running.
            os._exit(130)
        raise
    finally:
        gc.freeze()
