"""Workbooks, JSON and Parquet, as their usual writers leave them."""

import datetime as dt
import gzip
import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kingpost
from kingpost.runtime.errors import InputError
from kingpost.tables import open_table, read_table
from tests.files.workbooks import write_ods, write_xlsb

NAMES = ["site", "hour", "flow"]
ROWS = [["Zürich", 1, 0.1], ["Zürich", 2, 250.25], ["North", 1, -3.5], ["North", 2, 7.0]]
FRAME = pd.DataFrame(ROWS, columns=NAMES)


def rows_in(source, **options):
    return read_table(source, **options)[NAMES].to_numpy().tolist()


@pytest.mark.parametrize(("name", "write"), [("a.ods", write_ods), ("a.xlsb", write_xlsb)])
def test_workbooks_whose_merged_cells_cannot_be_seen(tmp_path, name, write):
    write(tmp_path / name, [NAMES, *ROWS])
    assert rows_in(tmp_path / name) == ROWS


def test_a_hidden_sheet_is_passed_over_unless_it_is_named(tmp_path):
    book = openpyxl.Workbook()
    for sheet, rows in (book.active, ROWS[::-1]), (book.create_sheet("Data"), ROWS):
        for row in [NAMES, *rows]:
            sheet.append(row)
    book.active.sheet_state, book.active = "hidden", 1
    book.save(tmp_path / "a.xlsx")
    assert rows_in(tmp_path / "a.xlsx") == rows_in(tmp_path / "a.xlsx", sheet="Sheet")[::-1] == ROWS


def test_json_records_in_a_list_or_a_line_each(tmp_path):
    records = FRAME.to_dict("records")
    lines = "\n".join(map(json.dumps, records))
    (tmp_path / "a.json").write_text(json.dumps(records, ensure_ascii=False), "utf-8-sig")
    (tmp_path / "a.jsonl").write_text(lines)
    (tmp_path / "a.ndjson.gz").write_bytes(gzip.compress(lines.encode()))
    assert [rows_in(path) for path in tmp_path.iterdir()] == [ROWS] * 3
    (tmp_path / "b.json").write_text(lines)
    with pytest.raises(InputError, match=r"\.jsonl file one on each line"):
        read_table(tmp_path / "b.json")


def test_a_record_within_a_record_gives_columns(tmp_path):
    (tmp_path / "a.json").write_text('[{"t": 1, "fault": {"class": "GPU"}}, {"t": 2}]')
    assert read_table(tmp_path / "a.json")["fault.class"].fillna("").tolist() == ["GPU", ""]


def test_a_folder_of_partitions_has_their_columns_and_those_of_every_file(tmp_path):
    FRAME.to_parquet(tmp_path / "log", partition_cols=["site"], index=False)
    (tmp_path / "log" / "_SUCCESS").touch()
    assert sorted(rows_in(tmp_path / "log")) == sorted(ROWS)
    (tmp_path / "log" / "site=Zz").mkdir()
    pd.DataFrame({"hour": [1], "heat": [4.5]}).to_parquet(
        tmp_path / "log" / "site=Zz" / "a.parquet"
    )
    assert read_table(tmp_path / "log").heat.dropna().tolist() == [4.5]
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="no Parquet files"):
        read_table(tmp_path / "empty")


@pytest.mark.parametrize(
    ("index", "name"),
    [
        (pd.RangeIndex(1990, 2010, 5, name="year"), "year"),
        (pd.date_range("2024", periods=4), "time"),
        (pd.period_range("2024-01", periods=4, freq="M", name="month"), "month"),
    ],
)
def test_an_index_is_a_column_in_parquet_as_in_a_frame(tmp_path, index, name):
    FRAME.set_axis(index).to_parquet(tmp_path / "a.parquet")
    assert (
        read_table(tmp_path / "a.parquet")[name].tolist()
        == read_table(FRAME.set_axis(index))[name].tolist()
    )


