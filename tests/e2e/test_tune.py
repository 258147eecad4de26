"""`tune` in virtual time. test_tune_live.py has real processes and power limits."""

import json

import pytest
from stand_ins import warnings

LOAD = ["--rate", 5, "--output-len", 64, "--seed", 1]
TARGETS = ["--goodput", "ttft:500", "tpot:12"]
LIMIT = ["--power-limit", "250:700"]


def tune(tokwatt, *flags, **expected):
    return tokwatt.json("tune", "--demo", *flags, "--out", "run", **expected)


def test_the_saving_comes_from_fresh_interleaved_warmed_runs_and_holds_when_measured_again(tokwatt):
    result = tune(tokwatt, *LOAD, *TARGETS, *LIMIT, "--vary", "max-num-seqs=0,1", "--price-per-kwh", 0.2)
    best, baseline, saving = result["best"], result["baseline"], result["saving"]
    assert result["verdict"] == "saving" and result["simulated"] and len(result["trials"]) <= 20
    assert (baseline["power_limit_w"], best["settings"]) == (700, {"max-num-seqs": None})
    assert 0.2 < saving["low"] < saving["value"] < saving["high"]
    assert saving["value"] == pytest.approx(1 - best["j_per_token"]["value"] / baseline["j_per_token"]["value"])

    # Screens share their arrivals, and confirming runs do not.
    def arrivals(trials):
        return {trial["level"]["requests"]["ok"] for trial in trials if trial["level"]}

    runs = result["confirmation"]
    assert len(arrivals(trial for trial in result["trials"] if trial["stage"] == "screen")) == 1 < len(arrivals(runs))
    assert [run["power_limit_w"] == 700 for run in runs] == [False, True, True, False, False, True]
    assert {run["level"]["warmup"]["outcome"] for run in runs} == {"converged"}
    (refused,) = [trial for trial in result["trials"] if trial["failure"]]
    assert refused["settings"] == {"max-num-seqs": "0"} and refused["j_per_token"] is None

    again = ["--demo", "--demo-power-limit", best["power_limit_w"], *LOAD[:4], *TARGETS, "--seed", 2]
    (level,) = tokwatt.json("measure", *again)["levels"]
    assert level["goodput"]["met"]
    assert level["energy"]["j_per_token_at_rate"]["value"] == pytest.approx(best["j_per_token"]["value"], rel=0.02)

    year = result["saving_per_year"]
    saved_w = (baseline["j_per_token"]["value"] - best["j_per_token"]["value"]) * 5 * 64
    assert year["kwh"]["value"] == pytest.approx(saved_w * 8.766, rel=0.05)
    assert year["money"]["low"] == pytest.approx(0.2 * year["kwh"]["low"])
    assert result["commands"]["serve"] == f"tokwatt simulate --demo-power-limit {best['power_limit_w']:g}"

    assert json.loads((tokwatt.folder / "run/tune.json").read_text()) == result
    assert "Energy against TPOT (simulated)" in (tokwatt.folder / "run/report.html").read_text()
    report = tokwatt.run("report", "run", "--markdown").stdout
    assert f"saves {100 * saving['value']:.1f}" in report and report.count("| confirm |") == 6
    assert tune(tokwatt, "--resume") == result


def test_targets_that_nothing_meets_are_an_answer(tokwatt):
    result = tune(tokwatt, *LOAD, *LIMIT, "--goodput", "tpot:2")
    assert (result["verdict"], result["saving"], result["confirmation"]) == ("targets_missed", None, [])
    assert result["best"] == result["baseline"] and not result["best"]["meets_targets"]
    assert "budget_too_short" not in warnings(result)


def test_an_overloaded_baseline_gives_way_to_a_setting_that_keeps_up(tokwatt):
    flags = ["--demo-max-num-seqs", 1, "--vary", "max-num-seqs=64", "--warmup", 30, "--window", 60]
    result = tune(tokwatt, *LOAD, *TARGETS, *flags)
    assert (result["verdict"], result["saving"]) == ("targets_met", None)
    assert result["best"]["settings"] == {"max-num-seqs": "64"} and not result["baseline"]["meets_targets"]


@pytest.mark.parametrize("budget_s", [1200, 2400])
def test_it_keeps_to_its_budget(tokwatt, budget_s):
    result = tune(tokwatt, *LOAD, *TARGETS, *LIMIT, "--vary", "max-num-seqs=8,16,32,64", "--budget", budget_s)
    assert result["verdict"] == "saving" and 0.7 * budget_s < result["spent_s"] <= budget_s


