"""The public data sets, as they stand. The figures come from their publishers' descriptions."""

import json
import shlex

import pandas as pd
import pytest
from typer.testing import CliRunner

from kingpost.cli import app
from kingpost.files.sources import open_table
from kingpost.records.columns.joins import add_labels
from kingpost.records.views.log import as_log
from kingpost.tables import from_intervals

MTA = "recovery/mta_ridership/MTA_Daily_Ridership_Data__Beginning_2020.csv"
COOK = "recovery/eaglei_cook_county/Cleaned_data_2020_Cook.xlsx"
WIND = "critical/wind_turbine_events/event_data.csv"
RRML = "recovery/rrml/FailureCountDatasets.xlsx"

# Rows, columns, series, and the first time, last time and step.
TABLES = {
    "critical/ai4i2020/ai4i2020.csv": (10_000, 14, 1),
    "critical/batadal/BATADAL_dataset04.csv": (4177, 45, 1, "2016-07-04", "2016-12-25", "1 hour"),
    "critical/batadal/attacks.csv": (7, 8, 1, "2016-09-13", "2016-12-14"),
    "critical/skab/other/14.csv": (905, 11, 1, "2020-02-08", "2020-02-08", "1 second"),
    "critical/skab/other/6.csv": (1147, 11, 1, "2020-02-08", "2020-02-08", "1 second"),
    "critical/skab/valve1/0.csv": (1147, 11, 1, "2020-03-09", "2020-03-09", "1 second"),
    "critical/smd/test/machine-2-7.txt.gz": (23_696, 38, 1),
    "critical/smd/test/machine-3-3.txt.gz": (23_703, 38, 1),
    "critical/smd/test_label/machine-2-7.txt": (23_696, 1, 1),
    "critical/smd/test_label/machine-3-3.txt": (23_703, 1, 1),
    "critical/smd/interpretation_label/machine-2-7.txt --separator : --header-row 0": (20, 2, 1),
    "critical/smd/interpretation_label/machine-3-3.txt --separator : --header-row 0": (28, 2, 1),
    **{f"critical/tennessee_eastman/d{n:02}_te.dat": (960, 52, 1) for n in (0, 4, 11, 14)},
    "critical/tennessee_eastman/variables.csv": (52, 4, 1),
    WIND: (5604, 7, 1, "2015-11-01", "2015-12-31"),
    COOK: (35_041, 5, 1, "2020-01-01", "2020-12-31", "15 minutes"),
    "recovery/fred_md/current.csv": (782, 127, 1, "1959-01-01", "2024-02-01", "1 month"),
    "recovery/fred_payems/PAYEMS.csv": (1021, 2, 1, "1939-01-01", "2024-01-01", "1 month"),
    "recovery/job_losses_covid/dataset.xlsx": (35, 24, 1, "2020-02-01", "2022-11-01", "1 month"),
    "recovery/maria_statuspr/StatusPR.csv": (1205, 8, 14, "2017-09-29", "2018-08-15", "1 day"),
    MTA: (1720, 15, 1, "2020-03-01", "2024-11-14", "1 day"),
    "recovery/panels/recessions.csv": (432, 8, 9, "1960-04-01", "2024-01-01", "1 month"),
    "recovery/panels/states.csv": (4947, 7, 51, "2020-02-28", "2021-12-31", "1 week"),
    **{f"{RRML} --sheet {n}": (33, 14, 1, "1", "33", "1") for n in (1, 2, 3, 4)},
    "recovery/tsa_throughput/output.csv": (1090, 2, 1, "2018-12-27", "2021-12-26", "1 day"),
}
# How one event's trough begins.
CURVES = {
    f"{COOK} --performance customers_out --time run_start_time --lower-is-better": "2020-08-11",
    "recovery/fred_md/current.csv --performance payems --time sasdate": "2020-04-01",
    "recovery/fred_payems/PAYEMS.csv --performance PAYEMS --time DATE": "2020-04-01",
    "recovery/job_losses_covid/dataset.xlsx --performance Y --time Date": "2020-05-01",
    "recovery/maria_statuspr/StatusPR.csv --performance Value --time Year,Month,Day"
    " --event Resource --event Location --where Unit=percent --baseline 100": "2017-09-29",
    f"{MTA} --performance 'Subways: % of Comparable Pre-Pandemic Day' --time Date": "2020-04",
    "recovery/panels/recessions.csv --performance performance --time date --event event": "2020-04",
    "recovery/panels/states.csv --performance performance --time date --event event": "2020-04",
    f"{RRML} --sheet 1 --performance Test_Accuracy --time T --where T>1": "4",
    "recovery/tsa_throughput/output.csv --performance column2 --time column1": "2020-04",
}
# How many inputs there are.
LOGS = {
    "ai4i2020/ai4i2020.csv --failure 'Machine failure' --ignore '*F' --independent-rows": 8,
    "batadal/BATADAL_dataset04.csv --failure ATT_FLAG --time DATETIME"
    " --labels batadal/attacks.csv": 43,
    **{
        f"skab/{name}.csv --failure anomaly --time datetime --ignore changepoint": 8
        for name in ("other/14", "other/6", "valve1/0")
    },
    **{
        f"smd/test/machine-{n}.txt.gz --labels smd/test_label/machine-{n}.txt": 38
        for n in ("2-7", "3-3")
    },
    "wind_turbine_events/event_data.csv --tag code --on time_on --off time_off --unit turbine_num"
    " --failure stop_cat --failed-when 'fault*' --ignore 207 --step 1h": 103,
}


