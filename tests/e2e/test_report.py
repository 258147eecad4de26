"""The report's contents. web/tests opens it in a browser."""

import csv
import json
import re
import statistics

import pytest
from conftest import ROOT

CAPTURE = ROOT / "examples" / "captures" / "h200-7b-20rps"
STUDIES = {
    "window": "grid: {rates: [10]}\nthresholds: {durations_s: [20, 50]}\nmeasure: {window: 120, output-len: 16}",
    "thermal": "grid: {rates: [5], arms: [cold]}\nmeasure: {window: 400, output-len: 16}",
    "compare": """\
grid: {concurrencies: [4], repeats: 2}
measure: {warmup: none, ramp: 2, window: 10, output-len: 16}
servers: [{name: short, command: [unused]}, {name: long, command: [unused], measure: {input-len: 4000}}]""",
}


def document(path):
    return json.loads(re.search(r'id="payload"[^>]*>(.*?)</script>', path.read_text())[1])


def blocks(report, kind):
    return [block for section in report["sections"] for block in section["blocks"] if block["kind"] == kind]


def test_the_timeline_holds_the_readings_the_phases_and_the_gate(tokwatt):
    tokwatt.run("report", CAPTURE, "--out", "report.html")
    (level,) = tokwatt.json("analyze", CAPTURE)["levels"]
    (timeline,) = blocks(document(tokwatt.folder / "report.html"), "time")
    phases = {phase["label"]: phase for phase in timeline["phases"]}
    assert {"idle", "warm-up", "ramp", "window 1", "window 3"} <= set(phases)
    assert phases["warm-up"]["to_s"] - phases["warm-up"]["from_s"] == pytest.approx(level["warmup"]["seconds"])
    marks = [rule["label"].split(",")[0] for panel in timeline["panels"] for rule in panel["rules"]]
    assert marks == ["power flat", "temperature settled", "throttle clear"]

    start_s, end_s = phases["window 1"]["from_s"], phases["window 3"]["to_s"]
    drawn = {
        panel["title"]: statistics.mean(
            value
            for time_s, value in zip(timeline["time_s"], panel["series"][0]["y"], strict=True)
            if start_s < time_s < end_s
        )
        for panel in timeline["panels"]
    }
    with (CAPTURE / "telemetry.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if start_s < float(row["time_s"]) < end_s]
    assert drawn["Power"] == pytest.approx(statistics.mean(float(row["power_w"]) for row in rows), rel=0.002)
    assert drawn["Output"] == pytest.approx(level["output_tokens_per_s"], rel=0.005)


@pytest.mark.parametrize("kind", STUDIES)
def test_a_study_leaves_the_report_that_the_command_gives_again(tokwatt, kind):
    (tokwatt.folder / "study.yaml").write_text(f"name: small\nstudy: {kind}\nhypotheses: It holds.\n{STUDIES[kind]}\n")
    study = tokwatt.json("study", "run", "study.yaml", "--demo", "--seed", 1, "--out", "run")
    tokwatt.run("report", "run", "--out", "again.html")
    report = document(tokwatt.folder / "run" / "report.html")
    assert report == document(tokwatt.folder / "again.html")
    assert "**Hypothesis:** It holds." in report["markdown"]

    table = blocks(report, "table")[0]
    assert table["title"].endswith("(simulated)")
    row = {column["label"]: cell["value"] for column, cell in zip(table["columns"], table["rows"][0], strict=True)}
    if kind == "window":
        assert row["50 s"] == study["rates"][0]["durations"][1]["mean_cov"]
    elif kind == "thermal":
        assert row["Temperature settles"] == study["cells"][0]["temperature_settle_s"] > 0
    else:
        assert row["long"] == study["diffs"][0]["comparisons"][0]["b"] > row["short"]


def test_markdown_goes_to_a_file_or_the_terminal(tokwatt):
    assert tokwatt.json("report", CAPTURE, "--out", "run.md")["file"] == "run.md"
    text = tokwatt.run("report", CAPTURE, "--markdown").stdout
    assert text == (tokwatt.folder / "run.md").read_text()
    assert text.index("**Valid.**") < text.index("| 20 req/s | valid |")


def test_a_report_replaces_no_other_kind_of_file(tokwatt):
    (tokwatt.folder / "run.sqlite").write_text("hours of GPU time")
    assert "run.sqlite" in tokwatt.run("report", CAPTURE, "--out", "run.sqlite", status=2).stderr
    assert (tokwatt.folder / "run.sqlite").read_text() == "hours of GPU time"


def test_levels_with_unlike_answers_stand_at_their_throughput(tokwatt):
    tokwatt.run("report", ROOT / "examples" / "runs" / "h100-7b-probe", "--out", "probe.html")
    energy = blocks(document(tokwatt.folder / "probe.html"), "chart")[0]
    assert energy["x"]["unit"] == "tok/s"
    assert energy["series"][0]["x"] == sorted(energy["series"][0]["x"])
