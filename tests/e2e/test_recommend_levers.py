"""`recommend` across engines, formats, pools and power limits, and under a power budget."""

import itertools
import shlex

import pytest

TARGETS = ("--goodput", "ttft:2000", "tpot:50")
DEEPSEEK = ("recommend", "--model", "deepseek-v3", "--rate", 200, "--input-len", 2000, "--output-len", 500, *TARGETS)
QWEN = ("recommend", "--model", "qwen3-32b", "--rate", 60, "--input-len", 1024, *TARGETS)
H100 = (*QWEN, "--preset", "1x-dgx-h100", "--tp", 2)


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def picked(result, name="fewest_gpus"):
    return result["options"][result["picks"][name]]


def planned(tokwatt, option):
    return tokwatt.json(*shlex.split(option["commands"]["plan"])[1:])


def test_every_lever_under_a_budget(tokwatt):
    levers = [word for lever in ("engine", "weights", "kv", "mtp", "serving") for word in (f"--{lever}", "any")]
    result = tokwatt.json(*DEEPSEEK, *levers, "--power-budget", "200kW", "--pue", 1.2)
    options = result["options"]
    assert options[result["answer"]]["power_w"] <= 71e3
    assert all(1.2 * option["power_w"] <= option["facility_w"] <= 200e3 for option in options)
    assert result["search"]["simulated"] < result["search"]["candidates"] / 10
    assert "lower_precision" in codes(result) and options[result["answer"]]["lower_precision"]
    as_published = options[result["alternatives"]["checkpoint_precision"]]
    assert (as_published["weights"], as_published["kv"]) == ("fp8", "bf16")
    assert [lever["flag"] for lever in result["not_tried"]] == ["--power-limit any"]
    assert {row["gpu"]: row["status"] for row in result["blocked"]}["h100-sxm"] == "over_budget"
    for option in (option for option in options if option["frontier"]):
        plan = planned(tokwatt, option)
        assert plan["serving"]["power_w"] * option["replicas"] == pytest.approx(option["power_w"])
        assert plan["launch"] == option["launch"]


def test_a_list_finds_the_best_of_its_values(tokwatt):
    values = (("vllm", "sglang"), ("bf16", "fp8"))
    alone = [
        picked(tokwatt.json(*H100, "--engine", engine, "--weights", weights), "least_energy")
        for engine, weights in itertools.product(*values)
    ]
    result = tokwatt.json(*H100, "--engine", "vllm,sglang", "--weights", "bf16,fp8")
    assert picked(result, "least_energy")["power_w"] == min(option["power_w"] for option in alone)
    assert tokwatt.json(*shlex.split(result["command"])[1:])["options"] == result["options"]
    for key, listed in zip(("engine", "weights"), values, strict=True):
        assert {option[key] for option in result["options"]} == set(listed)
    for option in result["options"]:
        assert option["lower_precision"] == (option["weights"] == "fp8")
        assert (option["engine"] in option["commands"]["serve"]) and option["evidence"]["summary"]
        assert (option["commands"]["vllm_serve"] is None) == (option["engine"] != "vllm")


def test_a_power_limit_trades_gpus_for_watts(tokwatt):
    ask = ("recommend", "--model", "qwen3-32b", "--rate", 200, "--input-len", 1024, "--goodput", "ttft:5000")
    ask += ("--preset", "1x-dgx-h100", "--tp", 2, "--pp", 1)
    free = picked(tokwatt.json(*ask))
    result = tokwatt.json(*ask, "--power-limit", "any")
    frugal = picked(result, "least_energy")
    assert frugal["power_w"] < free["power_w"] and frugal["total_gpus"] > free["total_gpus"]
    assert frugal["commands"]["power_limit"] == f"sudo nvidia-smi --power-limit {frugal['power_limit_w']:.0f}"
    assert planned(tokwatt, frugal)["deployment"]["power_limit_w"] == frugal["power_limit_w"]
    assert picked(tokwatt.json(*H100, "--power-limit", "70%")) == picked(tokwatt.json(*H100, "--power-limit", 490))


def test_pools_are_sized_with_no_worker_to_spare(tokwatt):
    option = picked(tokwatt.json(*H100, "--serving", "disaggregated", "--headroom", "0%"))
    workers = {role: pool["workers"] for role, pool in option["pools"].items()}
    assert option["total_gpus"] == 2 * sum(workers.values()) == planned(tokwatt, option)["deployment"]["total_gpus"]
    assert option["attainment"] >= 0.99
    assert 60 <= option["max_rate"] < 60 * (1 + 1.5 / min(workers.values()))


def test_the_budget_limits_the_facility(tokwatt):
    result = tokwatt.json(*H100, "--pue", 1.5, "--price-per-kwh", 1)
    option = picked(result)
    assert option["facility_w"] == pytest.approx(1.5 * option["box"]["power_w"])
    assert option["facility_w"] < option["peak_facility_w"] <= 1.5 * option["box"]["rated_w"]
    assert option["cost_per_hour"] == pytest.approx(option["facility_w"] / 1000)
    tight = tokwatt.json(*H100, "--pue", 1.5, "--power-budget", f"{option['facility_w'] + 1}W")
    assert codes(tight) - codes(result) == {"peak_over_budget"}
    short = tokwatt.run(*H100, "--pue", 1.5, "--power-budget", f"{option['facility_w'] / 1000 - 0.1}kW", status=2)
    assert f"meeting the targets takes {option['total_gpus']} of them" in short.stderr


