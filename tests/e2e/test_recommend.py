"""`recommend`: its tails against the simulated server, and its choice among deployments."""

import math
import runpy
import shlex

import pytest
from conftest import ROOT

TAILS = runpy.run_path(str(ROOT / "bench" / "recommend" / "tails.py"))
Case, known_steps, recommended, measured = (TAILS[name] for name in ("Case", "known_steps", "recommended", "measured"))
ASK = ["recommend", "--model", "llama-3.1-8b", "--rate", 120, "--input-len", 1024]
TARGETS = ["--goodput", "ttft:500", "tpot:30"]


@pytest.fixture
def run(tokwatt):
    return tokwatt.json


@pytest.mark.parametrize(
    "case", [Case(256, 64, "tpot:10"), Case(4096, 16, "ttft:400"), Case(1024, 32, "ttft:150 e2el:600")], ids=str
)
def test_the_simulated_server_meets_the_targets_at_the_allowed_rate_and_not_far_above(run, case):
    allowed = recommended(run, case, known_steps(case))["max_rate"]
    assert measured(run, case, allowed, 4000)["goodput"]["met"]
    assert not measured(run, case, allowed / 0.7, 4000)["goodput"]["met"]


def test_constants_fitted_to_the_probe_allow_a_rate_that_holds(run):
    run("measure", "--demo", "--seed", 1, "--probe", "--out", "probe")
    case = Case(256, 256, "ttft:500 tpot:10")
    allowed = recommended(run, case, TAILS["calibrated"](run, "probe"))["max_rate"]
    assert measured(run, case, allowed, 2000)["goodput"]["met"]
    assert not measured(run, case, allowed / 0.7, 2000)["goodput"]["met"]


def test_predicted_tails_are_those_of_the_simulated_server(run):
    case = Case(1024, 64, "ttft:9000")
    option, level = recommended(run, case, known_steps(case), 14), measured(run, case, 14, 6000)
    assert option["tpot_ms"]["tail"] == pytest.approx(level["tpot_ms"]["p99"], rel=0.12)
    assert option["ttft_ms"]["tail"] == pytest.approx(level["ttft_ms"]["p99"], rel=0.2)
    assert level["tpot_ms"]["p99"] > 1.4 * level["tpot_ms"]["mean"]


def test_every_option_meets_the_targets_with_no_replica_to_spare(tokwatt):
    options = tokwatt.json(*ASK, *TARGETS)["options"]
    assert len({option["gpu"] for option in options}) > 10
    for option in options:
        assert option["replicas"] == math.ceil(120 / option["max_rate_per_replica"])
        assert option["total_gpus"] == option["replicas"] * math.prod(option["layout"][n] for n in ("tp", "pp", "dp"))
        assert option["attainment"] >= 0.99
        assert not (option["screened"] and (option["best"] or option["frontier"]))
        assert option["ttft_ms"]["tail"] <= 500.5
        assert option["tpot_ms"]["tail"] <= 30.03


def test_picks_and_frontier(tokwatt):
    prices = {"l40s": 0.1, "h100-sxm": 2.5, "b200": 6}
    listed = ",".join(f"{gpu}={price}" for gpu, price in prices.items())
    result = tokwatt.json(*ASK, *TARGETS, "--price", listed, "--price-per-kwh", 0.2)
    options = result["options"]
    for option in options:
        if option["gpu"] in prices:
            expected = prices[option["gpu"]] * option["total_gpus"] + 0.2 * option["power_w"] / 1000
            assert option["cost_per_hour"] == pytest.approx(expected)
            assert option["cost_per_million_tokens"] == pytest.approx(expected * 1e6 / (120 * 256 * 3600))
        else:
            assert option["cost_per_hour"] is None
    burdens = [[option[key] or math.inf for key in ("total_gpus", "power_w", "cost_per_hour")] for option in options]
    for kind, pick in enumerate(("fewest_gpus", "least_energy", "least_cost")):
        assert burdens[result["picks"][pick]][kind] == min(each[kind] for each in burdens)
        assert options[result["picks"][pick]]["frontier"]
    assert options[result["picks"]["least_cost"]]["gpu"] == "l40s"
    for place, mine in enumerate(burdens):
        beaten = any(other != mine and all(a <= b for a, b in zip(other, mine, strict=True)) for other in burdens)
        assert options[place]["frontier"] == (not beaten and burdens.index(mine) == place)


