import dataclasses
import datetime as dt
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from dateutil import tz
from hypothesis import given
from hypothesis import strategies as st

import kingpost
from kingpost.kernels.bins import Bins
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Provenance
from kingpost.runtime.saved_forms import FORMAT, FORMS
from kingpost.runtime.storage import load, save
from tests.saved.samples import X


def assert_same(got, wanted):
    assert type(got) is type(wanted)
    if dataclasses.is_dataclass(wanted):
        assert_same(vars(got), vars(wanted))
    elif isinstance(wanted, dict):
        assert_same(list(got.items()), list(wanted.items()))
    elif isinstance(wanted, list | tuple):
        for pair in zip(got, wanted, strict=True):
            assert_same(*pair)
    elif isinstance(wanted, pd.DataFrame):
        pd.testing.assert_frame_equal(got, wanted, check_exact=True)
    elif isinstance(wanted, pd.Series):
        pd.testing.assert_series_equal(got, wanted, check_exact=True)
    elif isinstance(wanted, pd.Index):
        pd.testing.assert_index_equal(got, wanted, exact=True)
    elif isinstance(wanted, np.ndarray):
        np.testing.assert_array_equal(got, wanted, strict=True)
    else:
        assert repr(got) == repr(wanted)


def rewrite(path, change=lambda text: text, **members):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()} | members
    content["kingpost.json"] = change(content["kingpost.json"].decode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in content.items():
            archive.writestr(name, data)


@pytest.fixture
def saved(tmp_path):
    save(Provenance({"weights": np.arange(50.0)}, 7, "abc"), tmp_path / "a.kingpost")
    return tmp_path / "a.kingpost"


def test_tables_times_and_arrays_come_back_exactly(tmp_path):
    times = pd.date_range("2021-10-30", periods=3, tz="Europe/Berlin", name="when")
    frame = pd.DataFrame(
        {
            "text": ["é", None, "=1"],
            "members": [("a", "b"), (), None],
            "count": pd.array([1, None, 3], "Int64"),
            "grade": pd.Categorical(["lo", "hi", None], ["lo", "hi"], ordered=True),
            "day": pd.to_datetime(["2020-01-01", None, "2020-01-03"]),
            "lasted": pd.to_timedelta([1, 2, None], unit="h"),
            3: np.float32([0.1, np.inf, np.nan]),
        },
        index=times,
    )
    value = [
        *(frame, frame["text"], frame[:0], frame.set_index(["text", "grade"]), pd.DataFrame()),
        *(times[0], pd.Timestamp("2020-01-01T00:00+02:00"), pd.NaT, pd.Timedelta(1.5, "s")),
        *(dt.date(2020, 1, 2), pd.RangeIndex(2, 9, 3), np.float64(0.1), np.str_("a"), np.True_),
        *(np.array(["a", 1], object), Bins.learn(frame["text"]), Bins.learn(frame[3])),
    ]
    save(value, tmp_path / "a")
    assert_same(load(tmp_path / "a"), value)


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
        lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
    )
)
def test_plain_values_come_back_exactly(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "plain"
    save(value, path)
    assert_same(load(path), value)


@pytest.mark.parametrize("kind", FORMS)
def test_a_saved_form_has_every_field_of_its_class(kind):
    """If this fails, a field is new and belongs in the form, or is gone and needs a migration."""
    cls, saved = FORMS[kind].cls, set(FORMS[kind].fields.split())
    if hasattr(cls, "get_params"):
        fitted = cls(**({} if "cfs" in kind else {"n_draws": 10})).fit(X, X.pump)
        assert vars(fitted).keys() <= saved
    else:
        assert saved == set(getattr(cls, "_fields", None) or cls.__dataclass_fields__)


def test_every_result_has_a_saved_form():
    public = [getattr(kingpost, name) for name in kingpost.__all__]
    results = {one for one in public if isinstance(one, type) and issubclass(one, kingpost.Result)}
    assert results - {form.cls for form in FORMS.values()} == {kingpost.Result}


def test_a_file_names_no_class_and_no_module(saved):
    document = zipfile.ZipFile(saved).read("kingpost.json").decode()
    assert ("Provenance" in document, "runtime" in document) == (False, False)


@pytest.mark.parametrize(
    ("name", "module"), [("Counter", "collections"), ("save", "kingpost.runtime.storage")]
)
def test_only_kingposts_data_classes_are_made(saved, name, module):
    value = {"object": [name, module, {"dict": [[]]}]}
    rewrite(saved, lambda _: json.dumps({"format": 1, "value": value}))
    with pytest.raises(InputError, match=f"has no '{name}'"):
        load(saved)


def test_a_pickled_array_is_refused(saved):
    np.save(pickled := io.BytesIO(), np.array([{}], object))
    rewrite(saved, **{"0.npy": pickled.getvalue()})
    with pytest.raises(InputError, match="damaged"):
        load(saved)


def test_a_newer_file_asks_for_an_upgrade(saved):
    rewrite(saved, lambda text: text.replace(f'"format": {FORMAT}', f'"format": {FORMAT + 1}'))
    with pytest.raises(InputError, match="Upgrade"):
        load(saved)


def test_damage_anywhere_is_reported_or_harmless(saved):
    whole, wanted, refused = saved.read_bytes(), load(saved), 0
    for at in range(0, len(whole), 3):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :]):
            saved.write_bytes(damaged)
            try:
                assert_same(load(saved), wanted)
            except InputError:
                refused += 1
    assert refused > len(whole) / 2


def test_only_a_saved_file_is_replaced(saved):
    save(1, saved)
    with pytest.raises(TypeError, match="cannot be saved"):
        save(print, saved)
    assert load(saved) == 1
    saved.write_text("mine")
    with pytest.raises(InputError, match="exists"):
        save(1, saved)
    assert [path.read_text() for path in saved.parent.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "zone",
    [tz.gettz("Europe/Berlin"), tz.tzutc(), tz.tzlocal(), tz.tzoffset("IST", 19_800), "-03:30"],
    ids=str,
)
def test_times_in_any_kind_of_zone_load_as_the_same_moments(zone, tmp_path):
    times = pd.date_range("2024-03-30", periods=3).tz_localize(zone)
    frame = pd.DataFrame({"t": times, "y": [3, 1, 3]})
    result = kingpost.measure_resilience(frame, performance="y", time="t")
    result.save(tmp_path / "a")
    again = kingpost.load(tmp_path / "a")
    assert again.series.time.tolist() == times.tolist()
    assert zone == tz.tzlocal() or again.to_dict() == result.to_dict()
