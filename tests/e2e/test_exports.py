"""Exports and --csv, read as a script would, and a run on other prices and targets."""

import csv
import io
import json
import statistics
from collections import Counter
from datetime import datetime

import pytest
from conftest import ROOT
from mock_server import MockServer, measure

SHORT = ["--demo", "--seed", 1, "--idle", 2, "--warmup", 10, "--ramp", 5, "--window", 20, "--windows", 2]
H200 = ROOT / "examples" / "captures" / "h200-7b-20rps"


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def exported(tokwatt, source, *flags):
    tokwatt.run("export", source, "--out", "csv", *flags)
    return {file.stem: rows_of(file.read_text()) for file in (tokwatt.folder / "csv").glob("*.csv")}


def check_window_rows(tables, result):
    counted = [row for row in tables["requests"] if row["phase"] == "window"]
    assert len(counted) == sum(sum(level["requests"].values()) for level in result["levels"]) > 0
    for level in result["levels"]:
        rows = [row for row in counted if int(row["level"]) == level["index"]]
        assert Counter(row["outcome"] for row in rows) == +Counter(level["requests"])
        for row in rows:
            window = level["windows"][int(row["window"])]
            assert window["from_s"] <= float(row["arrival_s"]) < window["to_s"]
        for name in ("ttft_ms", "tpot_ms", "e2e_ms"):
            values = [float(row[name]) for row in rows if row[name]]
            cuts = statistics.quantiles(values, n=100, method="inclusive")
            figures = [level[name][statistic] for statistic in ("mean", "p50", "p90", "p99")]
            assert [statistics.mean(values), cuts[49], cuts[89], cuts[98]] == pytest.approx(figures, rel=1e-9)


def test_an_export_marks_what_the_result_counts(tokwatt):
    result = tokwatt.json("measure", *SHORT, "--concurrency", "8,16", "--out", "run")
    tables = exported(tokwatt, "run")
    check_window_rows(tables, result)
    assert {row["phase"] for row in tables["requests"]} == {"warmup", "ramp", "window"}
    assert {"idle", "warmup", "ramp", "window", "drain"} <= {row["phase"] for row in tables["telemetry"]}
    last = tables["requests"][-1]
    arrived_unix_s = datetime.fromisoformat(last["arrival_utc"]).timestamp()
    assert arrived_unix_s - result["run"]["started_unix_s"] == pytest.approx(float(last["arrival_s"]), abs=1e-5)
    for level, row in zip(result["levels"], tables["levels"], strict=True):
        assert (int(row["concurrency"]), row["rate"], row["simulated"]) == (level["concurrency"], "", "true")
        assert float(row["j_per_token"]) == level["energy"]["j_per_token"]
        assert float(row["ttft_p99_ms"]) == level["ttft_ms"]["p99"]
        readings = [one for one in tables["telemetry"] if (one["level"], one["phase"]) == (row["level"], "window")]
        mean_w = statistics.mean(float(one["power_w"]) for one in readings)
        assert mean_w == pytest.approx(level["energy"]["mean_power_w"], rel=0.01)
    assert rows_of(tokwatt.run("analyze", "run", "--csv").stdout) == tables["levels"]
    assert tokwatt.json("analyze", "csv") == result


@pytest.mark.parametrize("span", [[], ["--from", 100, "--to", 400]], ids=["found", "given"])
def test_a_capture_gets_the_windows_that_analysis_finds(tokwatt, span):
    tables = exported(tokwatt, H200, *span)
    check_window_rows(tables, tokwatt.json("analyze", H200, *span))
    assert {row["arrival_utc"] for row in tables["requests"]} == {""}


def test_a_level_that_was_measured_again_counts_once(tokwatt):
    (tokwatt.folder / "run").mkdir()
    stored = ROOT / "tests" / "release" / "runs" / "interrupted" / "run.sqlite"
    (tokwatt.folder / "run" / "run.sqlite").write_bytes(stored.read_bytes())
    result = tokwatt.json("measure", "--resume", "--out", "run")
    tables = exported(tokwatt, "run")
    check_window_rows(tables, result)
    assert {row["phase"] for row in tables["requests"] if row["level"] == "1"} == {"left_out"}


