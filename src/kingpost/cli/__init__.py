"""The `kingpost` command. Each module parses one command's options and calls one function.

Heavy libraries are imported inside the commands, so that `--help` answers at once.
"""

import gc
import os
import sys

import typer

from kingpost.cli import (
    allocate,
    backtest,
    compare,
    critical,
    demo,
    forecast,
    harden,
    inspect,
    metrics,
    simulate,
)
from kingpost.cli.command import Command, Commands
from kingpost.cli.groups import flatten
from kingpost.cli.terminal import complain
from kingpost.runtime.errors import InputError

_COMMANDS = (
    demo.demo,
    inspect.inspect,
    critical.critical,
    harden.harden,
    metrics.metrics,
    forecast.forecast,
    backtest.backtest,
    compare.compare,
    allocate.allocate,
    simulate.simulate,
)

app = typer.Typer(
    help="Find the components that bring a system down, and forecast how it recovers.",
    epilog="Example: kingpost demo",
    no_args_is_help=True,
    rich_markup_mode=None,
    cls=Commands,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(lambda: None)
for _command in _COMMANDS:
    app.command(_command.__name__, cls=Command)(flatten(_command))


def main() -> None:
    # Imports make a million objects and no garbage. Searching them, over and over and then at
    # exit, would take a second.
    gc.set_threshold(200_000)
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
    finally:
        gc.freeze()
