"""The page is its user's alone, and reads only what they gave it."""

import os
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import requests

from benchmarks import sizes
from tests.inspect.test_shapes import stops


def upload(address, files, **headers):
    parts = [("files", pair) for pair in files.items()]
    return requests.post(
        address.replace("/?", "/upload?"), files=parts, headers=headers, timeout=60
    )


def test_only_the_token_from_the_pages_own_origin_and_host_is_admitted(address):
    base, own = address.partition("?")[0], urlsplit(address).netloc
    files = {"stops.csv": stops(20).to_csv(index=False)}
    refused = [
        requests.get(base),
        requests.get(f"{base}static/app.js"),
        requests.get(f"{base}?token=é"),
        requests.get(address[:-1]),
        requests.get(address, headers={"Host": own.replace("127.0.0.1", "other.example")}),
        upload(address, files, Origin="http://other.example"),
        upload(address, files, Origin="http://127.0.0.1:1"),
        upload(address, files, Origin="null"),
    ]
    assert [one.status_code for one in refused] == [403] * len(refused)
    assert not any(address[-20:] in one.text for one in refused)
    assert "20 events" in upload(address, files, Origin=f"http://{own}").text


@pytest.mark.parametrize(
    "line",
    [
        "fleet = '{private}'",
        "planned = '../../{relative}'",
        "names = '{private}'",
        "labels = '-'",
        "fleet = 'postgresql://127.0.0.1:{port}/db SELECT 1'",
        "fleet = 'sqlite:///{private} SELECT 1'",
    ],
)
def test_an_uploaded_study_opens_no_other_path_or_address(address, tmp_path, line):
    (private := tmp_path / "private.csv").write_text("pump,name\nhidden,hidden\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, relative = listener.getsockname()[1], private.relative_to(tmp_path.parents[2])
        study = (
            f"version = 1\nsources = ['{private}', 'http://127.0.0.1:{port}']\n[[questions]]\n"
            "command = 'downtime'\non = 'start'\noff = 'end'\nunit = 'pump'\n"
        ) + line.format(private=private, port=port, relative=relative)
        assert "Now the records" in upload(address, {"s.toml": study}).text
        shown = upload(address, {"s.toml": study, "stops.csv": stops(20).to_csv(index=False)})
        while "data-progress" in shown.text:
            shown = requests.get(shown.url)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "among the uploads" in shown.text or "only uploaded tables" in shown.text


def test_a_study_of_bare_times_and_units_is_answered(address):
    breaks, register = sizes.pipes(200, 100)
    study = "version = 1\nsources = ['breaks.csv']\n[[questions]]\ncommand = 'critical'\n"
    study += "time = 'start'\nunit = 'unit'\nfleet = 'pipes.csv'\n"
    tables = {"breaks.csv": breaks.to_csv(index=False), "pipes.csv": register.to_csv(index=False)}
    shown = upload(address, {"s.toml": study, **tables})
    while "data-progress" in shown.text:
        shown = requests.get(shown.url)
    assert (shown.status_code, "100 failures" in shown.text) == (200, True)


def test_an_upload_cannot_name_another_place(address, tmp_path):
    assert "20 events" in upload(address, {f"{tmp_path}/../x.csv": stops(20).to_csv()}).text
    assert not (tmp_path.parent / "x.csv").exists()


@pytest.mark.skipif(os.name == "nt", reason="it sends a POSIX signal")
def test_the_command_prints_its_address_and_removes_the_uploads_at_exit(tmp_path):
    stops(20).to_csv(tmp_path / "stops.csv", index=False)
    (temporary := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-m", "kingpost", "app", tmp_path / "stops.csv", "--no-browser"]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as app:
        try:
            assert "20 events" in requests.get(app.stdout.readline().strip(), timeout=60).text
            assert list(temporary.rglob("stops.csv"))
        finally:
            app.send_signal(signal.SIGTERM)
    assert not list(temporary.iterdir())