def test_stricter_goals_allow_less(tokwatt):
    def allowed(*flags):
        return tokwatt.json(*ASK, "--preset", "1x-h100-sxm", *flags)["options"][0]["max_rate_per_replica"]

    usual = allowed(*TARGETS)
    assert usual == pytest.approx(0.85 * allowed(*TARGETS, "--headroom", "0"))
    assert allowed(*TARGETS, "--attainment", "99.9%") < usual < allowed(*TARGETS, "--attainment", "90")
    assert allowed("--goodput", "ttft:500", "tpot:15") < usual
    assert allowed("--goodput", "ttft:120", "tpot:30") < usual


def test_printed_commands_give_the_same_figures(tokwatt):
    ask = ["recommend", "--model", "qwen3-30b-a3b", "--rate", 300, "--gpu", "h100-sxm", "--attainment", "95%"]
    result = tokwatt.json(*ask, *TARGETS, "--headroom", "20%")
    assert tokwatt.json(*shlex.split(result["command"])[1:])["options"] == result["options"]
    assert {option["gpu"] for option in result["options"]} == {"h100-sxm"}
    for option in result["options"][::7]:
        plan = tokwatt.json(*shlex.split(option["commands"]["plan"])[1:])
        assert plan["serving"]["power_w"] * option["replicas"] == pytest.approx(
            option["power_w"], rel=0.05 if option["screened"] else 1e-9
        )
        assert plan["commands"]["vllm_serve"] == option["commands"]["vllm_serve"]
        assert option["commands"]["measure"].endswith("--goodput ttft:500 tpot:30 --attainment 95%")
        assert option["box"]["count"] == math.ceil(option["total_gpus"] / 8)
        assert option["power_w"] < option["box"]["power_w"] <= option["box"]["rated_w"]


def test_several_gpus_are_alternatives(tokwatt):
    options = tokwatt.json(*ASK, *TARGETS, "--gpu", "h100,l40s")["options"]
    assert {option["gpu"] for option in options} == {"h100-sxm", "l40s"}


def test_a_plus_mixes_gpus_in_one_server(tokwatt):
    options = tokwatt.json(*ASK, "--goodput", "tpot:60", "--gpu", "rtx-5090+rtx-4090")["options"]
    assert {option["gpu"] for option in options} == {"rtx-5090+rtx-4090"}


def test_layouts_that_lack_a_value_are_not_dropped_quietly(tokwatt):
    ask = ["recommend", "--model", "llama-3.1-70b", "--gpu", "mi300x", "--rate", 40, "--goodput", "tpot:50"]
    ask += ["--set", "mesh_step_us=0"]  # no fitted latency stands in for the link's
    said = {warning["code"]: warning["message"] for warning in tokwatt.json(*ask)["warnings"]}
    assert "--set infinity-fabric.latency_us=" in said["layouts_skipped"]


def test_blocked_hardware_says_why(tokwatt):
    result = tokwatt.json("recommend", "--model", "llama-3.1-70b", "--rate", 1, "--goodput", "tpot:1", status=2)
    assert (result["options"], set(result["picks"].values())) == ([], {None})
    blocked = {row["gpu"]: row for row in result["blocked"]}
    assert (blocked["h100-sxm"]["status"], blocked["l4"]["status"]) == ("too_slow", "does_not_fit")
    assert "TPOT" in blocked["h100-sxm"]["reason"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (ASK, "--goodput"),
        ([*ASK[:3], *TARGETS], "--rate"),
        ([*ASK, *TARGETS, "--attainment", "100%"], "99.99"),
        ([*ASK, *TARGETS, "--price", "2.5"], "GPU=PRICE"),
        ([*ASK, *TARGETS, "--price", "h100-sxn=2"], "h100-sxm"),
        ([*ASK, *TARGETS, "--dp", 2], "one replica"),
    ],
)
def test_bad_input_names_the_next_step(tokwatt, arguments, words):
    assert words in tokwatt.run(*arguments, status=2).stderr


@pytest.mark.parametrize(
    "flags, rate, gpus",
    [(("--max-num-batched-tokens", 256), 10, 1), (("--input-len", 2048, "--output-len", 2), None, 2)],
    ids=["a small token budget", "just past capacity"],
)
def test_recommend_buys_what_plan_says_is_needed(tokwatt, flags, rate, gpus):
    server = ("--model", "qwen2.5-7b", "--preset", "1x-h100-sxm", *flags)
    rate = rate or 1.04 * tokwatt.json("plan", *server)["serving"]["max_rate"]
    (option,) = tokwatt.json("recommend", *server, "--rate", rate, "--goodput", "ttft:5000", "--headroom", "0%")[
        "options"
    ]
    assert option["total_gpus"] == gpus and option["ttft_ms"]["mean"] > 0
