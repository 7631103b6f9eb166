"""Figures of the comparison of models."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from kingpost.recovery.compare.result import Comparison
from kingpost.report.figures import drawing as d
from kingpost.report.figures.chart import Chart
from kingpost.runtime.result import Row, rows_of


def comparison_charts(result: Comparison) -> Iterator[Chart]:
    how = (
        "Each model at its best fit, which the test rows helped to choose."
        if result.method == "published"
        else "Each model at its best on the validation rows. The test rows influenced nothing."
    )
    for split in rows_of(result.splits):
        yield Chart(
            f"split-{100 * split.train_share:.0f}",
            f"The models, trained on {split.train_share:.0%} of the curve",
            f"{how} A curve that strays far runs off the figure.",
            partial(_curves, result, split),
        )
    if _best(result).error_ratio.gt(0).any():
        yield Chart(
            "errors",
            "Test error, beside repeating the last value",
            "Left of the line, a model beat repeating the last value. The scale is logarithmic.",
            partial(_errors, result),
        )


def _best(result: Comparison) -> pd.DataFrame:
    """One row for each model and split, indexed as `best_curves` is."""
    return result.best[result.best.best_fit] if result.method == "published" else result.best


def _curves(result: Comparison, split: Row, ax: Axes) -> None:
    x, observed = d.places(result.observed.time), result.observed.value
    ax.plot(x, observed, color=d.INK, linewidth=2.2, zorder=3, label="Observed")
    best = _best(result)
    styles = dict(zip(sorted(set(best.model)), d.STYLES, strict=False))
    for row in rows_of(best[best.train_share == split.train_share]):
        name = row.model.upper() + " (chosen)" * bool(getattr(row, "chosen", False))
        ax.plot(x, result.best_curves[row.Index], linewidth=1.3, label=name, **styles[row.model])
    naive = (result.naive.train_share == split.train_share) & (result.naive.model == "last value")
    ax.plot(x, result.naive_curves[naive.argmax()], color=d.GREY, linewidth=1, label="Last value")
    validation, test = d.places([split.validation_from, split.test_from])
    ax.axvspan(validation, test, color=d.PALE, alpha=0.22, linewidth=0, label="Validation rows")
    ax.axvspan(test, x[-1], color=d.ORANGE, alpha=0.14, linewidth=0, label="Test rows")
    if reach := 0.5 * np.ptp(observed.dropna()):
        low, high = ax.get_ylim()
        ax.set_ylim(max(low, observed.min() - reach), min(high, observed.max() + reach))
    ax.set_xlim(x[0], x[-1])
    d.time_axis(ax, split.test_from, result.provenance.settings.get("time"))
    d.label(ax, y=result.performance)
    d.key(ax)


def _errors(result: Comparison, ax: Axes) -> None:
    ratios = _best(result).pivot(index="model", columns="train_share", values="error_ratio")
    ratios = ratios.rename(index=str.upper)
    ratios.loc["Drift"] = (
        result.naive.query("model == 'drift'").set_index("train_share").error_ratio
    )
    rows = d.rows(ax, ratios.index, height=0.3)
    for share, marker, style, shift in zip(ratios, "os", d.STYLES, (-0.12, 0.12), strict=False):
        name = f"{share:.0%} training"
        ax.plot(ratios[share], rows + shift, marker, color=style["color"], label=name)
    ax.plot([1, 1], ax.get_ylim(), color=d.INK, linewidth=1)
    d.log_axis(ax)
    d.label(ax, "Test error ÷ the last value's")
    d.key(ax)
