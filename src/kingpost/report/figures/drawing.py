"""What the figures share: colours, labels, axes and keys. Nothing here changes `rcParams`."""

import re
from collections.abc import Iterable
from typing import Any
from unicodedata import east_asian_width

import numpy as np
import pandas as pd
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from kingpost.records.time.calendar import Time
from kingpost.report.figures.date_ticks import DateLabels, DateTicks
from kingpost.runtime.text import visible

# Okabe and Ito's colours, which colour-blind readers can tell apart. Marks and dashes differ too.
BLUE, RED, GREEN, ORANGE, PURPLE = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7"
INK, GREY, PALE, FAINT = "#1c2630", "#6b7682", "#b9c1ca", "#e9edf1"
STYLES: list[dict[str, Any]] = [
    {"color": BLUE, "linestyle": "-"},
    {"color": RED, "linestyle": (0, (5, 2))},
    {"color": GREEN, "linestyle": (0, (1.2, 1.2))},
    {"color": PURPLE, "linestyle": (0, (6, 1.5, 1, 1.5))},
    {"color": ORANGE, "linestyle": (0, (2.5, 2.5))},
]
_LETTER = 0.085  # inches; on the wide side
_LINE, LEADING, _MOST_LINES = 0.2, 0.16, 8
_BUCKETS = 600


class Sheet(Figure):
    """A figure of our own making, which may grow to fit what is drawn. A user's never does."""

    @classmethod
    def of_width(cls, width: float) -> "Sheet":
        return cls(figsize=(width, 2.4 + width / 9), layout="constrained")

    def grow(self, inches: float) -> None:
        self.set_figheight(self.get_figheight() + inches)

    def entitle(self, title: str) -> None:
        self.grow(0.35)
        self.suptitle(title, x=0.01, ha="left", fontweight="bold")


def width_of(ax: Axes) -> float:
    """The width of the axes in inches, labels included."""
    if isinstance(ax.figure, Sheet):
        return ax.figure.get_figwidth()
    return 1.2 * ax.bbox.width / ax.figure.dpi


def set_height(ax: Axes, inches: float) -> None:
    if isinstance(ax.figure, Sheet):
        ax.figure.set_figheight(inches)


def length(text: str) -> float:
    """The text's length in inches, roughly."""
    return _LETTER * sum(map(_size, text))


def _size(letter: str) -> float:
    if letter in "fijlrt I.,:;'()[]":
        return 0.6
    if east_asian_width(letter) in "WF" or letter in "mwMW%@":
        return 1.6
    return 1.15 if letter.isupper() else 1


def wrapped(text: str, inches: float, lines: int = 2) -> str:
    """Text that Matplotlib shows as it stands. If too long, it loses its middle."""
    text = " ".join(visible(text).split())
    most = max(4, int(inches * len(text) / (length(text) or 1)))
    line = rf"\S.{{0,{most - 1}}}"
    parts = re.findall(rf"{line}(?:$|(?= )|(?<=[_/]))|{line}", text)
    if len(parts) > lines:
        tail = most - 1 if lines > 1 else (most - 1) // 2
        parts = [*parts[: lines - 1], f"{text[: most - 1 - tail]}…{text[-tail:]}"]
    return "\n".join(parts).replace("$", r"\$")


def label(ax: Axes, x: str = "", y: str = "") -> None:
    if x:
        ax.set_xlabel(wrapped(x, 0.58 * width_of(ax), 4))
    if y:
        ax.set_ylabel(wrapped(y, 2.2, 3))


def rows(ax: Axes, names: Iterable[str], height: float = 0.25) -> np.ndarray:
    """Name the rows from the top down, and give their places."""
    names, room = list(names), min(2.4, 0.38 * width_of(ax))
    for lines in range(3, _MOST_LINES + 1):  # Long tags may differ only in the middle.
        labels = [wrapped(name, room, lines) for name in names]
        if len(set(labels)) == len(set(names)):
            break
    height = max(height, min(height, 0.2) + LEADING * max(text.count("\n") for text in labels))
    set_height(ax, 0.85 + height * len(labels))
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    return np.arange(len(labels))