@pytest.mark.parametrize("source", ["a.parquet", ""])
def test_old_parquet_has_text_as_bytes_and_times_in_utc(tmp_path, source):
    times = [dt.datetime(2024, 7, 1, 12), dt.datetime(9999, 12, 31)]
    table = pa.table({"site": ["Zürich".encode(), b"North"], "end": times})
    pq.write_table(
        table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )
    frame = read_table(tmp_path / source, time_zone="Europe/Berlin")
    assert frame.site.tolist() == ["Zürich", "North"]
    assert (frame.end[0].hour, frame.end.dt.year[1]) == (14, 9999)


STOPS = pd.DataFrame(
    {"unit": ["007", "7"] * 3, "start": pd.date_range("2024-01-10", periods=6), "cost": range(6)}
)


@pytest.mark.parametrize("suffix", ["csv.zip", "csv.bz2", "csv.xz", "json.zip", "json.xz"])
def test_compressed_text_opens_and_damage_is_named(tmp_path, suffix):
    path = tmp_path / f"stops.{suffix}"
    STOPS.to_csv(path, index=False) if "csv" in suffix else STOPS.to_json(path, orient="records")
    assert open_table(path).text("unit").tolist() == STOPS.unit.tolist()
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="damaged"):
        open_table(path)


def test_json_records_under_one_key_keep_their_long_codes(tmp_path):
    records = [{"code": code} for code in (None, 2**60, 2**60 + 1)]
    (path := tmp_path / "a.json").write_text(json.dumps({"count": 3, "data": records}))
    assert open_table(path).text("code").nunique() == 2


def test_a_workbook_with_subtotals_merged_amounts_errors_and_long_durations(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["unit", "start", "length", "cost"])
    for day, hours in ((10, 2), (11, 26.5), (None, 28.5), (12, "#VALUE!"), (13, 2), (14, 2)):
        length = hours if isinstance(hours, str) else hours / 24
        sheet.append([7 if day else "Subtotal", day and dt.datetime(2024, 1, 2 * day), length, 100])
        sheet.cell(sheet.max_row, 3).number_format = "h:mm"
    for cells in ("A2:A3", "D2:D3"):
        sheet.merge_cells(cells)
    book.save(path := tmp_path / "stops.xlsx")
    result = kingpost.measure_downtime(path, on="start", off="length", unit="unit", cost="cost")
    assert (result.unit_count, result.count, result.cost, result.hours) == (1, 5, 400, 34.5)


@pytest.mark.parametrize("writer", ["pandas", "polars"])
def test_partition_keys_stay_text_and_periods_are_dates(tmp_path, writer):
    if writer == "pandas":
        months = STOPS.start.dt.to_period("D")
        STOPS.assign(start=months).to_parquet(tmp_path, partition_cols=["unit"])
    else:
        pl.from_pandas(STOPS).write_parquet(tmp_path, partition_by="unit")
    table = open_table(tmp_path)
    assert table.text("unit").tolist() == sorted(STOPS.unit)
    assert sorted(table["start"]) == STOPS.start.tolist()
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta Lake"):
        open_table(tmp_path)


def test_parts_may_store_a_column_in_different_types(tmp_path):
    for name, notes in (("a", [np.nan]), ("b", ["seal"]), ("c", [4])):
        pd.DataFrame({"note": notes}).to_parquet(tmp_path / f"{name}.parquet")
    assert open_table(tmp_path).text("note").tolist()[1:] == ["seal", "4"]


def test_json_by_columns_keeps_them_all_and_a_total_loss_is_no_total(tmp_path):
    (path := tmp_path / "a.json").write_text('{"t": [1, 2], "meta": [{"a": 1}, {"a": 2}]}')
    assert open_table(path).columns == ["t", "meta.a"]
    (path := tmp_path / "a.csv").write_text(
        "id,day,mode\n" + "A,2024-01-13,wear\nB,,total loss\nC,2024-01-14,x\n" * 2
    )
    assert len(open_table(path)) == 6
