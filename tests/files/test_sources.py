import gzip
import io
import sys
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from kingpost.files import delimited, limits, spill
from kingpost.files.table import Table
from kingpost.records.curves import as_curves
from kingpost.records.views.log import as_log
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import team
from kingpost.tables import open_table, read_table

DAYS = pd.date_range("2024-01-10", periods=12)
CLEAN = pd.DataFrame(
    {
        "date": DAYS,
        "site": ["North yard", "Zürich"] * 6,
        "flow": np.arange(12) * 250.25 - 300,
        "crews": np.arange(12) ** 2 * 20,
    }
)
CSV = CLEAN.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)


def spelled(number, separator=","):
    frame = CLEAN.assign(flow=CLEAN.flow.map(number), crews=CLEAN.crews.map(number))
    return frame.to_csv(index=False, sep=separator)


def continental(number):
    return f"{number:,}".translate({44: ".", 46: ","})


SAVED_AS = {
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "aligned with blanks": "\n".join(
        "  " + "   ".join(f'"{cell}"' if " " in cell else cell for cell in line.split(","))
        for line in CSV.splitlines()
    ),
    "blanks around cells": CSV.replace(",", " , "),
    "byte-order mark": "\ufeff" + CSV,
    "mixed line ends": CSV.replace("\n", "\r\n", 3).replace("0\n", "0\r", 2),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "decimal commas": spelled(continental, ";"),
    "thousands commas": spelled("{:,}".format),
    "thousands blanks": spelled(lambda x: continental(x).replace(".", "\u202f"), ";"),
    "percent signs": spelled("{}%".format),
    "units in cells": spelled("{} kW".format),
    "accountants": spelled(lambda x: f"({-x})" if x < 0 else f"${x}"),
    "typographic minus": CSV.replace(",-", ",−"),
    "titles": "Plant report, March\nExported,2024-02-01\n\n" + CSV,
    "separator line": "sep=;\n" + CSV.replace(",", ";"),
    "groups above": "When,Where,Readings,Readings\n" + CSV,
    "units row": f"{HEADER}\n,,m³/h,people\n{BODY}",
    "full units row": f"{HEADER}\nyyyy-mm-dd,name,[m3/h],[1]\n{BODY}",
    "codes row": f"{HEADER}\nTransform:,1,5,2\n{BODY}",
    "empty rows": CSV.replace("\n", "\n\n,,,\n   \n", 4),
    "header again": CSV.replace("2024-01-15", HEADER + "\n2024-01-15"),
    "totals and notes": CSV + "Total,,12916.5,10120\n\nSource: our historian\n",
    "a count below": CSV + "$COUNT$,12,,\nExported on,2024-02-01\n",
    "a logger's rows": f"TOA5,Yard,CR1000,77,Std.05,a,99\n{HEADER}\nTS,,m3/h,\n,,Avg,Smp\n{BODY}",
    "annotations": f"#group,true,false,false\n#datatype,string,double,long\n#default,,,\n{CSV}",
    "last row cut short": CSV + "2024-01-22,North yard,27",
    "units that change": spelled(lambda x: f"{x / 1000} MW" if x in (2000, 2420) else f"{x} kW"),
    "trailing separator": CSV.replace("\n", ",\n"),
    "decomposed accents": CSV.replace("ü", "u\u0308", 1),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    """A large file is read in many batches, by way of the disk."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "_BLOCK", (100, 100))
        monkeypatch.setattr(spill, "_IN_MEMORY", 1)


def assert_clean(frame):
    pd.testing.assert_frame_equal(frame, CLEAN, check_dtype=False, check_exact=True)


@pytest.mark.parametrize("form", SAVED_AS)
def test_text_as_people_save_it(saved, form, size):
    assert_clean(read_table(saved(SAVED_AS[form])))


def test_other_formats(tmp_path, saved, monkeypatch):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CSV.encode()))
    CLEAN.to_parquet(tmp_path / "a.parquet", row_group_size=5)
    CLEAN.to_excel(tmp_path / "a.XLSX", index=False, startrow=2, startcol=1, engine="openpyxl")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
    for source in (*tmp_path.iterdir(), "-", pl.from_pandas(CLEAN)):
        assert_clean(read_table(source))
    assert_clean(read_table(saved(CSV, encoding="cp1252"), encoding="cp1252"))
    assert_clean(read_table(saved(CSV, encoding="utf-16"), encoding="utf-16"))


def test_several_files_are_stacked_by_name(saved):
    later = CLEAN[5:].iloc[:, ::-1].rename(columns=str.upper).to_csv(index=False, sep=";")
    assert_clean(read_table([saved(CLEAN[:5].to_csv(index=False), "a"), saved(later, "b")]))


def test_utf_16_without_its_mark_asks_for_the_encoding(saved):
    with pytest.raises(InputError, match="encoding"):
        read_table(saved("t,y\n1,2\n3,4\n", encoding="utf-16-le"))


def test_a_short_table_under_a_title(saved):
    frame = read_table(saved("Water, north\n\nday;served\n;%\n1;41,5\n2;72,5\n"))
    assert frame.to_dict("list") == {"day": [1, 2], "served": [41.5, 72.5]}


def test_a_file_without_a_header_keeps_its_first_row(saved):
    assert list(read_table(saved(BODY))) == ["column 1", "column 2", "column 3", "column 4"]
    assert_clean(read_table(saved(BODY), names=list(CLEAN)))
    assert read_table(saved("2024-01-01;1,5;2,5\n2024-01-02;3,1;4,0\n")).iloc[0, 2] == 2.5
    assert read_table(saved("n/a,1\n2,3\n4,5\n6,7\n")).shape == (4, 2)
    assert len(read_table(saved("OK\nFAIL\n" * 5))) == 10


@pytest.mark.parametrize("header", ["0,1,2,3", "101,102,103,down", "a,a,b,b"])
def test_unusual_headers_are_headers(saved, header):
    frame = read_table(saved(f"{header}\n" + "5,6,7,1\n" * 6))
    assert frame.shape == (6, 4)
    assert frame.columns[0] == {"0": "0", "1": "101", "a": "a (1)"}[header[0]]


def test_markers_are_missing_among_numbers_and_real_among_words(saved, size):
    text = "flow,region\n1,NA\n2,EU\nNA,None\nBad Input,n/a\n#DIV/0!,EU\n-,EU\n-1,EU\n3,EU\n"
    frame = read_table(saved(text), missing=["-1"])
    assert list(frame.flow.dropna()) == [1, 2, 3]
    assert list(frame.region[:4].fillna("")) == ["NA", "EU", "None", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("t,y\n", "no rows"),
        ("t,y\n1,2\n2,about 3\n3,4\n", "row 3, column 'y': 'about 3' is not a number"),
        ("t\ty\n1\t1,234\n2\t987\n", "row 2, column 'y'.*decimal"),
        ("t;y\n1;1.234\n2;987\n", "1.234.*decimal"),
        ("t;y\n1;1,5\n2;2,5\n3;2.5\n", "row 4.*not a number"),
        (
            "t,y\n" + "".join(f"{n},{n}\n{n}.3,Off\n{n}.6,Off\n" for n in range(20)),
            "'Off' is not a number like",
        ),
        ("t,y\n1,:\n2,8 b\n3,9 p\n" + "4,5\n" * 9, "':' is not.*'8 b' and '9 p'"),
        (
            "t,y\n"
            + "".join(f"{n},{n} {'kW' if n else 'bar'}\n" for n in range(-1, 20)).replace(
                "0 bar", "3 bar"
            ),
            "'3 bar' is not",
        ),
        ("t,y\n1,95%\n2,0.9\n", "row 3.*no % sign"),
        ("t,y\n1,5\n2,-999\n", "row 3.*missing=-999"),
        ("t,y\n1,5\n2,inf\n", "row 3.*infinite"),
        ("t,y\n" + "1,2\n" * 20 + "3,4,5\n", "row 22: there are more cells"),
        ("t,y\n" + "1,2\n" * 300 + "3,4,5,6\n", "do not line up|more cells"),
        ("t,y\n" + "1,2\n" * 20 + '3,"4\n', "quotes"),
        ("t,y\n1,2\n2,é\n", "encoding"),
        ("t,yy\n1,2\n2,3\n", "no column 'y' in .*Did you mean 'yy'"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_place(saved, text, message, size):
    with pytest.raises(InputError, match=message):
        as_curves(open_table(saved(text, encoding="cp1252")), performance="y", time="t")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv.gz", "a.xls", "a.ods", "a.json"])
def test_a_damaged_file_is_named(saved, name):
    with pytest.raises(InputError, match=name):
        read_table(saved(CSV, name))


def test_a_sheet_is_asked_for_only_among_several_tables(tmp_path):
    def write(**sheets):
        with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
            for name, frame in sheets.items():
                frame.to_excel(book, sheet_name=name, index=False)
        return tmp_path / "a.xlsx"

    assert_clean(read_table(write(Notes=pd.DataFrame({"About": ["Our data"]}), Data=CLEAN)))
    with pytest.raises(InputError, match="sheet"):
        read_table(path := write(Old=CLEAN[:6], New=CLEAN))
    assert_clean(read_table(path, sheet="new"))
    assert_clean(read_table(path, sheet="2"))


def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path):
    CLEAN.set_index(["site", "date"]).sort_index().to_excel(tmp_path / "a.xlsx")
    assert_clean(read_table(tmp_path / "a.xlsx").sort_values("date", ignore_index=True)[[*CLEAN]])


def test_limits(tmp_path, saved, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(tmp_path / "a.xlsx")
    monkeypatch.setattr(limits, "ROWS", 5)
    for path in (
        tmp_path / "a.xlsx",
        saved(CSV),
        saved("a," * 60_000, "b"),
        saved("a" * 6_000_000, "c"),
    ):
        with pytest.raises(InputError, match="the limit"):
            read_table(path)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_large_log_takes_little_more_memory_than_its_codes(tmp_path, monkeypatch, suffix):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(10_000, 100)).round(2)).add_prefix("x")
    frame = frame.assign(t=rng.permutation(10_000), down=rng.random(10_000) < 0.1)
    getattr(frame, f"to_{suffix}")(path := tmp_path / f"log.{suffix}", index=False)
    wanted = as_log(frame, failure="down", time="t")
    monkeypatch.setattr(delimited, "_BLOCK", (100_000, 100_000))
    monkeypatch.setattr(spill, "_IN_MEMORY", 1)
    tracemalloc.start()
    table = open_table(path)
    tracemalloc.reset_peak()
    log = as_log(table, failure="down", time="t")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * log.signals.codes.nbytes  # The floats alone would take eight times.
    np.testing.assert_array_equal(log.signals.codes, wanted.signals.codes)
    assert log.checksum == wanted.checksum


@pytest.mark.parametrize("kind", ["csv", "large csv", "parquet"])
def test_threads_read_the_same_log_and_long_integers_stay_apart(kind, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 30)).round(2)).add_prefix("x")
    state = rng.integers(3, size=3000)
    frame = frame.assign(x3=7, word=pd.array(2**60 + state, "Int64"), failure=state // 2)
    frame.loc[2900, "word"], state[2900] = None, 255
    path = tmp_path / f"log.{kind.split()[-1]}"
    (frame.to_parquet if kind == "parquet" else frame.to_csv)(path, index=False)
    if kind == "large csv":
        monkeypatch.setattr(delimited, "_BLOCK", (20_000, 20_000))
    with team(5):
        log = as_log(open_table(path), failure="failure")
    expected = as_log(frame, failure="failure")
    assert (log.checksum, log.set_aside) == (expected.checksum, {"x3": "constant"})
    np.testing.assert_array_equal(log.signals.codes, expected.signals.codes)
    np.testing.assert_array_equal(log.signals.codes[-1], state)


def test_blanks_within_times_are_no_separator(saved):
    rows = (f"2024-01-1{n} 08:00:00.5,2024-01-1{n} 09:00:00.5\n" for n in range(5))
    assert list(read_table(saved("start,end\n" + "".join(rows)))) == ["start", "end"]


def test_a_last_row_is_kept_if_it_is_whole_and_counted_if_not(saved):
    assert len(read_table(saved("hour,output,mode\n1,40,eco\n2,60,low\n3,100,max"))) == 3
    cut = read_table(saved("hour,output,mode\n1,40,eco\n2,60,low\n3,10"))
    assert (len(cut), "cut short" in cut.attrs["notes"][0]) == (2, True)


def test_a_doubtful_mark_in_a_column_that_is_left_out_raises_no_question(saved, size):
    table = open_table(saved("t;y;cost\n1;5;1.234\n2;4;987\n"))
    assert as_curves(table, "y", "t", ignore="cost").curves[0].performance.tolist() == [5, 4]


def test_row_numbers_that_have_no_name_shift_no_other(saved):
    frame = read_table(saved('"hour","flow"\n"1",5,2.5\n"2",6,3.5\n"3",7,4.5\n'))
    assert frame.flow.tolist() == [2.5, 3.5, 4.5]


LATE = {  # For a row's number: its cells after the first. All are plain in the first 300 rows.
    "words below numbers, and empty lines": lambda k: (
        "1,2" if k < 300 else f"A{k},2" + "\n" * (k % 20 == 0)
    ),
    "an inch mark beside cells of two lines": lambda k: (
        '3" pipe,1' if k == 310 else '"a\nb",1' if k % 7 == 0 else "c,2"
    ),
    "long integers": lambda k: f"{k % 3 + (2**60 if k > 500 else 0)},1",
    "clock times": lambda k: f"{1 if k < 300 else '12:30'},1",
    "a late decimal comma": lambda k: {320: "1.234;1", 900: "2,5;1"}.get(k, "7;1"),
}


@pytest.mark.parametrize("form", LATE)
def test_a_value_does_not_depend_on_its_block(form, saved, monkeypatch):
    sign = ";" if "comma" in form else ","
    path = saved(sign.join("xyz") + "".join(f"\n{k}{sign}{LATE[form](k)}" for k in range(1000)))
    whole = open_table(path)
    monkeypatch.setattr(delimited, "_BLOCK", (500, 500))
    cut, read = (
        open_table(path),
        Table.text if "words" in form or "clock" in form else Table.__getitem__,
    )
    assert cut.rows.equals(whole.rows)
    assert read(cut, "y").tolist() == read(whole, "y").tolist()
