import errno
import os
import signal
from pathlib import Path

import pytest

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
