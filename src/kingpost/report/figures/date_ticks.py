"""Ticks for an axis of dates, which read without an offset in a corner."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates, ticker


class DateTicks(dates.AutoDateLocator):
    """Round dates, as many as the axis has room for."""

    def __init__(self) -> None:
        super().__init__("UTC", minticks=3, maxticks=8)  # type: ignore[no-untyped-call]

    def __call__(self) -> Any:
        axis: Any = self.axis
        low, high = axis.get_view_interval()
        ticks = np.asarray(super().__call__())  # type: ignore[no-untyped-call]
        ticks = ticks[(low <= ticks) & (ticks <= high)]
        # The 29th is too near the 1st.
        ticks = ticks[np.diff(ticks, append=np.inf) > 0.6 * np.diff(ticks).max(initial=0)]
        room = max(2, int(axis.axes.bbox.width / axis.figure.dpi / 0.55))
        return ticks[:: max(1, -(-len(ticks) // room))]


class DateLabels(ticker.Formatter):
    """Each tick as finely as need be and, beneath it, its year or day where that changes."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        times = pd.to_datetime(dates.num2date(values, "UTC"), utc=True)
        if (times != times.normalize()).any():
            fine, coarse = "%H:%M:%S" if times.second.any() else "%H:%M", "%d %b\n%Y"
        elif not times.is_year_start.all():
            fine, coarse = "%b" if times.is_month_start.all() else "%d %b", "%Y"
        else:
            fine, coarse = "%Y", ""
        spans = [f"{time:{coarse}}" if coarse else "" for time in times]
        return [
            f"{time:{fine}}\n{span * (span != before)}".strip()
            for time, span, before in zip(times, spans, ["", *spans], strict=False)
        ]
