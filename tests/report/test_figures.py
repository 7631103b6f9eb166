import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import kingpost
from kingpost.report.figures import drawing
from kingpost.report.figures.chart import NARROW, Chart
from kingpost.report.page import Section
from tests.report.results import KINDS, NAMES, result


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def axes():
    return Figure(figsize=(6, 4)).add_subplot()


def line(ax, label):
    return next(one for one in ax.lines if one.get_label() == label)


@pytest.mark.parametrize("kind", KINDS)
def test_plot_draws_on_the_axes_given_and_on_nothing_else(kind):
    for chart in Section.of(result(kind)).charts:
        ax = axes()
        assert result(kind).plot(ax, chart.kind) is ax
        assert ax.has_data()
        assert (ax.figure.axes, ax.figure.legends) == ([ax], [])
        assert tuple(ax.figure.get_size_inches()) == (6, 4)


def test_an_unknown_figure_lists_the_known():
    with pytest.raises(kingpost.InputError, match="Choose from ranking, structure"):
        result("critical").plot(kind="pie")


def test_the_figures_show_the_results_own_numbers():
    parts = result("critical").components.query("critical")
    ax = result("critical").plot(axes())
    assert list(line(ax, "Critical").get_xdata()) == list(parts.strength)
    ax = result("forecast").plot(axes())
    assert list(line(ax, "Forecast").get_ydata()) == list(result("forecast").forecast.value)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_the_shaded_area_is_the_loss(sign, zone):
    values = 100 - sign * np.r_[np.zeros(10), 20, 40, 30, 20, 10, np.zeros(10)]
    curve = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=25, tz=zone), "v": values})
    found = kingpost.measure_resilience(curve, performance="v", time="t", lower_is_better=sign < 0)
    x, y = found.plot(axes()).collections[0].get_paths()[0].vertices.T
    assert abs(np.trapezoid(y, x)) == pytest.approx(120)
    assert mpl.dates.num2date(x.min()).isoformat().startswith("2024-01-10T00:00")


def test_the_users_style_neither_changes_nor_matters():
    plain = result("harden")._repr_html_()
    with mpl.rc_context({"text.usetex": True, "font.size": 30, "svg.fonttype": "path"}):
        before = dict.copy(mpl.rcParams)
        assert result("harden")._repr_html_() == plain
        assert dict.copy(mpl.rcParams) == before
    assert "<svg" in plain
    assert "<script>" not in plain


def test_only_plot_without_axes_uses_pyplot(tmp_path):
    result("metrics").save(tmp_path / "saved")
    code = (
        "import sys, kingpost; found = kingpost.load('saved'); found._repr_html_();"
        "assert 'matplotlib.pyplot' not in sys.modules; ax = found.plot();"
        "assert sys.modules['matplotlib.pyplot'].gcf() is ax.figure"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_two_thousand_components_make_a_short_figure():
    small = result("critical")
    idle = pd.concat([small.components.tail(1)] * 1993).assign(name=range(1993))
    large = replace(small, components=pd.concat([small.components, idle]).astype({"name": str}))
    shown = texts(Section.of(large).charts[0].svg())
    assert {*NAMES, "1,990 others"} <= set(shown)
    assert len(shown) < 30


def test_a_name_with_an_underscore_first_is_in_the_key():
    charts = {chart.kind: chart for chart in Section.of(result("forecast")).charts}
    assert {"_plan", "$x^$"} <= set(texts(charts["scenarios"].svg()))


@given(st.text(st.sampled_from("$\\^_{<&温\x00\x1b\n a") | st.characters(), max_size=80))
def test_any_name_makes_well_formed_svg(name):
    chart = Chart("rows", "", "", lambda ax: drawing.rows(ax, [name, "other"]))
    assert "other" in texts(chart.svg(NARROW))


def test_thinning_keeps_a_one_row_outage():
    curve = pd.DataFrame({"value": np.ones(100_000)})
    curve.loc[54_321, "value"] = 0
    thin = drawing.thinned(curve)
    assert len(thin) < 1500
    assert 54_321 in thin.index


def test_long_tags_that_differ_in_the_middle_stay_distinct():
    tags = [f"NORTH_PLANT/LINE_04/FEEDWATER_PUMP_{n}/DISCHARGE_PRESSURE_LOW_ALARM" for n in "AB"]
    shown = "".join(texts(Chart("rows", "", "", lambda ax: drawing.rows(ax, tags)).svg(NARROW)))
    assert "PUMP_A" in shown
    assert "PUMP_B" in shown


def test_the_trough_of_a_held_curve_is_marked_at_its_bottom():
    curve = pd.DataFrame({"up": [1, 1, 0, 0, 1, 1, 1.0]})
    ax = kingpost.measure_resilience(curve, performance="up", held=True).plot(axes())
    assert list(line(ax, "Depth 1").get_ydata()) == [0]
