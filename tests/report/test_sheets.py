import json

import pandas as pd
import pytest

from kingpost.report.page import Section
from kingpost.report.sheets import write_csv
from tests.report.results import KINDS, result


def test_text_is_never_a_formula_and_numbers_are_whole(tmp_path):
    texts = ["=1+1", " +A1", "-2+3", "@SUM(1)", "\t=1", "a;=1", "Température 温度"]
    table = pd.DataFrame({"=name": texts, "x": -1 / 3, "parts": [("=a", "b, c")] * 7})
    write_csv(table, path := tmp_path / "table.csv")
    back = pd.read_csv(path)
    assert list(back["'=name"]) == [*(f"'{text}" for text in texts[:5]), *texts[5:]]
    assert list(back.x) == pytest.approx([-1 / 3] * 7, rel=1e-15)
    assert json.loads(back.parts[0]) == ["=a", "b, c"]
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert '"a;=1"' in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", KINDS)
def test_the_main_table_is_among_the_files(kind):
    columns = set(result(kind).to_frame())
    assert any(set(table) == columns for table in Section.of(result(kind)).files.values())