@pytest.fixture
def run(shared, monkeypatch):
    monkeypatch.chdir(shared)

    def invoke(line):
        done = CliRunner().invoke(app, [*shlex.split(line), "--json"], catch_exceptions=False)
        return json.loads(done.stdout)

    return invoke


@pytest.mark.parametrize(("line", "wanted"), TABLES.items())
def test_inspect(run, line, wanted):
    found = run(f"inspect {line}")
    time = found["time"]
    times = (str(time["start"])[:10], str(time["end"])[:10], time["step"]) if time else ()
    assert (found["rows"], len(found["columns"]), found["series"], *times)[: len(wanted)] == wanted
    assert bool(found["problems"]) == ("dataset04" in line)


@pytest.mark.parametrize(("line", "trough"), CURVES.items())
def test_metrics(run, line, trough):
    assert any(
        str(event["trough"]).startswith(trough) for event in run(f"metrics {line}")["events"]
    )


@pytest.mark.parametrize(("line", "inputs"), LOGS.items())
def test_critical(run, shared, monkeypatch, line, inputs):
    monkeypatch.chdir(shared / "critical")
    assert len(run(f"critical {line}")["components"]) == inputs


def test_ai4i(shared):
    log = as_log(open_table(shared / "critical/ai4i2020/ai4i2020.csv"), failure="machine failure")
    assert log.outcome.sum() == 339
    assert log.set_aside == {"UDI": "row number", "Product ID": "identifier"}
    assert "Tool wear [min]" in log.signals.names


def test_batadal(shared):
    table, attacks = (
        open_table(shared / f"critical/batadal/{name}.csv")
        for name in ("BATADAL_dataset04", "attacks")
    )
    flagged = as_log(table, failure="ATT_FLAG", failed_when="1", time="DATETIME")
    listed = as_log(
        add_labels(table, attacks, name="ATT_FLAG", time="DATETIME"),
        failure="ATT_FLAG",
        time="DATETIME",
    )
    assert (flagged.outcome.sum(), listed.outcome.sum()) == (219, 492)
    assert listed.outcome[flagged.outcome].all()


def test_tennessee_eastman_with_its_names_and_faulty_rows(run, tmp_path):
    (tmp_path / "fault.csv").write_text("start,end\n161,960\n")
    folder, labels = "critical/tennessee_eastman", shlex.quote(str(tmp_path / "fault.csv"))
    found = run(f"critical {folder}/d04_te.dat --names {folder}/variables.csv --labels {labels}")
    assert found["components"][0]["name"] == "XMV_10"
    assert [(episode["start"], episode["duration"]) for episode in found["episodes"]] == [
        (161, 800)
    ]


def test_no_wind_turbine_alarm_is_lost(shared):
    roles = {"failure": "stop_cat", "unit": "turbine_num"}
    form = {"tag": "code", "on": "time_on", "off": "time_off", "failed_when": "fault*"}
    log = as_log(from_intervals(open_table(shared / WIND), **form, **roles), time="time", **roles)
    events = pd.read_csv(shared / WIND, parse_dates=["time_on"])
    rows = pd.MultiIndex.from_arrays([log.grid.unit + 21, log.times]).get_indexer(
        pd.MultiIndex.from_arrays(
            [events.turbine_num, events.time_on.dt.ceil(log.times[1] - log.times[0])]
        )
    )
    columns = pd.Index(log.signals.names).get_indexer(events.code.astype(str))
    assert len(log.signals.names) == 104
    assert log.times.max() < pd.Timestamp("2016-01-07") < pd.Timestamp(events.time_off.max())
    assert log.signals.codes[columns, rows].all()
    assert log.outcome[rows[events.stop_cat.str.startswith("fault")]].all()
