"""How a command declares its options, and help that shows them within 80 columns."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from kingpost.runtime.errors import InputError

PANELS = (
    "Input",
    "Columns",
    "Events and long logs",
    "Reading the file",
    "Options",
    "Running and output",
)
INPUT, COLUMNS, LONG_FORM, READING, OPTIONS, RUNNING = PANELS
TYPED = "kingpost.typed"
"""The key, in a context's `meta`, of the arguments as they were typed."""
_LONGEST_TERM = 24


def option(
    help: str, shown: str = "VALUE", default: object = None, name: str = "", *, panel: str = OPTIONS
) -> Any:
    """Declare a dataclass field as a command-line option. A default of `...` makes it required.

    `shown` is its placeholder in the help. Its flag is the field's name unless `name` is given.
    """
    return typer.Option(
        default, *[name] if name else [], help=help, metavar=shown, rich_help_panel=panel
    )


def flag(name: str, help: str, *, panel: str = OPTIONS) -> Any:
    """Declare a dataclass field as a boolean flag, which is true if it is given."""
    return option(help, default=False, name=name, panel=panel)


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands, each with its whole first sentence, which Click would cut short."""
        rows = [(name, one.get_short_help_str(200)) for name, one in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta[TYPED] = list(args)
        return super().parse_args(ctx, args)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        arguments = [_term(one) for one in self.params if one.param_type_name == "argument"]
        formatter.write_usage(ctx.command_path, " ".join([*arguments, "[OPTIONS]"]))
        purpose, _, example = inspect.cleandoc(self.help or "").partition("Example: ")
        formatter.write_paragraph()
        formatter.write_text(purpose)
        lines = textwrap.wrap(example, 72, break_on_hyphens=False)
        formatter.write("\nExample:\n  " + " \\\n    ".join(lines) + "\n")
        for panel in PANELS:
            options = [
                one
                for one in self.params
                if (getattr(one, "rich_help_panel", "") or INPUT) == panel
            ]
            if options:
                with formatter.section(panel):
                    formatter.write_dl(
                        [(_term(one), _meaning(one)) for one in options], _LONGEST_TERM
                    )


def _term(option: Any) -> str:
    if option.param_type_name == "argument":
        return str(option.metavar)
    names = ", ".join([*option.opts, *option.secondary_opts])
    return names if option.is_flag else f"{names} {option.metavar}"


def _meaning(option: Any) -> str:
    if option.param_type_name == "argument" or option.is_flag:
        return str(option.help)
    default = "" if option.default is None else f" Default: {option.default}."
    return f"{option.help}{' Required.' if option.required else default}"


def pairs(
    texts: list[str], read: Callable[[str], object], flag: str, example: str
) -> dict[str, object]:
    """Parse texts of the form NAME=VALUE into a dict, converting values with `read`.

    Raises InputError, which names `flag`, for a repeated name or a value that `read` rejects.
    """
    found: dict[str, object] = {}
    for text in texts:
        name, _, value = text.rpartition("=")
        if name in found:
            raise InputError(f"{flag} names {name!r} twice. Name each once.")
        try:
            found[name] = read(value.strip())
        except (KeyError, ValueError):
            raise InputError(f"{flag} takes the form {example}, not {text!r}.") from None
    return found
