import json
from pathlib import Path

from typer.testing import CliRunner

from kingpost.cli import app
from kingpost.cli.demo import _preface
from kingpost.failures.critical import examination


def test_the_demo_tells_one_story_and_owns_up_to_the_truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    judged, judge = [], examination.judge
    monkeypatch.setattr(examination, "judge", lambda *own: judged.append(own) or judge(*own))
    done = CliRunner().invoke(app, ["demo", "--json"], catch_exceptions=False)
    document = json.loads(done.stdout)
    truth = document["truth"]
    named = {part["name"] for part in document["critical"]["components"] if part["critical"]}
    assert (len(truth["critical"]), len(judged)) == (10, 1)
    assert document["explain"]["suspects"][0]["name"] in ("bearing", "vibration")
    assert document["risk"]["units"][0]["signals"][0] == "vibration"
    hours = sum(own["duration"] for own in document["critical"]["episodes"])
    assert document["downtime"]["hours"] == hours
    assert named == {*truth["found"], *truth["wrongly_named"]}
    assert len(truth["found"]) >= 8
    assert len(document["forecast"]["forecast"]) == 36
    assert document["allocate"]["plan"]["crews"] > 0
    page = (tmp_path / "kingpost-demo" / "report.html").read_text(encoding="utf-8")
    assert page.count("<section") == 8
    assert _preface(truth) in page


def test_mistakes_are_named():
    truth = {"critical": ["a", "b"], "found": ["a"], "missed": ["b"], "wrongly_named": ["z"]}
    assert _preface(truth).endswith(
        "1 of the 2 components that are really critical, missed b, and wrongly named z."
    )


def test_the_version_is_the_one_that_is_cited(command):
    cited = (Path(__file__).parents[2] / "CITATION.cff").read_text(encoding="utf-8")
    assert command("--version").stdout.replace("kingpost", "\nversion:") in cited
