"""Cut sets and groups as a fault tree on its side, whose boxes flow to any width."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch

from kingpost.report.figures import drawing as d
from kingpost.runtime.result import rows_of
from kingpost.runtime.text import counted

_MOST_CUTS, _MOST_GROUPS, _MOST_BOXES = 12, 6, 16
_LINE, _BOX, _INDENT, _SPINE = 0.38, 0.27, 0.36, 0.14  # inches


@dataclass
class _Pen:
    """Writes line by line down the page, in inches."""

    ax: Axes
    width: float
    y: float = _LINE / 2

    def text(self, text: str, x: float = 0.02, weight: str = "normal") -> None:
        self.ax.text(x, self.y, text, va="center", fontweight=weight)
        self.y += _LINE

    def boxes(self, names: Sequence[str], joint: str, right: float) -> float:
        """Draw the names in boxes with `joint` between them, and give the level of the first."""
        x, gap = _INDENT, d.length(joint) + 0.14
        if len(names) > _MOST_BOXES:
            names = [*names[: _MOST_BOXES - 1], f"{len(names) - _MOST_BOXES + 1:,} more"]
        texts = [d.wrapped(name, right - _INDENT - gap - 0.2, lines=6) for name in names]
        taller = d.LEADING * max(text.count("\n") for text in texts)
        first = y = self.y + taller / 2
        for number, text in enumerate(texts):
            size = max(map(d.length, text.split("\n"))) + 0.2
            if number:
                if x + gap + size > right:
                    x, y = _INDENT, y + _LINE + taller
                self.ax.text(x + gap / 2, y, joint, ha="center", va="center", color=d.GREY)
                x += gap
            height, shape = _BOX + taller, "round,pad=0,rounding_size=0.05"
            box = FancyBboxPatch((x, y - height / 2), size, height, shape, fc="#fbece1", ec=d.RED)
            self.ax.add_patch(box)
            # Singly, as SVG keeps only a lone line centred in another font.
            for place, line in enumerate(lines := text.split("\n")):
                level = y + d.LEADING * (place - (len(lines) - 1) / 2)
                self.ax.text(x + size / 2, level, line, ha="center", va="center")
            x += size
        self.y = y + _LINE + taller / 2
        return first


def draw_structure(cut_sets: pd.DataFrame, groups: pd.DataFrame, ax: Axes) -> None:
    pen = _Pen(ax, d.width_of(ax))
    if len(cut_sets):
        _cut_sets(pen, cut_sets)
    for group in rows_of(groups[:_MOST_GROUPS]):
        order = "in this order" if group.order_known else "together"
        pen.text(f"{group.name}: these fail {order}", weight="bold")
        pen.boxes(group.members, "→" if group.order_known else "·", pen.width - 0.05)
    if len(groups) > _MOST_GROUPS:
        pen.text(f"and {counted(len(groups) - _MOST_GROUPS, 'more group')}")
    ax.set(xlim=(0, pen.width), ylim=(pen.y - _LINE / 2, 0))
    ax.set_axis_off()
    d.set_height(ax, pen.y - _LINE / 2 + 0.1)


def _cut_sets(pen: _Pen, cut_sets: pd.DataFrame) -> None:
    ax, shown = pen.ax, cut_sets[:_MOST_CUTS]
    needed = max(sum(d.length(name) + 0.6 for name in parts) for parts in shown.parts)
    left = min(_INDENT + needed + 0.3, 2 * pen.width / 3 + 0.3)
    bar = pen.width - left - 0.5
    ax.text(pen.width, pen.y, "Downtime", ha="right", va="center", color=d.GREY)
    pen.text("The system goes down with", weight="bold")
    top = pen.y - 0.65 * _LINE
    for cut in rows_of(shown):
        y, share = pen.boxes(cut.parts, "and", left - 0.1), cut.downtime_share
        ax.plot([_SPINE, _SPINE, _INDENT], [top, y, y], color=d.GREY, linewidth=1)
        ax.barh(y, [bar, bar * share], 0.14, left, color=[d.FAINT, d.RED])
        ax.text(pen.width, y, f"{share:.0%}", ha="right", va="center")
        top = y
    if len(cut_sets) > _MOST_CUTS:
        pen.text(f"and {counted(len(cut_sets) - _MOST_CUTS, 'more combination')}", _INDENT)
