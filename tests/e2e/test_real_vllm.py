"""The recordings of vLLM on an H100 keep showing what docs/real-vllm.md says of them."""

import runpy
import statistics

import pytest
from conftest import ROOT

RUN = ROOT / "examples" / "runs" / "h100-vllm-7b"
PROBE = ROOT / "examples" / "runs" / "h100-vllm-7b-probe"


@pytest.mark.parametrize("run", [RUN, PROBE], ids=["rates", "probe"])
def test_a_healthy_server_is_valid_with_its_own_counters_judged(tokwatt, run):
    for level in tokwatt.json("analyze", run)["levels"]:
        judged = {condition["name"] for condition in level["conditions"]}
        assert {"no_other_client", "no_stall", "token_counts_agree", "readings_plausible"} <= judged


def test_one_minute_projects_the_whole_level(tokwatt):
    whole, quick = (tokwatt.json("analyze", RUN, *flags)["levels"] for flags in ([], ["--quick"]))
    for full, first, tolerance in zip(whole, quick, (0.04, 0.02), strict=True):
        assert (full["warmup"]["outcome"], first["warmup"]["outcome"]) == ("converged", "projected")
        truth, projected = (level["energy"]["j_per_token_at_rate"] for level in (full, first))
        assert projected["value"] == pytest.approx(truth["value"], rel=tolerance)
        assert projected["low"] <= truth["value"] <= projected["high"]


def test_only_a_quick_level_speaks_of_projection(tokwatt):
    assert "projected" not in tokwatt.run("analyze", RUN).stdout.lower()
    assert "PROJECTED" in tokwatt.run("analyze", RUN, "--quick").stdout


def test_a_probe_predicts_two_other_rates(tokwatt):
    tokwatt.run("calibrate", PROBE, "--out", "h100.json")
    levels = tokwatt.json("analyze", RUN, "--constants", "h100.json")["prediction"]["levels"]
    errors = [level[figure]["error"] for level in levels for figure in ("tpot_ms", "power_w", "j_per_token")]
    assert errors == pytest.approx([0] * 6, abs=0.04)


def test_the_table_of_its_levels_can_be_scored(tokwatt):
    points = tokwatt.json("calibrate", ROOT / "data" / "calibration" / "vllm-h100-served.csv", "--score")["points"]
    assert sum(point["quantity"] == "tpot_ms" for point in points) == 27


def test_the_shipped_constants_predict_the_levels_that_they_never_saw(tokwatt):
    bench = runpy.run_path(str(ROOT / "bench" / "planner" / "held_out.py"))
    rows = bench["held_out_levels"]()
    errors = [bench["errors_of"](bench["plan_of"](tokwatt.json, bench["as_arrived"](row)), row) for row in rows]
    fitted = [point for point in tokwatt.json("calibrate", "--score")["points"] if point["source"] == "tokwatt"]
    seen = {point["measured"] for point in fitted if point["quantity"] == "tpot_ms"}
    assert len(rows) == 36 and len(seen) == 10 and not seen & {float(row["tpot_ms"]) for row in rows}
    for figure, most in (("tpot_ms", 0.1), ("ttft_ms", 0.2), ("j_per_token", 0.1)):
        assert statistics.median(abs(error[figure]) for error in errors) < most, figure
    assert max(abs(error["tpot_ms"]) for error in errors) < 0.25


def test_the_cached_share_on_an_h100_is_predicted_on_both_sides_of_eviction(tokwatt):
    bench = runpy.run_path(str(ROOT / "bench" / "planner" / "held_out.py"))
    for row in bench["table_of"]("vllm-h100-eviction.csv"):
        plan = bench["plan_of"](tokwatt.json, row)
        assert plan["serving"]["cached_share"] == pytest.approx(float(row["cached_share"]), abs=0.05)


def test_one_h200_is_recommended_for_what_one_served(tokwatt):
    load = ("--model", "qwen2.5-7b", "--gpu", "h200-sxm", "--rate", 40)
    assert tokwatt.json("recommend", *load, "--goodput", "ttft:500", "tpot:50")["options"][0]["total_gpus"] == 1


def test_the_rates_that_overloaded_it_are_foreseen(tokwatt):
    for model, rate in (("qwen2.5-7b", 70), ("qwen3-30b-a3b", 30)):
        flags = ("--model", model, "--gpu", "h100-sxm", "--max-model-len", 8192, "--gpu-memory-utilization", 0.92)
        assert tokwatt.json("plan", *flags, "--rate", rate)["serving"]["overloaded"], model