def key(ax: Axes) -> None:
    """A legend of all that has a label: beneath a figure of ours, where it can hide nothing."""
    handles, names = ax.get_legend_handles_labels()
    room = width_of(ax) - 0.1
    marks = {wrapped(name, room - 0.5): handle for name, handle in zip(names, handles, strict=True)}
    if not isinstance(ax.figure, Sheet):
        ax.legend(marks.values(), marks, fontsize="small")
        return
    splits = (np.array_split(np.array(list(marks)), count) for count in range(len(marks), 0, -1))
    split = next(one for one in splits if len(one) == 1 or sum(map(_key_width, one)) <= room)
    columns, lines = len(split), max("\n".join(column).count("\n") + 1 for column in split)
    ax.figure.grow(_LINE * lines + 0.1)
    spacing: dict[str, Any] = {"handlelength": 1.7, "columnspacing": 1.2, "handletextpad": 0.5}
    ax.figure.legend(
        marks.values(), marks, loc="outside lower left", ncols=columns, frameon=False, **spacing
    )


def _key_width(names: Iterable[str]) -> float:
    return 0.45 + 0.97 * max(map(length, "\n".join(names).split("\n")))


def own_name(name: str) -> str:
    """A user's name as a label. A legend would leave out one that starts with an underscore."""
    return f" {name}" if name.startswith("_") else name


def places(times: Any) -> np.ndarray:
    """Where times fall on an axis, by the local clock. NaN for none."""
    index = pd.Index(list(times) if np.asarray(times[:1]).dtype == object else times)
    if isinstance(index, pd.DatetimeIndex):
        return np.asarray(dates.date2num(index.tz_localize(None).to_numpy()))
    return np.array([np.nan if pd.isna(time) else time for time in index], float)


def time_axis(ax: Axes, example: Time, name: str | None) -> None:
    """Mark the x axis with times like `example`, from the column `name`."""
    if isinstance(example, pd.Timestamp):
        ax.xaxis_date("UTC")
        ax.xaxis.set_major_locator(DateTicks())
        ax.xaxis.set_major_formatter(DateLabels())
    else:
        whole_numbers(ax)
        ax.xaxis.set_major_formatter(lambda value, _: f"{value:.12g}")  # They may be years.
        label(ax, name or "Row")


def whole_numbers(ax: Axes) -> None:
    most = max(2, int(1.1 * width_of(ax)))
    ax.xaxis.set_major_locator(
        ticker.MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
    )


def percent(axis: Axis) -> None:
    axis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))


def log_axis(ax: Axes) -> None:
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high))
    room = int(1.2 * width_of(ax)) + 1
    for steps in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [tick for tick in np.outer(decades, steps).ravel() if low <= tick <= high]
        if len(ticks) <= room:
            break
    ax.xaxis.set_major_locator(ticker.FixedLocator(ticks, room))
    ax.xaxis.set_minor_locator(ticker.NullLocator())
    ax.xaxis.set_major_formatter(_number)


def thinned(curve: pd.DataFrame, buckets: int = _BUCKETS) -> pd.DataFrame:
    """Few enough rows to draw, with every peak and trough of `value` among them."""
    if len(curve) <= 2 * buckets:
        return curve
    values = curve.value.reset_index(drop=True).dropna()
    groups = values.groupby(values.index * buckets // len(curve))
    return curve.iloc[np.unique([0, *groups.idxmin(), *groups.idxmax(), len(curve) - 1])]


def band(
    ax: Axes,
    x: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    color: str,
    alpha: float,
    name: str = "",
) -> None:
    ax.fill_between(x, low, high, color=color, alpha=alpha, linewidth=0, label=name)


def finish(ax: Axes) -> None:
    """The look that all figures share. Grid lines mark numbers, not names."""
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(PALE)
    ax.tick_params(color=PALE)
    ax.tick_params(axis="y", length=0)
    ax.set_axisbelow(True)
    named_rows = isinstance(ax.yaxis.get_major_locator(), ticker.FixedLocator)
    (ax.xaxis if named_rows else ax.yaxis).grid(True, color=FAINT)
    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(axis.get_major_formatter(), ticker.ScalarFormatter):
            axis.set_major_formatter(_number)
    if isinstance(ax.xaxis.get_major_locator(), ticker.AutoLocator):
        crowded = max(map(abs, ax.get_xlim())) >= 1e4
        ax.locator_params("x", nbins=max(2, int((0.9 if crowded else 1.2) * width_of(ax))))


def _number(value: float, _: float | None) -> str:
    """A tick's label, which needs no offset or power of ten in a corner."""
    value = 0.0 if abs(value) < 1e-15 else value
    text = f"{value / 1e6:,.12g}M" if value and value % 1e5 == 0 and abs(value) >= 1e6 else ""
    return (text or f"{value:,.12g}").replace("-", "−")
