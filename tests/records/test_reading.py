"""What a table is taken to mean, and when that is asked."""

import numpy as np
import pandas as pd
import pytest

import kingpost
from kingpost.records.curves import as_curves, as_future
from kingpost.records.views.log import as_log
from kingpost.runtime.errors import InputError
from kingpost.tables import from_records, open_table
from tests.failures.logs import two_causes

DIP = [100, 100, 100, 40, 50, 60, 70, 80, 90, 100, 100, 100]  # loses 210
HOURS = pd.date_range("2023-11-27 18:00", periods=12, freq="h")
MONTHS = pd.date_range("2019-06", periods=12, freq="MS")


def loss(frame, time="t", **options):
    return kingpost.measure_resilience(
        pd.DataFrame(frame), performance="y", time=time, **options
    ).events.loss.sum()


def test_every_view_of_a_result_opens_with_the_reading(command, tmp_path):
    pd.DataFrame({"t": HOURS, "y": DIP})[::-1].to_csv(tmp_path / "a.csv", index=False)
    line = "Read as: time from 't', sorted; more 'y' is better; out of 100, joined by lines."
    assert command("metrics", "a.csv", "--performance", "y", "--out", "out").stdout.startswith(line)
    assert command("inspect", "a.csv").stdout.startswith(line)
    assert "out of 100, joined by lines" in next((tmp_path / "out").glob("*.html")).read_text(
        "utf-8"
    )
    result = kingpost.find_critical(two_causes(rows=2000), failure="failure")
    assert repr(result).startswith("Read as: rows in time order; down when 'failure' is 1.")
    result.save(tmp_path / "saved")
    assert kingpost.load(tmp_path / "saved").reading == result.reading


def test_all_of_a_files_questions_come_in_one_message(tmp_path):
    rows = [f"0{1 + n % 3}/0{1 + n // 3}/2024;1.23{n};x;{int(n != 3)}" for n in (0, 1, 3, 8)]
    (tmp_path / "a.csv").write_text("\n".join(["t;flow;site;y", *rows]))
    with pytest.raises(InputError) as caught:
        as_log(open_table(tmp_path / "a.csv"), failure="y")
    assert all(
        flag in caught.value.with_flags for flag in ("--day-first", "--decimal", "--failed-when=0")
    )
    frame = {"t": [f"0{n}/0{n % 4 + 1}/2024" for n in range(1, 7)], "y": [0, 0, 9, 4, 1, 0]}
    with pytest.raises(InputError, match=r"(?s)2 things.*day_first.*lower_is_better"):
        loss(frame)


@pytest.mark.parametrize(
    "values",
    [
        [20] * 10 + list(np.linspace(60, 40, 15)),
        [3, 5, 4, 6, 5, 4, 900, 5200],
        [0, 0, 500, 20, 0, 0, 0, 0],
    ],
)
def test_harm_is_asked_about_under_any_name_and_either_answer_settles_it(values):
    values = np.repeat(values, 2)
    with pytest.raises(InputError, match=r"lower_is_better=True.*lower_is_better=False"):
        loss({"y": values}, None)
    for answer in (True, False):
        assert (
            as_curves(
                pd.DataFrame({"y": values}), "y", lower_is_better=answer
            ).reading.lower_is_better
            is answer
        )


def test_no_real_curve_of_service_is_asked_about_and_most_of_harm_are(shared):
    from benchmarks.lone_curves import read_tasks
    from kingpost.records.values import looks_like_harm

    asked = pd.DataFrame(
        [(task.sign > 0, looks_like_harm(task.past.value.to_numpy(float))) for task in read_tasks()]
    )
    service, harm = asked.groupby(0)[1].mean()
    assert (service, harm > 0.7) == (0, True)


def test_an_output_of_which_less_is_better_has_a_positive_loss():
    log = two_causes(rows=3000)
    log = log.assign(y=400 * log.pop("failure") + np.random.default_rng(0).poisson(4, 3000))
    with pytest.raises(InputError, match="lower_is_better"):
        kingpost.find_critical(log, performance="y")
    result = kingpost.find_critical(log, performance="y", lower_is_better=True)
    assert "components raise y" in result.summary()
    assert result.components.loss_while_failed[:2].tolist() == pytest.approx([400, 400], abs=20)


