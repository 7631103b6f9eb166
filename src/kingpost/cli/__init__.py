"""The `kingpost` command. Each module parses one command's options and calls one function.

Heavy libraries are imported inside the commands, so that `--help` answers at once.
"""

import os
import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from kingpost.cli.groups import flatten
from kingpost.cli.terminal import complain
from kingpost.errors import InputError

_COMMANDS = "demo inspect critical harden metrics forecast backtest compare allocate simulate"

app = typer.Typer(
    help="Find the components that bring a system down, and forecast how it recovers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(lambda: None)
for _name in _COMMANDS.split():
    if find_spec(f"kingpost.cli.{_name}"):
        app.command(_name)(flatten(getattr(import_module(f"kingpost.cli.{_name}"), _name)))


def main() -> None:
    try:
        app(prog_name="kingpost")
    except InputError as error:
        complain(str(error))
        sys.exit(2)
    except SystemExit as stop:
        if stop.code == 130:
            # Ctrl-C. A normal exit would wait for the kernels that other threads are running.
            os._exit(130)
        raise
