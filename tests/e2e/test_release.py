"""What release 0.1.0 stored, printed and accepted still holds. tests/release says how each file was made."""

import contextlib
import json
import shutil
import sqlite3
from collections import defaultdict
from functools import reduce

import pytest
from conftest import ROOT

RELEASE = ROOT / "tests" / "release"
FLAGS = json.loads((RELEASE / "flags.json").read_text())
# What these hold depends on what tokwatt can tell, which a later one may tell better.
FINDINGS = {"warnings", "unchecked", "unknown"}


@pytest.fixture
def stored(tokwatt):
    """Runs tokwatt among copies of the release's files."""
    shutil.copytree(RELEASE, tokwatt.folder, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples" / "runs", tokwatt.folder / "examples")
    return tokwatt


def fields_of(document):
    """The names in each object, by its path. The items of a list share one path."""
    fields = defaultdict(set)

    def visit(value, path):
        if isinstance(value, list):
            for item in value:
                visit(item, f"{path}[]")
        elif isinstance(value, dict):
            fields[path] |= value.keys()
            for name in value.keys() - FINDINGS:
                visit(value[name], f"{path}.{name}")

    visit(document, "")
    return fields


def value_at(document, path):
    return reduce(lambda value, step: value[int(step) if step.isdigit() else step], path.split("."), document)


@pytest.mark.parametrize("file", sorted((RELEASE / "answers").iterdir()), ids=lambda file: file.stem)
def test_a_command_gives_the_fields_and_figures_that_the_release_gave(stored, file):
    released = json.loads(file.read_text())
    answer = stored.json(*released["command"].split(), status=released["status"])
    fields = fields_of(answer)
    lost = {f"{path}.{name}" for path, names in released["fields"].items() for name in {*names.split()} - fields[path]}
    assert not lost
    assert {path: value_at(answer, path) for path in released["figures"]} == pytest.approx(released["figures"])


def test_an_interrupted_run_resumes_as_it_was_set_up(stored):
    kept, cut = stored.json("analyze", "runs/interrupted", status=3)["levels"]
    assert (kept["ended_by"], cut["ended_by"]) == ("windows", "interrupted")
    result = stored.json("measure", "--resume", "--out", "runs/interrupted")
    first, second = result["levels"]
    assert first == kept
    assert (second["concurrency"], second["ended_by"]) == (4, "windows")
    assert (second["warmup"]["seconds"], second["ramp_s"]) == pytest.approx((5, 2))
    assert [window["to_s"] - window["from_s"] for window in second["windows"]] == pytest.approx([30, 30])
    assert (second["input_tokens_per_request"], second["output_tokens_per_request"]) == (100, 200)
    assert (result["run"]["seed"], result["run"]["price_per_kwh"]) == (7, 0.25)
    assert stored.json("analyze", "runs/interrupted") == result


def test_a_run_that_the_release_gated_goes_on_with_the_published_gate(stored):
    with contextlib.closing(sqlite3.connect(stored.folder / "runs" / "interrupted" / "run.sqlite")) as run, run:
        (info,) = [json.loads(text) for (text,) in run.execute("select document from outline where part = 'info'")]
        del info["settings_asked"]["--warmup"]
        info["settings_in_force"]["method"] |= {"warmup": "gate", "fixed_warmup_s": None}
        run.execute("update outline set document = ? where part = 'info'", [json.dumps(info)])
    for _ in range(2):
        result = stored.json("measure", "--resume", "--out", "runs/interrupted")
        warmup = result["levels"][1]["warmup"]
        assert (warmup["outcome"], warmup["gate"]) == ("converged", "published")
        assert result["run"]["segments"][-1]["settings"]["method"]["warmup"] == "published"


def test_a_study_resumes_and_says_which_server_it_cannot_check(stored):
    protocol = stored.folder / "compare.yaml"
    protocol.write_text(protocol.read_text().replace("repeats: 2", "repeats: 3"))
    result = stored.json("study", "run", protocol, "--resume", "--out", "runs/compare")
    assert {one["runs_b"] for one in result["diffs"][0]["comparisons"]} == {3}
    assert ["long" in one["message"] for one in result["deviations"] if one["code"] == "setup_unknown"] == [True]


def test_a_study_keeps_its_conclusion_in_its_report(stored):
    shown = stored.run("report", "runs/compare", "--markdown").stdout
    assert "Longer prompts cost more for each output token." in shown
    assert "+62.8" in shown


def test_a_defaults_file_sets_the_window_and_the_ramp(stored):
    flags = ["--concurrency", 1, "--warmup", "none", "--windows", 1, "--seed", 1]
    (level,) = stored.json("measure", "--demo", "--defaults", "defaults.json", *flags)["levels"]
    (window,) = level["windows"]
    assert (level["ramp_s"], window["to_s"] - window["from_s"]) == pytest.approx((0, 120))


@pytest.mark.parametrize("command", FLAGS)
def test_every_flag_is_still_accepted(tokwatt, command):
    def complaint(flag):
        # The unknown flag keeps the command from running, and shows how one that is not known is refused.
        return tokwatt.run(*command.split(), "--no-such-flag", flag, status=2).stderr

    for flag in FLAGS[command]["switches"].split():
        assert "not expected: --no-such-flag." in complaint(flag), flag
    for flag in FLAGS[command]["with_value"].split():
        assert " missing" in complaint(flag), flag
