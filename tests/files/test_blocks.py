"""A text file gives the same columns whatever its size and its blocks."""

import csv
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingpost.files import delimited
from kingpost.files.cells import tidy
from kingpost.runtime.errors import InputError
from kingpost.tables import open_table

CODES = st.sampled_from(["007", "7", "4.1", "4.10", "1e2", "100", "+1", "0x1F", "9" * 20, ""])
NOTES = st.text('ab,;" \n', max_size=12)


@settings(max_examples=100)
@given(
    cells=st.lists(st.tuples(CODES, NOTES), min_size=1, max_size=40),
    repeats=st.sampled_from([1, 30]),
    block=st.integers(20, 2000),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_every_cell_is_as_it_was_written(
    tmp_path_factory, cells, repeats, block, separator, quoting
):
    rows = [(str(n), code, note, "2024-01-01") for n, (code, note) in enumerate(cells * repeats)]
    with (path := tmp_path_factory.getbasetemp() / "blocks.csv").open("w", newline="") as file:
        header = "n", "code", "note", "day"
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([header, *rows])
    with patch.object(delimited, "_BLOCK", (block, block)):
        table = open_table(path)
    columns = (map(tidy, load()) for load in table.loaders.values())
    assert list(zip(*columns, strict=True)) == [tuple(map(tidy, row)) for row in rows]
    assert table.rows.get_level_values(1).tolist() == list(range(2, len(rows) + 2))


@pytest.mark.parametrize("block", [50, 10**6])
def test_a_quote_that_is_never_closed_swallows_no_rows(tmp_path, block):
    rows = [f"{n},{chr(34) * (n == 300)}note" for n in range(400)]
    (path := tmp_path / "a.csv").write_text("\n".join(["n,note", *rows]))
    with (
        patch.object(delimited, "_BLOCK", (block, block)),
        pytest.raises(InputError, match="quotes"),
    ):
        open_table(path)