def test_the_least_energy_is_the_facilitys_only_where_every_host_is_known(tokwatt):
    ask = ("recommend", "--model", "llama-3.1-70b", "--weights", "fp8", "--rate", 30, "--input-len", 3000, "--pue", 1.2)
    ask += ("--output-len", 300, "--goodput", "ttft:1500", "tpot:40", "--gpu")
    for gpus, basis, watts in (("h200-sxm", "facility", "facility_w"), ("h200-sxm,b300", "gpus", "power_w")):
        result = tokwatt.json(*ask, gpus)
        assert result["energy_basis"] == basis
        assert picked(result, "least_energy")[watts] == min(option[watts] for option in result["options"])


def test_a_gpus_price_reaches_its_plan_and_one_with_none_is_named(tokwatt):
    ask = ("recommend", "--model", "qwen3-8b", "--rate", 10, *TARGETS, "--gpu", "h100-sxm,h200-sxm")
    result = tokwatt.json(*ask, "--price", "h200=3", "--price-per-kwh", 0.1)
    option = picked(result, "least_cost")
    cost = planned(tokwatt, option)["serving"]["cost_per_million_tokens"]["total"]
    assert cost == pytest.approx(option["cost_per_million_tokens"], rel=0.01)
    assert ["h100-sxm" in each["message"] for each in result["warnings"] if each["code"] == "unpriced"] == [True]


def test_no_option_is_allowed_more_than_its_plan_can_serve(tokwatt):
    ask = ("recommend", "--model", "qwen3-30b-a3b", "--gpu", "h200-sxm", "--rate", 3, "--turns", 8, "--think-time", 10)
    ask += ("--context-len", 6000, "--prefix-len", 2000, "--prefix-count", 20, "--goodput", "ttft:1500", "tpot:30")
    for option in tokwatt.json(*ask, "--tp", 2, "--pp", 2, "--engine", "any")["options"]:
        assert option["max_rate_per_replica"] < planned(tokwatt, option)["serving"]["max_rate"]


def test_a_missing_value_is_not_blamed_on_the_targets(tokwatt):
    ask = ("--model", "kimi-k2", "--gpu", "l40s")
    assert "missing: nic" in tokwatt.run("recommend", *ask, "--rate", 1, *TARGETS, status=2).stderr.splitlines()[-1]
    assert "also need a --nic" in tokwatt.run("plan", *ask, status=2).stderr


def test_a_node_with_no_rating_is_not_passed_off_as_free(tokwatt):
    ask = ("recommend", "--model", "qwen3-8b", "--rate", 2, *TARGETS, "--gpu", "rtx-5090", "--power-budget", "9kW")
    bare, whole = tokwatt.json(*ask), tokwatt.json(*ask, "--host-power", 150)
    assert (picked(bare)["facility_basis"], picked(whole)["facility_basis"]) == ("gpus", "nodes")
    assert codes(bare) - codes(whole) == {"facility_gpus_only"}
    assert picked(whole)["facility_w"] == pytest.approx(picked(bare)["power_w"] + 150 * picked(bare)["total_gpus"])


def test_racks_are_searched(tokwatt):
    best = {option["gpu"]: option for option in tokwatt.json(*DEEPSEEK)["options"] if option["best"]}
    assert best["gb200"]["total_gpus"] <= best["b200"]["total_gpus"]
    assert not best["gb200"]["handicaps"]


def test_a_gpu_that_its_presets_hold_back_is_marked(tokwatt):
    ask = ("recommend", "--model", "qwen3-32b", "--rate", 20, "--input-len", 1024, "--goodput", "ttft:500", "tpot:50")
    row = next(option for option in tokwatt.json(*ask)["options"] if option["gpu"] == "a100-pcie-80")
    assert "--gpu a100-pcie-80" in row["handicaps"][0]
    assert picked(tokwatt.json(*ask, "--gpu", "a100-pcie-80"))["total_gpus"] < row["total_gpus"]


def test_a_model_that_does_not_fit_is_offered_a_smaller_format(tokwatt):
    server = ("--model", "qwen3-32b", "--preset", "2x-rtx-4090")
    (row,) = tokwatt.json("recommend", *server, "--rate", 1, *TARGETS, status=2)["blocked"]
    refusal = tokwatt.run("plan", *server, status=2).stderr
    assert row["narrower_weights"] == "fp8" and "--weights fp8" in refusal and "--gpus 4" in refusal
    assert tokwatt.json("plan", *server, "--weights", "fp8")["memory"]["fits"]


def test_the_text_leads_with_the_answer_and_shows_progress(tokwatt):
    shown = tokwatt.run(*H100, "--weights", "any")
    assert shown.stdout.splitlines()[3].startswith("For the fewest GPUs")
    assert "--kv any" in shown.stdout and "--weights any" not in shown.stdout
    assert "simulating" in shown.stderr and "quality" in shown.stderr
    assert "simulating" not in tokwatt.run(*H100, "--weights", "any", "--quiet").stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--engine", "vllm,tgi"), "sglang"),
        (("--engine", "any", "--engine-version", "0.10"), "one engine"),
        (("--weights", "any,fp8"), "not both"),
        (("--kv", "fp8,fp7"), "fp7"),
        (("--mtp", "0,1"), "no MTP layer"),
        (("--mtp", "1.5,2"), "whole number"),
        (("--power-limit", "5%"), "--power-limit"),
        (("--serving", "pools"), "disaggregated"),
        (("--serving", "any", "--max-concurrency", 8), "caps each replica"),
        (("--power-budget", "200kWh"), "200kW"),
        (("--pue", 0.8), "--pue"),
    ],
)
def test_bad_levers_name_the_cause(tokwatt, flags, words):
    assert words in tokwatt.run(*H100, *flags, status=2).stderr