@pytest.mark.parametrize(
    ("command", "rows", "column"),
    [
        ("plan --model llama-3.1-8b --gpu h100-sxm", lambda found: [found["serving"]], "tpot_ms"),
        ("compare --model llama-3.1-8b --gpu h100-sxm --gpus 2", lambda found: found["rows"], "j_per_token"),
        (
            "recommend --model llama-3.1-8b --gpu h100-sxm --rate 5 --goodput ttft:500",
            lambda found: found["options"],
            "total_gpus",
        ),
        ("calibrate --constants reference", lambda found: found["points"], "error"),
        ("catalog links", lambda found: found["links"], "bandwidth_gb_per_s"),
        (f"study window {H200}", lambda found: found["rates"][0]["durations"], "mean_cov"),
        (f"study thermal {H200}", lambda found: found["cells"], "bias"),
        (f"diff {H200} {H200}", lambda found: found["comparisons"], "a"),
    ],
    ids=lambda value: value.split(" /")[0].split(" -")[0] if isinstance(value, str) else "",
)
def test_csv_holds_the_figures_of_the_json(tokwatt, command, rows, column):
    table = rows_of(tokwatt.run(*command.split(), "--csv").stdout)
    assert table
    expected = [row.get(column) for row in rows(tokwatt.json(*command.split()))]
    assert [float(row[column]) if row[column] else None for row in table] == expected


def test_a_study_prints_its_comparisons_with_the_servers_names(tokwatt):
    (tokwatt.folder / "p.yaml").write_text(
        "{name: s, study: compare, hypotheses: [x], grid: {concurrencies: [4]}, measure: {warmup: none, window: 20},"
        " servers: [{name: plain}, {name: '=1+1'}]}"
    )
    command = ["study", "run", "p.yaml", "--demo", "--seed", 1, "--csv"]
    assert [row["server"] for row in rows_of(tokwatt.run(*command, "--dry-run").stdout)] == ["plain", "'=1+1"]
    table = rows_of(tokwatt.run(*command, "--out", "study").stdout)
    (diff,) = json.loads((tokwatt.folder / "study" / "study.json").read_text())["diffs"]
    assert [(row["server_a"], row["server_b"], float(row["b"])) for row in table] == [
        ("plain", "'=1+1", one["b"]) for one in diff["comparisons"]
    ]
    checks = tokwatt.json("analyze", "study", "--require", "ttft_p50_ms<=500", "--junit", "gate.xml")["requirements"]
    assert [check["label"] for check in checks["checks"]] == ["plain", "=1+1"]
    assert "at plain, concurrency 4" in (tokwatt.folder / "gate.xml").read_text()


def test_a_servers_error_is_guarded_in_an_export_and_reads_back_as_it_was(tokwatt):
    def answer(exchange):
        exchange.reply(400, {"error": "no; =1+1;'x'"}) if exchange.number == 3 else exchange.answer_well()

    with MockServer(answer) as server:
        measure(tokwatt, server, "--out", "run", count=8, status=3)
    first = exported(tokwatt, "run")["requests"]
    assert any(row["error"].endswith("no; '=1+1;''x'") for row in first)
    (tokwatt.folder / "csv").rename(tokwatt.folder / "first")
    assert exported(tokwatt, "first")["requests"] == first


def test_there_is_one_form_of_output_and_an_error_prints_no_table(tokwatt):
    assert "excludes" in tokwatt.run("analyze", H200, "--csv", "--markdown", status=2).stderr
    assert "excludes" in tokwatt.run("analyze", H200, "--csv", "--json", status=2).stderr
    assert tokwatt.run("catalog", "--csv", status=2).stdout == ""


@pytest.mark.parametrize("api", ["completions", "embeddings"])
def test_a_repriced_run_equals_one_measured_at_that_price(tokwatt, api):
    terms = ["--price-per-kwh", 0.12, "--co2-g-per-kwh", 350, "--goodput", "e2el:1500", "--attainment", "90%"]
    load = [*SHORT, "--concurrency", 8, "--api", api]
    priced = tokwatt.json("measure", *load, *terms, "--out", "priced")
    plain = tokwatt.json("measure", *load, "--price-per-kwh", 9, "--out", "plain")
    repriced = tokwatt.json("analyze", "plain", *terms)
    assert repriced["levels"] == priced["levels"] != plain["levels"]
    assert repriced["levels"][0]["energy"]["co2_g_per_million_tokens"] > 0
    assert repriced["run"]["price_per_kwh"] == 0.12
    assert tokwatt.json("analyze", "plain") == plain
