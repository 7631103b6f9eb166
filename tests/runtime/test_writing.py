import errno
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import kingpost
from kingpost.runtime import writing
from kingpost.runtime.errors import InputError


def write(path, inputs=(), **texts):
    with writing.folder(path, inputs) as stage:
        for name, text in texts.items():
            (stage / name).write_text(text)


def seen(path):
    return {file.name: file.read_text() for file in path.iterdir() if file.name != ".kingpost"}


def test_new_output_replaces_the_old_and_leaves_other_files(tmp_path):
    write(tmp_path, a="1", b="1")
    (tmp_path / "mine").write_text("notes")
    write(tmp_path, a="2", c="2")
    assert seen(tmp_path) == {"a": "2", "c": "2", "mine": "notes"}


def test_a_file_that_is_foreign_edited_or_an_input_is_kept(tmp_path):
    write(tmp_path, a="1")
    (tmp_path / "mine").write_text("notes")
    with pytest.raises(InputError, match="mine exists"):
        write(tmp_path, a="2", mine="2")
    with pytest.raises(InputError, match="is an input"):
        write(tmp_path, [tmp_path / "a"], a="2")
    assert seen(tmp_path) == {"a": "1", "mine": "notes"}
    (tmp_path / "a").write_text("edited")
    with pytest.raises(InputError, match="a exists"):
        writing.check_folder(tmp_path)


def test_files_can_be_written_again_and_outlive_a_report_beside_them(tmp_path):
    for text in "12":
        with writing.files(tmp_path / "log.csv", tmp_path / "truth.json") as staged:
            for path in staged:
                path.write_text(text)
        write(tmp_path, page=text)
    assert (tmp_path / "log.csv").read_text() == (tmp_path / "truth.json").read_text() == "2"


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt, KeyboardInterrupt)],
)
def test_a_full_disk_or_ctrl_c_leaves_earlier_output_whole(tmp_path, monkeypatch, fault, raised):
    def fail(_):
        raise fault

    write(tmp_path, a="1", b="1")
    monkeypatch.setattr(os, "fsync", fail)
    for place in (tmp_path, tmp_path / "new" / "deeper"):
        with pytest.raises(raised):
            write(place, a="2", b="2")
    assert seen(tmp_path) == {"a": "1", "b": "1"}


def test_ctrl_c_among_the_renames_waits_for_the_last(tmp_path, monkeypatch):
    write(tmp_path, a="1", b="1")
    replace = Path.replace
    monkeypatch.setattr(
        Path, "replace", lambda *paths: (replace(*paths), signal.raise_signal(signal.SIGINT))
    )
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, a="2", b="2")
    signal.signal(signal.SIGINT, handler)
    assert seen(tmp_path) == {"a": "2", "b": "2"}


def test_an_unwritable_place_is_found_early_and_the_check_makes_nothing(tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(InputError, match="Cannot write"):
        writing.check_folder(tmp_path / "file" / "out")
    with pytest.raises(InputError, match="is a folder"):
        writing.check_files(tmp_path)
    writing.check_folder(tmp_path / "new")
    assert seen(tmp_path) == {"file": ""}


@pytest.mark.parametrize("held", ["a", "b", "c"])
def test_a_file_that_cannot_be_replaced_leaves_the_earlier_output_whole(
    tmp_path, monkeypatch, held
):
    def replace(source, target, real=Path.replace):
        if tmp_path / held in (source, target):
            raise PermissionError(errno.EACCES, "It is in use")
        return real(source, target)

    write(tmp_path, a="1", b="1", c="1")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", lambda own, *_, **__: replace(own, own) and os.remove(own))  # noqa: PTH107
        patch.setattr(Path, "replace", replace)
        with pytest.raises(InputError, match="close that"):
            write(tmp_path, a="2", b="2", d="2")
    assert seen(tmp_path) == {"a": "1", "b": "1", "c": "1"}
    write(tmp_path, a="3")
    assert seen(tmp_path) == {"a": "3"}


def test_files_are_staged_with_their_folders_access_and_keep_their_own(tmp_path):
    (tmp_path / "plain").mkdir()
    write(tmp_path / "out", a="1")
    (tmp_path / "out/a").chmod(0o600)
    with writing.folder(tmp_path / "out") as stage:
        (stage / "a").write_text("2")
        assert {own.stat().st_mode for own in (stage, stage.parent)} == {
            (tmp_path / "plain").stat().st_mode
        }
    assert (tmp_path / "out/a").stat().st_mode & 0o777 == 0o600


def test_a_killed_runs_folder_is_removed_by_the_next_but_a_live_ones_is_not(tmp_path):
    killed = f"""
import os
from kingpost.runtime import writing
with writing.folder({str(tmp_path)!r}):
    os._exit(1)"""
    subprocess.run([sys.executable, "-c", killed], check=False)
    assert len(list(tmp_path.iterdir())) == 1
    with writing.folder(tmp_path) as stage:
        write(tmp_path, a="1")
        (stage / "b").write_text("2")
    assert seen(tmp_path) == {"b": "2"}


def test_a_report_keeps_the_earlier_reports_table_that_was_its_input(tmp_path):
    write(tmp_path, **{"curve.csv": "t,y\n1,9\n2,9\n3,4\n4,7\n5,9\n6,9\n"})
    curve = kingpost.read_table(tmp_path / "curve.csv")
    kingpost.measure_resilience(curve, performance="y", time="t").write_report(tmp_path)
    assert (tmp_path / "curve.csv").exists()


@pytest.mark.parametrize("renames", range(8))
def test_a_kill_between_renames_leaves_no_mix_and_no_page_without_its_files(tmp_path, renames):
    names = "a.csv", "report.html", "z.svg"
    write(tmp_path, **dict.fromkeys(names, "old"))
    script = f"""
import itertools, os, pathlib
from kingpost.runtime import writing
replace, count = pathlib.Path.replace, itertools.count()
pathlib.Path.replace = lambda *paths: os._exit(9) if next(count) == {renames} else replace(*paths)
with writing.folder({str(tmp_path)!r}) as stage:
    for name in {names}:
        (stage / name).write_text("new")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    left = {name: (tmp_path / name).read_text() for name in names if (tmp_path / name).exists()}
    assert len(set(left.values())) <= 1
    assert ("report.html" in left) == (len(left) == 3)
    write(tmp_path, **dict.fromkeys(names, "next"))
    assert seen(tmp_path) == dict.fromkeys(names, "next")


def test_runs_into_one_folder_take_turns(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda run: write(tmp_path, **dict.fromkeys("abcdef", str(run))), range(40)))
    assert len(seen(tmp_path)) == 6
    assert len(set(seen(tmp_path).values())) == 1