def test_a_record_of_changes_holds_its_values_or_is_asked_about():
    times = np.array([0, 456, 458, 1200, 1203, 1896, 1897])
    up = np.array([1, 0, 1, 0, 1, 0, 1])
    assert loss({"t": times, "y": up}) == 6
    with pytest.raises(InputError, match="is 0 for 100% of the time"):
        loss({"t": times, "y": 1 - up})
    megawatts = {"t": times, "y": [90, 0, 90, 30, 90, 60, 90]}
    with pytest.raises(InputError, match=r"held=True.*held=False"):
        loss(megawatts)
    assert loss(megawatts, held=True) == 2 * 90 + 3 * 60 + 30
    assert loss(megawatts, held=False) == np.trapezoid(90 - np.array(megawatts["y"]), times)


def test_a_system_of_units_that_rest_at_100_is_asked_about():
    units = pd.concat(pd.DataFrame({"unit": name, "t": HOURS[:8], "y": DIP[:8]}) for name in "abcd")

    def system(table, **options):
        roles = {"performance": "y", "time": "t", "event": "unit", "horizon": 1, "system": True}
        return kingpost.forecast(table, **roles, **options).system.value[0]

    with pytest.raises(InputError, match=r"averaged.*summed"):
        system(units)
    kilowatts = system(units.assign(y=1000 * units.y))
    assert system(units, bounds=(0, np.inf)) == pytest.approx(kilowatts / 1000, rel=0.1)  # uncapped
    assert system(units, bounds=(0, 100)) == pytest.approx(kilowatts / 4000, rel=0.02)


def test_more_out_than_the_total_is_noted():
    frame = pd.DataFrame({"y": [0, 1500, 900, 0]})
    assert "exceeds --total" in as_curves(frame, "y", total=1000, lower_is_better=True).notes[0]


@pytest.mark.parametrize(
    "time",
    [
        {"t": HOURS.strftime("%Y%m%d%H%M").astype(int)},
        {"t": HOURS.strftime("%Y%m%d%H").astype(int)},
        {"t": HOURS.strftime("%Y%m%dT%H%M%SZ")},
        {"t": MONTHS.year + MONTHS.month / 100},
        {"t": MONTHS.strftime("%b %y")},
        {"year": MONTHS.year, "period": MONTHS.strftime("M%m")},
    ],
)
def test_times_as_exports_spell_them(time):
    assert loss({**time, "y": DIP}, "t" if "t" in time else "year,period") == pytest.approx(210)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (pd.date_range("2024-09-25", periods=12).strftime("%b %d"), "no year"),
        (HOURS.strftime("%b %d %H:%M:%S"), "no year"),
        (pd.date_range("2023", periods=12, freq="ME").strftime("%b %d"), "no year"),
        (
            [f"2024-01-01 {hour}:00 AM" for hour in (*range(1, 12), 25)],
            "'2024-01-01 25:00 AM' is not a time",
        ),
    ],
)
def test_times_that_cannot_be_read_are_refused(times, message):
    with pytest.raises(InputError, match=message):
        loss({"t": times, "y": DIP})


def test_rows_that_may_run_backwards_are_sorted_or_asked_about():
    frame = pd.DataFrame({"when": pd.date_range("2024", periods=48), "y": DIP * 4})[::-1]
    reading = as_curves(frame.assign(when=frame.when.mask(frame.index == 0)), "y").reading
    assert (reading.time, reading.order) == ("when", "newest first")
    for other in ({"when": range(47, -1, -1)}, {"logged": frame.when}):
        with pytest.raises(InputError, match="'when' runs backwards"):
            as_curves(frame.assign(**other), "y")


def test_dates_that_run_across_give_a_curve_a_row_or_a_column_a_row(tmp_path):
    across = pd.DataFrame([DIP, np.multiply(DIP, 2)], ["A", "B"], range(2000, 2012)).rename_axis(
        "land"
    )
    (path := tmp_path / "a.csv").write_text('"Source","A table",\n\n' + across.to_csv())
    table = open_table(path)
    by_land = kingpost.measure_resilience(
        table, performance="gdp", time="year", event="land"
    ).events
    assert by_land[["event", "trough", "loss"]].to_numpy().tolist() == [
        ["A", 2003, 210],
        ["B", 2003, 420],
    ]
    assert kingpost.measure_resilience(
        table, performance="b", time="year"
    ).events.loss.tolist() == [420]
    with pytest.raises(InputError, match="same time"):
        kingpost.measure_resilience(table, performance="gdp")


