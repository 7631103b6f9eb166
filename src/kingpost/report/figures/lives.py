"""Figures of lives: a probability plot, B10 lives and hazard ratios."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from kingpost.failures.critical.lives.result import Lifetimes
from kingpost.failures.lives.result import LifeAnalysis
from kingpost.report.figures import drawing as d
from kingpost.report.figures.chart import Chart

_MOST_ROWS = 20
_SHARES = np.array([1e-5, 1e-4, 0.001, 0.01, 0.03, 0.1, 0.3, 0.632, 0.9, 0.99])


def life_charts(result: LifeAnalysis) -> Iterator[Chart]:
    if (result.curve.failed < 1).any():
        yield Chart(
            "probability",
            "The share that have failed by each age",
            "Weibull paper, on which a Weibull law is a straight line. The points assume no law, "
            "and the band has their 95% limits. A bend is a sign of mixed groups or modes.",
            partial(_probability, result.curve),
        )
    yield from _b10_chart(result.weibull)


def _probability(curve: pd.DataFrame, ax: Axes) -> None:
    curve = curve[curve.failed < 1]
    paper = np.log(-np.log1p(-curve.drop(columns="age").clip(1e-9, 1 - 1e-9)))
    d.band(ax, curve.age, paper["low"], paper["high"], d.BLUE, 0.15)
    ax.plot(curve.age, paper["failed"], ".", color=d.BLUE, label="Observed")
    laws = curve.columns.drop(["age", "failed", "low", "high"])
    for law, style in zip(laws, ("-", "--", ":", "-."), strict=False):
        ax.plot(curve.age, paper[law], style, color=d.INK, linewidth=1, label=law)
    low, high = paper["failed"].min() - 0.5, paper["failed"].max() + 0.5
    ax.set_yticks(np.log(-np.log1p(-_SHARES)), [f"{100 * share:.3g}%" for share in _SHARES])
    ax.set_ylim(low, high)
    d.log_axis(ax)
    d.label(ax, "Age", "Failed")
    d.key(ax)


def lifetime_charts(result: Lifetimes) -> Iterator[Chart]:
    ratios = result.hazard_ratios
    if len(shown := ratios[(ratios.low > 0) & (ratios.low < ratios.high)]):
        yield Chart(
            "ratios",
            "How much each input raises the risk",
            "A level is compared with its input's reference level, at the same age and with the "
            "other inputs equal. A number's ratio is for one more of it. Bars are 95% limits.",
            partial(_ratios, shown[:_MOST_ROWS]),
        )
    yield from _b10_chart(result.weibull)


def _b10_chart(weibull: pd.DataFrame) -> Iterator[Chart]:
    if len(fits := weibull.dropna(subset="b10")):
        yield Chart(
            "b10",
            "The age by which a tenth have failed",
            "From a Weibull fit to each group's failures and survivors. Bars are 95% limits.",
            partial(_b10, fits[:_MOST_ROWS]),
        )


def _ratios(ratios: pd.DataFrame, ax: Axes) -> None:
    _ranges(
        ax, ratios.name + " " + ratios.level.fillna("+1"), ratios.ratio, ratios.low, ratios.high
    )
    ax.axvline(1, color=d.INK, linewidth=1)
    d.label(ax, "Hazard ratio")


def _b10(fits: pd.DataFrame, ax: Axes) -> None:
    _ranges(ax, (fits.name + " " + fits.level).fillna("all"), fits.b10, fits.b10_low, fits.b10_high)
    d.label(ax, "B10 life")


def _ranges(ax: Axes, names: pd.Series, values: pd.Series, low: pd.Series, high: pd.Series) -> None:
    rows = d.rows(ax, names)
    # A group with two failures has limits so wide that they would flatten all the rest.
    low, high = low.clip(lower=values.min() / 100), high.clip(upper=values.max() * 100)
    ax.hlines(rows, low, high, color=d.BLUE, linewidth=2.2, alpha=0.5)
    ax.plot(values, rows, "o", color=d.BLUE)
    d.log_axis(ax)