def test_it_takes_a_saved_workload_and_warns_of_its_peak(tokwatt):
    seen = {"tokwatt_workload": 1, "rate": 3, "peak_rate": 4.5, "input_len": "500", "output_len": "90"}
    (tokwatt.folder / "seen.json").write_text(json.dumps(seen))
    result = tune(tokwatt, "--workload", "seen.json", *TARGETS, *LIMIT, "--trials", 2, "--quick", "--seed", 1)
    level = result["trials"][0]["level"]
    assert (level["rate"], level["input_tokens_per_request"], level["output_tokens_per_request"]) == (3, 500, 90)
    assert "--rate 4.5" in warnings(result)["tuned_below_peak"]


def test_it_takes_conversations(tokwatt):
    talk = ["--rate", 1, "--turns", 3, "--think-time", 2, "--output-len", 48, "--seed", 1]
    result = tune(tokwatt, *talk, *TARGETS, *LIMIT, "--trials", 4, "--repeats", 2)
    assert result["verdict"] == "saving"
    assert all(trial["level"]["conversations"]["completed"] > 20 for trial in result["trials"])


def test_the_planner_orders_the_candidates_where_it_knows_the_deployment(tokwatt):
    def first_tried(*flags):
        flags = (*LOAD, *TARGETS, "--vary", "max-num-seqs=1,2,64", "--trials", 2, "--quick", *flags)
        return tokwatt.json("tune", "--demo", *flags)["trials"][1]["settings"]["max-num-seqs"]

    assert first_tried() == "1"
    assert first_tried("--deployment", "model=qwen2.5-7b,gpu=h100-sxm") == "64"


def test_a_warm_up_that_was_cut_short_is_disclosed(tokwatt):
    result = tune(tokwatt, *LOAD, *TARGETS, *LIMIT, "--trials", 2, "--warmup", 20, "--window", 30)
    assert "no_equilibrium_claim" in warnings(result)


def test_a_resume_refuses_another_search(tokwatt):
    result = tune(tokwatt, *LOAD, *LIMIT, "--trials", 2, "--quick", "--repeats", 1)
    assert {"no_targets", "projected", "run_to_run_unknown"} <= warnings(result).keys()
    for flags, cause in ((["--power-limit", "300:700"], "--power-limit"), (["--rate", 6], "rates")):
        assert cause in tokwatt.run("tune", "--resume", "--out", "run", *flags, status=2).stderr
    assert "tokwatt tune" in tokwatt.run("measure", "--resume", "--out", "run", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--demo", "--rate", 5], "nothing to search"),
        (["--demo", "--rate", "5,10", *LIMIT], "one steady load"),
        (["--demo", "--rate", "auto", *LIMIT], "one steady load"),
        (["--demo", "--rate", 5, "--power-limit", "100:700"], "200:700"),
        (["--demo", "--rate", 5, "--vary", "enforce-eager"], "no flag --enforce-eager"),
        (["--demo", "--rate", 5, *LIMIT, "--budget", "2m"], "Raise --budget"),
        (["--demo", "--rate", 5, *LIMIT, "--sensor", "none"], "compares energy"),
        (["--demo", "--rate", 5, *LIMIT, "--serve", "true"], "no --serve"),
        (["--url", "127.0.0.1:1", "--rate", 5, *LIMIT], "Pass --serve"),
        (["--url", "127.0.0.1:1", "--rate", 5, "--vary", "a=1", "--serve", "cd x && y"], "no shell"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tokwatt, flags, cause):
    assert cause in tokwatt.run("tune", *flags, status=2).stderr
    assert not list(tokwatt.folder.iterdir())


def test_a_search_that_overloaded_the_server_is_bundled_as_valid_and_shows_every_flag(tokwatt):
    flags = ["--vary", "max-num-seqs=1,64", "--vary", "max-num-batched-tokens=512", "--power-limit", "250W:0.7kW"]
    printed = tokwatt.run(
        "tune", "--demo", "--rate", 20, "--output-len", 64, "--seed", 1, *TARGETS, *flags, "--out", "run"
    ).stdout
    assert "--max-num-seqs 64 --max-num-batched-tokens 512\n" in printed
    assert "trials_of_a_search" in warnings(tokwatt.json("analyze", "run", status=3))
    assert tokwatt.json("bundle", "run", "--out", "run.zip")["runs"][0]["valid"]
