"""Find the components that bring a system down, and forecast how it recovers."""

from importlib import import_module
from typing import Any

from kingpost._version import __version__
from kingpost.runtime.errors import InputError

# Imported on first use, so that the command line starts without NumPy, pandas or Numba.
_HOMES = {
    "BARTClassifier": "bart.estimators",
    "BARTRegressor": "bart.estimators",
    "BARTSelector": "bart.selector",
    "CFSSelector": "recovery.compare.cfs",
    "allocate_effort": "recovery.allocate.api",
    "backtest": "recovery.backtest.api",
    "choose_hardening": "failures.harden.api",
    "compare_models": "recovery.compare.api",
    "find_critical": "failures.critical.api",
    "forecast": "recovery.forecast.api",
    "load": "runtime.storage",
    "measure_resilience": "recovery.metrics.api",
    "read_table": "tables",
    "save": "runtime.storage",
    "simulate_plant": "simulate.plants",
    "simulate_recoveries": "simulate.recoveries",
}

__all__ = ["InputError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kingpost' has no attribute {name!r}")
    return getattr(import_module(f"kingpost.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
