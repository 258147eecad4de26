"""The report's contents. web/tests opens it in a browser."""

import csv
import json
import re
import signal
import statistics

import pytest
from conftest import ROOT
from test_measure import wait_for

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


@pytest.mark.parametrize(
    ("command", "name"),
    [(["report", CAPTURE], name) for name in ("run.sqlite", "NOTES.md", "index.html")] + [(["page"], "index.html")],
)
def test_a_file_is_replaced_only_if_the_same_command_wrote_it(tokwatt, command, name):
    notes = "# Notes\n\nHours of GPU time.\n\nAnd more.\n\n## Verdict\n\n**Valid.**\n"
    (tokwatt.folder / name).write_text(notes)
    assert name in tokwatt.run(*command, "--out", name, status=2).stderr
    assert (tokwatt.folder / name).read_text() == notes
    (tokwatt.folder / name).write_text("")
    for _ in range(2):
        tokwatt.run(*command, "--out", name)


def verdict_of(tokwatt, run):
    tokwatt.run("report", run, "--out", "verdict.html")
    (verdict,) = blocks(document(tokwatt.folder / "verdict.html"), "verdict")
    return verdict


def test_a_failure_is_headed_as_a_failure_in_whole_sentences(tokwatt):
    tokwatt.run(
        "measure", "--demo", "--rate", "10,70", "--warmup", 30, "--window", 30, "--seed", 1, "--out", "run", status=3
    )
    subjects = [finding["subject"] for finding in verdict_of(tokwatt, "run")["findings"]]
    assert "70 req/s: overloaded" in subjects
    markdown = tokwatt.run("report", "run", "--markdown").stdout
    assert re.search(r"\*\*70 req/s: overloaded\.\*\* The server is overloaded.*\. Lower the rate", markdown)


def test_a_valid_run_that_misses_its_targets_says_so_and_gives_its_energy(tokwatt):
    load = ["--rate", 40, "--goodput", "tpot:5", "--precision", "2%", "--seed", 1]
    (level,) = tokwatt.json("measure", "--demo", *load, "--out", "run")["levels"]
    verdict = verdict_of(tokwatt, "run")
    assert verdict["figures"][0]["figure"]["value"] == level["energy"]["j_per_token_at_rate"]["value"]
    assert verdict["figures"][0]["label"] == "Energy at 40 req/s"
    assert verdict["tone"] == "warn"
    assert [finding["subject"] for finding in verdict["findings"]] == ["40 req/s: latency targets missed"]


def test_a_headline_with_no_interval_says_so(tokwatt):
    tokwatt.run("measure", "--demo", "--trace", ROOT / "examples/workloads/trace.csv", "--seed", 1, "--out", "run")
    assert verdict_of(tokwatt, "run")["figures"][0]["figure"]["detail"] == "as it happened, with no interval"


@pytest.mark.parametrize(
    ("idle_s", "phase", "title"),
    [(60, "idle", "No level was measured"), (0, "concurrency 2  window", ", and 1 of the 3 planned never began")],
)
def test_the_verdict_names_an_interruption_and_the_levels_never_begun(tokwatt, simulator, idle_s, phase, title):
    server = ["--url", simulator["url"], "--sensor", simulator["sensor"], "--out", "run"]
    method = ["--idle", idle_s, "--warmup", "none", "--ramp", 0, "--window", 2, "--windows", 1, "--output-len", 8]
    with tokwatt.start("measure", *server, *method, "--concurrency", "1,2,3") as process:
        wait_for(process, phase)
        process.send_signal(signal.SIGINT)
        process.communicate()
    verdict = verdict_of(tokwatt, "run")
    assert verdict["title"].endswith(title)
    assert verdict["findings"][0]["subject"] == "The run was interrupted"
    assert "--resume" in verdict["findings"][0]["remedy"]


@pytest.mark.parametrize("study", ["window", "thermal"])
def test_a_study_names_the_run_behind_each_row(tokwatt, study):
    tokwatt.run("measure", "--demo", "--rate", 20, "--output-len", 16, "--seed", 1, "--out", "demo")
    tokwatt.run("report", CAPTURE, "demo", "--study", study, "--out", "study.html")
    table = blocks(document(tokwatt.folder / "study.html"), "table")[0]
    assert [row[0]["text"].split(",")[0] for row in table["rows"]] == [CAPTURE.name, "demo (simulated)"]


def test_levels_with_unlike_answers_stand_at_their_throughput(tokwatt):
    tokwatt.run("report", ROOT / "examples" / "runs" / "h100-7b-probe", "--out", "probe.html")
    energy = blocks(document(tokwatt.folder / "probe.html"), "chart")[0]
    assert energy["x"]["unit"] == "tok/s"
    assert energy["series"][0]["x"] == sorted(energy["series"][0]["x"])
