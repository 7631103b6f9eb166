"""What every public analysis does with its arguments."""

import inspect
from collections.abc import Callable, Iterator, Set, ValuesView
from dataclasses import replace
from datetime import timedelta
from functools import wraps
from numbers import Integral
from typing import ParamSpec, TypeVar

import numpy as np
import pandas as pd

from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import team
from kingpost.runtime.result import Result

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer", bound=Result)


def analysis(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Run `function(data, ..., seed, jobs)` on a team of `jobs`, and record its other arguments.

    It gets NumPy's numbers as Python's, arrays, sets and iterators as lists, and spans as text.
    The settings that it records itself stand for arguments that it resolved, or that are tables.
    """

    @wraps(function)
    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        call = inspect.signature(function).bind(
            *arguments, **{k: _plain(v) for k, v in keywords.items()}
        )
        call.apply_defaults()
        check_seed(call.arguments["seed"])
        with team(call.arguments["jobs"]):
            result = function(*call.args, **call.kwargs)
        given = {k: v for k, v in call.arguments.items() if k not in ("data", "seed", "jobs")}
        settings = given | result.provenance.settings
        return replace(result, provenance=replace(result.provenance, settings=settings))

    return run


def check_seed(seed: object) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"--seed must be a whole number, zero or more, not {seed!r}.")


def _plain(value: object) -> object:
    if isinstance(value, np.number | np.bool_ | np.str_ | np.ndarray | pd.Index):
        return value.tolist()
    if isinstance(value, timedelta):
        return f"{value / timedelta(minutes=1):.15g}min"
    return list(value) if isinstance(value, Set | ValuesView | Iterator) else value
