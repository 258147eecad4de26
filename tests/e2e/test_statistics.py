"""The gate under lumpy load, --quick, and what is said beside an interval."""

import json
import re

import pytest
from conftest import ROOT

LONG_PROMPTS = ["measure", "--demo", "--input-len", 30000, "--output-len", 400, "--window", 60, "--windows", 1]
QUICK = ["measure", "--demo", "--quick", "--seed", 1]
PRICED = ["--price-per-kwh", 0.36, "--co2-g-per-kwh", 360]
EXAMPLES = ROOT / "examples"


def warmed_up(level):
    return next(condition for condition in level["conditions"] if condition["name"] == "warmed_up")


def codes(document):
    return {warning["code"] for warning in document["warnings"]}


def at_rate(level):
    return level["energy"]["j_per_token_at_rate"]


def test_the_default_gate_opens_under_long_prompts(tokwatt):
    (level,) = tokwatt.json(*LONG_PROMPTS, "--rate", 0.4, "--seed", 1, "--out", "run")["levels"]
    assert (level["warmup"]["outcome"], level["warmup"]["gate"]) == ("converged", "load_adjusted")
    assert level["warmup"]["seconds"] < 400
    assert {signal["state"] for signal in level["warmup"]["signals"].values()} == {"met"}
    assert tokwatt.json("analyze", "run")["levels"] == [level]


def test_the_published_gate_times_out_there_and_says_why(tokwatt):
    flags = ["--rate", 0.4, "--seed", 1, "--warmup", "published", "--warmup-timeout", 400]
    (level,) = tokwatt.json(*LONG_PROMPTS, *flags, status=3)["levels"]
    assert (level["warmup"]["outcome"], level["warmup"]["gate"]) == ("timed_out", "published")
    assert "the load itself swings the temperature" in warmed_up(level)["detail"]
    assert "--warmup gate" in warmed_up(level)["remedy"]


def test_the_gate_stays_shut_on_a_throttling_gpu(tokwatt):
    flags = ["--rate", 0.4, "--seed", 1, "--demo-gpu", "hot", "--warmup-timeout", 400]
    (level,) = tokwatt.json(*LONG_PROMPTS, *flags, status=3)["levels"]
    assert level["warmup"]["outcome"] == "timed_out"
    assert "cooling" in warmed_up(level)["remedy"]


def test_a_run_of_the_release_keeps_the_published_gate(tokwatt):
    (level,) = tokwatt.json("analyze", EXAMPLES / "runs" / "h100-7b-10rps")["levels"]
    assert (level["warmup"]["gate"], level["warmup"]["seconds"]) == ("published", 252)


def test_quick_takes_a_minute_a_level_and_projects_cold_and_warm_starts(tokwatt):
    quick = tokwatt.json(*QUICK, "--rate", "30,10")
    whole = tokwatt.json("measure", "--demo", "--seed", 2, "--rate", "30,10", "--window", 60, "--out", "whole")
    assert (quick["projected"], whole["projected"]) == (True, False)
    for level, truth in zip(quick["levels"], whole["levels"], strict=True):
        assert level["stop_s"] - level["start_s"] == pytest.approx(60)
        assert (level["warmup"]["outcome"], level["warmup"]["equilibrium"]) == ("projected", False)
        assert at_rate(level)["value"] == pytest.approx(at_rate(truth)["value"], rel=0.02)
        assert at_rate(level)["low"] < at_rate(truth)["value"] < at_rate(level)["high"]


def test_analyze_quick_says_what_measure_quick_would_have(tokwatt):
    (quick,) = tokwatt.json(*QUICK, "--rate", 10, "--out", "quick")["levels"]
    tokwatt.run("measure", "--demo", "--seed", 1, "--rate", 10, "--warmup", 60, "--window", 10, "--out", "whole")
    (replayed,) = tokwatt.json("analyze", "whole", "--quick")["levels"]
    assert at_rate(replayed) == pytest.approx(at_rate(quick), rel=1e-3)
    assert replayed["requests"] == quick["requests"]
    assert tokwatt.json("analyze", "quick", "--quick")["levels"] == [quick]


@pytest.mark.parametrize("source", ["captures/h200-7b-20rps", "runs/h100-7b-10rps-precision"])
def test_quick_holds_on_real_levels_that_did_not_set_its_constants(tokwatt, source):
    truth = at_rate(tokwatt.json("analyze", EXAMPLES / source)["levels"][0])["value"]
    projected = at_rate(tokwatt.json("analyze", EXAMPLES / source, "--quick")["levels"][0])
    assert projected["value"] == pytest.approx(truth, rel=0.02)
    assert projected["low"] < truth < projected["high"]


