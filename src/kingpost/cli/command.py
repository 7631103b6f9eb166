"""Commands whose help fits 80 columns, and which remember how they were typed."""

import inspect
import shlex
import textwrap
from collections import defaultdict
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

_TYPED = "kingpost.typed"
_LONGEST_TERM = 24


def as_typed(context: typer.Context) -> str:
    return shlex.join(["kingpost", str(context.info_name), *context.meta[_TYPED]])


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Each with its whole first sentence, which would otherwise be cut short."""
        rows = [(name, one.get_short_help_str(200)) for name, one in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta[_TYPED] = list(args)
        return super().parse_args(ctx, args)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        options = self.get_params(ctx)
        arguments = [_term(one) for one in options if one.param_type_name == "argument"]
        formatter.write_usage(ctx.command_path, " ".join([*arguments, "[OPTIONS]"]))
        purpose, _, example = inspect.cleandoc(self.help or "").partition("Example: ")
        formatter.write_paragraph()
        formatter.write_text(purpose)
        lines = textwrap.wrap(example, 72, break_on_hyphens=False)
        formatter.write("\nExample:\n  " + " \\\n    ".join(lines) + "\n")
        panels = defaultdict(list)
        for option in options:
            panel = getattr(option, "rich_help_panel", None) or "Options"
            if option.param_type_name == "argument":
                panel = "Input"
            if option.name != "help":
                panels[panel].append((_term(option), _meaning(option)))
        for panel, rows in panels.items():
            with formatter.section(panel):
                formatter.write_dl(rows, col_max=_LONGEST_TERM)


def _term(option: Any) -> str:
    if option.param_type_name == "argument":
        return str(option.metavar)
    names = ", ".join([*option.opts, *option.secondary_opts])
    return names if option.is_flag else f"{names} {option.metavar or 'VALUE'}"


def _meaning(option: Any) -> str:
    text = option.help or ""
    if option.param_type_name == "argument" or option.is_flag:
        return text
    if option.required:
        return f"{text} Required."
    return text if option.default is None else f"{text} Default: {option.default}.".lstrip()
