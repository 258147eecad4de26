"""`--power-limit` in `plan` and `compare`."""

import itertools
import runpy
import statistics

import pytest
from conftest import ROOT

QWEN = ("--model", "qwen3-32b", "--weights", "fp8", "--input-len", 1024)
H100 = ("plan", *QWEN, "--gpu", "h100-sxm")


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


@pytest.mark.parametrize("concurrency", [1, 64])
def test_a_lower_limit_is_kept_and_is_never_free(tokwatt, concurrency):
    limits = (700, 650, 500, 350, 200)
    plans = [tokwatt.json(*H100, "--concurrency", concurrency, "--power-limit", watts) for watts in limits]
    assert plans[0]["serving"] == tokwatt.json(*H100, "--concurrency", concurrency)["serving"]
    for watts, plan in zip(limits, plans, strict=True):
        assert plan["serving"]["power_w"] <= plan["error_bands"]["power_w"]["high"] <= watts
    for higher, lower in itertools.pairwise(plan["serving"] for plan in plans):
        assert lower["tpot_ms"] > higher["tpot_ms"] and lower["ttft_ms"] > higher["ttft_ms"]
    energy = [plan["serving"]["j_per_token"] for plan in plans]
    assert energy[3] < energy[0] < energy[4]
    assert ["power_limit_low" in codes(plan) for plan in plans] == [False, False, False, True, True]
    assert [plan["deployment"]["power_limit_w"] for plan in plans] == [None, *limits[1:]]
    assert plans[2]["commands"]["power_limit"] == "sudo nvidia-smi --power-limit 500"


@pytest.mark.parametrize("name", ["gpu", "h100-sxm"])
def test_a_lowered_rating_is_a_power_limit(tokwatt, name):
    lowered = tokwatt.json(*H100, "--set", f"{name}.tdp_w=300")
    assert lowered["serving"] == tokwatt.json(*H100, "--power-limit", 300)["serving"]
    assert "--power-limit 140 or more" in tokwatt.run(*H100, "--set", f"{name}.tdp_w=100", status=2).stderr


def test_a_limit_under_what_the_lowest_clocks_draw_is_said_to_be_overrun(tokwatt):
    low, higher = (tokwatt.json(*H100, "--concurrency", 64, "--power-limit", limit) for limit in ("140W", "0.2kW"))
    assert low["serving"]["power_w"] > 140 and higher["serving"]["power_w"] <= 200
    assert codes(low) - codes(higher) == {"power_limit_overrun"}


def test_limits_that_cannot_apply_say_so(tokwatt):
    assert "power_limit_unused" in codes(tokwatt.json(*H100, "--power-limit", 2000))
    unrated = ("plan", "--model", "qwen3-0.6b", "--gpu", "a10", "--power-limit", 100)
    assert "missing: tdp_w" in tokwatt.run(*unrated, status=2).stderr


def test_compare_limits_each_gpu_that_is_rated_higher(tokwatt):
    def rows(*flags):
        found = tokwatt.json("compare", "--model", "qwen3-1.7b", "--tp", 1, "--pp", 1, "--dp", 1, *flags)["rows"]
        return {row["preset"]: row for row in found}

    free, limited = rows(), rows("--power-limit", 180)
    assert limited["1x-l4"] == free["1x-l4"] and free["1x-l4"]["status"] == "ok"
    assert limited["1x-h100-sxm"]["power_limit_w"] == 180
    assert limited["1x-h100-sxm"]["output_tokens_per_s"] < 0.7 * free["1x-h100-sxm"]["output_tokens_per_s"]
    assert limited["1x-b200"]["status"] == "refused"


def test_the_shipped_constants_follow_the_sweeps_that_they_were_fitted_to(tokwatt):
    bench = runpy.run_path(str(ROOT / "bench" / "planner" / "power_limit.py"))
    ratios = bench["errors"](lambda *flags: tokwatt.json("plan", *flags)["serving"], bench["points"]())
    if_free = statistics.median(abs(1 / point.slowdown - 1) for point in ratios)
    assert statistics.median(abs(ratio - 1) for ratio in ratios.values()) < 0.6 * if_free