def test_rare_words_in_a_signal_are_counted_and_many_are_listed():
    readings = np.random.default_rng(0).normal(size=100).round(2).astype(str).astype(object)
    readings[:3] = "Intf Shut", "Intf Shut", "[-11059] No Good Data"
    log = as_log(pd.DataFrame({"heat": readings, "trip": np.arange(100) % 9 == 0}), failure="trip")
    assert (np.sum(log.signals.codes == 255), log.notes[0][:9]) == (3, "3 cell(s)")
    readings[3:20] = "Configure"
    with pytest.raises(InputError, match=r"'Intf Shut' is not a number.*'Configure'"):
        as_log(pd.DataFrame({"heat": readings, "trip": np.arange(100) % 9 == 0}), failure="trip")
    with pytest.raises(InputError, match="'Closed' is not a number"):  # It may be the outage.
        loss({"y": [*DIP * 5, "Closed"]}, None)


def test_a_covariate_that_is_one_or_blank_is_a_flag():
    frame = pd.DataFrame({"y": DIP[:4], "holiday": [None, 1, None, None]})
    assert as_curves(frame, "y").curves[0].covariates.ravel().tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("after_clearing", [0, 0.5])
def test_an_acknowledgement_does_not_end_an_alarm_in_silence(after_clearing):
    late = np.random.default_rng(0).random(20) < after_clearing
    rows = [
        (100 * n + at, kind)
        for n in range(20)
        for at, kind in ((0, 1), (8, 0), (12 if late[n] else 3, 2))
    ]
    journal = pd.DataFrame(rows, columns=["t", "kind"]).assign(source="pump")
    roles = {"time": "t", "tag": "source", "value": "kind", "step": 1}
    with pytest.raises(InputError, match="acknowledgement"):
        from_records(journal, **roles)
    assert from_records(journal[journal.kind != 2], **roles)["pump"].sum() == 20 * 8
    assert from_records(open_table(journal, categorical="kind"), **roles)["pump"].nunique() == 3


def test_a_clock_time_joins_a_date_only_where_it_is_needed_and_no_time_is_named():
    hourly = {"t": HOURS.strftime("%d.%m.%Y"), "Uhrzeit": HOURS.strftime("%H:%M"), "y": DIP}
    assert loss(hourly, None) == 210
    with pytest.raises(InputError, match="`time` 't,Uhrzeit'"):
        loss(hourly)
    daily = hourly | {"t": pd.date_range("2024", periods=12)}
    assert loss(daily) == loss(daily, None) == 210


def test_a_word_beside_one_number_is_a_state():
    frame = pd.DataFrame({"relay": ["0"] * 98 + ["TRIP"] * 2, "trip": np.arange(100) > 96})
    assert as_log(frame, failure="trip").signals.bins[0].values.tolist() == ["0", "TRIP"]


def test_a_flags_future_may_be_spelled_otherwise_but_not_be_another_word():
    curves = as_curves(pd.DataFrame({"y": DIP[:3], "strike": ["no", "yes", "no"]}), "y")
    plan = as_future(pd.DataFrame({"strike": ["1", "N", "Yes"]}), curves)
    assert plan.curves[0].covariates.ravel().tolist() == [1, 0, 1]
    for cell, message in ("maybe", "neither 'yes' nor 'no'"), (None, "is missing"):
        with pytest.raises(InputError, match=message):
            as_future(pd.DataFrame({"strike": ["no", cell]}), curves)


def test_a_name_picks_its_rows_where_dates_run_across_and_those_must_be_in_order():
    days = [f"1/{day}/20" for day in range(13, 25)]
    across = pd.DataFrame([DIP, DIP[::-1], DIP], columns=days).assign(land=["A", "B", "B"])
    assert kingpost.measure_resilience(across, performance="A").events.loss.tolist() == [210]
    with pytest.raises(InputError, match="out of order at '2002-01-20'"):
        kingpost.measure_resilience(across.rename(columns={days[5]: "2002-01-20"}), performance="A")


def test_a_curve_may_be_one_or_blank_and_metrics_asks_nothing_of_other_columns():
    frame = {"y": [None, None, 1, 1, None, None, None], "cost": ["1"] * 6 + ["[x]"]}
    assert loss(frame, None, lower_is_better=True) == 2