def test_a_projection_is_labelled_wherever_it_goes(tokwatt):
    served = ["--deployment", "model=qwen2.5-7b,gpu=h100-sxm"]
    assert "PROJECTED" in tokwatt.run(*QUICK, "--concurrency", "8,32", *served, "--out", "run").stdout
    assert "Energy at concurrency 32, projected" in tokwatt.run("report", "run", "--markdown").stdout
    assert "Energy at concurrency 32, projected" in (tokwatt.folder / "run" / "report.html").read_text()
    assert "PROJECTED" in tokwatt.run("diff", "run", "run").stdout
    assert tokwatt.json("diff", "run", "run")["projected"]
    assert "projected" in codes(tokwatt.json("export", "run", "--out", "csv"))
    assert tokwatt.json("analyze", "csv")["projected"]
    assert "power_left_out" in codes(tokwatt.json("calibrate", "run"))


def test_a_saved_result_keeps_the_projection_apart_from_what_was_seen(tokwatt):
    (level,) = tokwatt.json(*QUICK, "--rate", 10, "--save-result", "--result-filename", "saved.json")["levels"]
    saved = json.loads((tokwatt.folder / "saved.json").read_text())
    assert saved["projected"]
    assert saved["j_per_token"] == level["energy"]["j_per_token"] != at_rate(level)["value"]
    assert saved["j_per_token_at_rate"] == at_rate(level)["value"]


def test_nothing_is_projected_without_a_sensor(tokwatt):
    flags = ["--rate", 10, "--sensor", "none", "--save-result", "--result-filename", "saved.json", "--out", "run"]
    assert "PROJECTED" not in tokwatt.run(*QUICK, *flags).stdout
    assert "projected" not in codes(tokwatt.json("analyze", "run"))
    assert ", projected" not in tokwatt.run("report", "run", "--markdown").stdout
    assert not json.loads((tokwatt.folder / "saved.json").read_text())["projected"]


def test_only_the_quick_rows_of_a_mixed_run_are_called_projected(tokwatt):
    (tokwatt.folder / "s.yaml").write_text(
        "name: s\nstudy: compare\nhypotheses: x\ngrid: {rates: 10}\nservers:\n"
        "  - {name: brief, measure: {quick: true}}\n  - {name: whole, measure: {warmup: none, window: 30}}\n"
    )
    tokwatt.run("study", "run", "s.yaml", "--demo", "--seed", 1, "--out", "run")
    shown = tokwatt.run("analyze", "run").stdout
    assert "projected (95%)" not in shown
    assert re.findall(r"  valid(, projected)?  ", shown, re.MULTILINE) == [", projected", ""]


@pytest.mark.parametrize("flags", [["--warmup", "gate"], ["--precision", "2%"], ["--window", 30], ["--probe"]])
def test_quick_refuses_what_contradicts_it(tokwatt, flags):
    assert f"--quick and {flags[0]} do not go together" in tokwatt.run(*QUICK, *flags, status=2).stderr


def test_analyze_quick_takes_no_span(tokwatt):
    done = tokwatt.run("analyze", EXAMPLES / "captures" / "h200-7b-20rps", "--quick", "--from", 100, status=2)
    assert "--quick does not go with --from" in done.stderr


def test_cost_and_digits_follow_the_interval(tokwatt):
    capped = ["--demo", "--demo-gpu", "capped", "--rate", 20, "--precision", "2%", "--seed", 1, "--out", "run"]
    energy = tokwatt.json("measure", *capped, *PRICED)["levels"][0]["energy"]
    assert energy["cost_per_million_tokens"] == pytest.approx(energy["j_per_token_at_rate"]["value"] / 10)
    assert energy["co2_g_per_million_tokens_interval"]["high"] == pytest.approx(
        100 * energy["j_per_token_at_rate"]["high"]
    )
    assert energy["intervals_include_sensor_accuracy"] is False
    for shown in (tokwatt.run("analyze", "run").stdout, tokwatt.run("report", "run", "--markdown").stdout):
        assert "own accuracy" in shown
        assert max(map(len, re.findall(r"0\.0(8\d+)", shown))) == 3
