"""Compare the models of da Mata et al. (2023) on one curve."""

from kingpost.recovery.compare.analysis import compare_models
from kingpost.recovery.compare.result import Comparison

__all__ = ["Comparison", "compare_models"]
