"""Lets commands share options: a dataclass parameter stands for one option a field."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any


def flatten(command: Callable[..., None]) -> Callable[..., None]:
    """The command with each dataclass parameter replaced by its fields, as Typer needs."""

    def flat(**values: Any) -> None:
        _call(command, values)

    flat.__doc__ = command.__doc__
    options = _options(command)
    flat.__annotations__ = {option.name: option.annotation for option in options}
    flat.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    return flat


def _options(function: Callable[..., Any]) -> list[inspect.Parameter]:
    options = []
    for parameter in inspect.signature(function).parameters.values():
        if _is_group(parameter):
            options += _options(parameter.annotation)
        else:
            options.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))
    return options


def _call(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    return function(
        **{
            name: _call(parameter.annotation, values) if _is_group(parameter) else values[name]
            for name, parameter in inspect.signature(function).parameters.items()
        }
    )


def _is_group(parameter: inspect.Parameter) -> bool:
    return inspect.isclass(parameter.annotation) and is_dataclass(parameter.annotation)
