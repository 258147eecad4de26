"""Separate prefill and decode pools, racks, and lists of loads."""

import csv
import json
import re
import shlex

import pytest

LLAMA = ("plan", "--model", "llama-3.1-8b", "--gpu", "h100-sxm", "--input-len", 2000, "--output-len", 200)
DEEPSEEK = ("plan", "--model", "deepseek-v3", "--weights", "nvfp4", "--input-len", 2000, "--output-len", 500)
WIDE = ("--prefill", "workers=2,tp=4", "--decode", "workers=1,dp=16,ep")


def pools(prefill, decode):
    return ("--prefill", f"workers={prefill}", "--decode", f"workers={decode}")


def test_the_pools_add_up_to_the_whole(tokwatt):
    plan = tokwatt.json(*DEEPSEEK, "--gpu", "gb200", *WIDE, "--rate", 10, "--price-per-gpu-hour", 3.6)
    serving, parts = plan["serving"], plan["pools"]
    prefill, decode = parts["prefill"], parts["decode"]
    assert (plan["deployment"]["total_gpus"], prefill["gpus"], decode["gpus"], parts["nodes"]) == (24, 8, 16, 6)
    assert serving["output_tokens_per_s"] == pytest.approx(5000)
    assert serving["power_w"] == pytest.approx(prefill["power_w"] + decode["power_w"])
    assert serving["j_per_token"] == pytest.approx(serving["power_w"] / 5000)
    assert serving["ttft_ms"] == pytest.approx(prefill["ttft_ms"] + parts["kv_transfer"]["ms"] + decode["ttft_ms"])
    assert serving["max_rate"] == pytest.approx(min(prefill["max_rate"], decode["max_rate"]))
    assert serving["cost_per_million_tokens"]["total"] == pytest.approx(24 * 3.6 / 3600 * 1e6 / 5000)
    assert tokwatt.json(*shlex.split(plan["commands"]["plan"])[1:])["serving"] == serving


def test_prompts_do_not_slow_a_decode_worker(tokwatt):
    apart = tokwatt.json(*LLAMA, *pools(1, 1), "--rate", 10)
    together = tokwatt.json(*LLAMA, "--rate", 10)
    assert together["pools"] is None
    assert apart["serving"]["tpot_ms"] == pytest.approx(apart["steps"]["decode"]["total_ms"], rel=0.03)
    assert apart["serving"]["tpot_ms"] < 0.75 * together["serving"]["tpot_ms"]


def test_the_cache_moves_over_the_link_until_the_pools_outgrow_it(tokwatt):
    def transfer(*flags):
        return tokwatt.json(*flags, "--rate", 0.1)["pools"]["kv_transfer"]

    near, far = transfer(*LLAMA, *pools(4, 4)), transfer(*LLAMA, *pools(4, 5))
    assert near["bytes"] == pytest.approx(2000 * 32 * 8 * 128 * 2 * 2, rel=0.001)
    assert (near["via"], far["via"]) == ("nvlink4", "connectx-7")
    assert far["ms"] / near["ms"] == pytest.approx(450 / 50, rel=0.01)
    assert transfer(*LLAMA, *pools(4, 5), "--kv", "fp8")["ms"] == pytest.approx(far["ms"] / 2, rel=0.01)
    assert [transfer(*DEEPSEEK, "--gpu", gpu, *WIDE)["over"] for gpu in ("gb200", "b200")] == ["link", "network"]


@pytest.mark.parametrize(
    ("flags", "stage", "words"),
    [
        (pools(1, 4), "prefill", "The prefill pool fills first"),
        (pools(7, 1), "decode", "decode workers would keep up"),
        ((*pools(5, 5), "--fabric", "roce-25", "--nics", 1), "kv_transfer", "Moving the KV cache limits it"),
    ],
)
def test_the_narrowest_stage_is_named_and_caps_every_load(tokwatt, flags, stage, words):
    flooded = tokwatt.json(*LLAMA, *flags, "--rate", 1000)
    crowded = tokwatt.json(*LLAMA, *flags, "--concurrency", 1_000_000)["serving"]
    assert flooded["pools"]["limited_by"] == stage
    assert words in flooded["limits"][0]["message"]
    assert flooded["serving"]["ttft_ms"] is None
    for serving in (flooded["serving"], crowded):
        assert serving["requests_per_s"] == pytest.approx(flooded["pools"][stage]["max_rate"], rel=0.08)
    cycle_ms = crowded["steady_ttft_ms"] + 199 * crowded["tpot_ms"]
    assert crowded["requests_per_s"] * cycle_ms / 1000 == pytest.approx(1_000_000, rel=0.02)


def test_a_cap_holds_the_rate_to_what_its_clients_get(tokwatt):
    capped = tokwatt.json(*LLAMA, *pools(2, 2), "--rate", 20, "--max-concurrency", 8)
    clients = tokwatt.json(*LLAMA, *pools(2, 2), "--concurrency", 8)
    assert capped["serving"]["overloaded"]
    assert capped["serving"]["max_rate"] == pytest.approx(clients["serving"]["requests_per_s"])
    assert capped["limits"][0]["code"] == "cap"


def test_a_prefill_worker_reads_each_answer_with_the_next_prompt(tokwatt):
    talk = (*LLAMA[:5], "--input-len", 400, "--output-len", 400, "--turns", 2, "--think-time", 5, "--rate", 1)
    assert tokwatt.json(*talk)["serving"]["cached_share"] == pytest.approx(800 / 1600, abs=0.02)
    assert tokwatt.json(*talk, *pools(1, 1))["serving"]["cached_share"] == pytest.approx(400 / 1600, abs=0.02)


def test_a_rack_keeps_wide_layouts_off_the_network(tokwatt):
    def network_ms(*flags):
        plan = tokwatt.json(*DEEPSEEK, "--gpu", "gb200", "--tp", 1, "--dp", 32, "--ep", "--concurrency", 2048, *flags)
        return plan["steps"]["decode"]["by_limit_ms"]["network"]

    assert network_ms() == pytest.approx(network_ms("--gpus", 32))
    assert network_ms("--set", "gb200-tray.rack_gpus=4") > 3 * network_ms()
    rack = tokwatt.json(*DEEPSEEK, "--preset", "gb200-nvl72", "--tp", 1, "--dp", 72, "--ep")
    assert [step["box"] for step in rack["launch"]] == list(range(18))


def test_a_pool_takes_its_own_server_flags_and_power_limit(tokwatt):
    flags = ("--prefill", "tp=1", "--decode", "max-num-seqs=8, power_limit=400", "--concurrency", 32)
    parts = tokwatt.json(*LLAMA, *flags)["pools"]
    assert parts["decode"]["running"] == pytest.approx(8, abs=0.1)
    assert parts["decode"]["power_w"] <= 400
    assert parts["prefill"]["deployment"]["power_limit_w"] is None
    both = ("--prefill", "tp=2,power_limit=500", "--decode", "workers=2,tp=2,power_limit=600")
    assert re.findall(r"sudo nvidia-smi (.*)", tokwatt.run(*LLAMA, *both).stdout) == [
        "-i 0,1 --power-limit 500",
        "-i 2,3,4,5 --power-limit 600",
    ]


def test_conversations_that_outgrow_the_prefill_cache_keep_that_pool_busy(tokwatt):
    agents = ("--model", "qwen3-32b", "--gpu", "h200-sxm", "--turns", 20, "--think-time", 15, "--context-len", 8000)
    for clients in (44, 50, 60, 120):
        plan = tokwatt.json("plan", *agents, *pools(4, "2,tp=2"), "--concurrency", clients)
        serving, prefill = plan["serving"], plan["pools"]["prefill"]
        turn_s = 15 * 19 / 20 + (serving["ttft_ms"] + 255 * serving["tpot_ms"]) / 1000
        assert serving["requests_per_s"] * turn_s == pytest.approx(clients, rel=0.06)
        assert prefill["waiting"] < 1 or prefill["running"] > 2


def test_more_workers_are_not_promised_what_the_network_cannot_carry(tokwatt):
    load = ("plan", "--model", "llama-3.1-70b", "--gpu", "h100-sxm", "--rate", 1, "--input-len", 8000)
    advice = tokwatt.json(*load, "--fabric", "roce-25", *pools("1,tp=8", "1,tp=8"))["limits"][0]["message"]
    workers, rate = re.search(r"(\d+) prefill workers would keep up with it, but .* to ([\d.]+) req", advice).groups()
    more = tokwatt.json(*load, "--fabric", "roce-25", *pools(f"{workers},tp=8", "1,tp=8"))
    assert more["serving"]["max_rate"] == pytest.approx(float(rate), rel=0.01)


def test_a_rack_is_not_laid_out_as_one_pipeline(tokwatt):
    for model, layout in (("deepseek-v3", [1, 1, 72, True]), ("llama-3.1-70b", [4, 1, 18, False])):
        deployment = tokwatt.json("plan", "--model", model, "--preset", "gb200-nvl72")["deployment"]
        assert [deployment[name] for name in ("tp", "pp", "dp", "ep")] == layout


@pytest.mark.parametrize(
    ("engine", "reads", "writes"),
    [
        ("vllm", "kv_producer", "kv_consumer"),
        ("sglang", "--disaggregation-mode prefill", "--disaggregation-mode decode"),
        ("trtllm", '"disable_overlap_scheduler": true', "cache_transceiver_config"),
    ],
)
def test_workers_share_no_gpu_or_port_and_the_router_knows_them_all(tokwatt, engine, reads, writes):
    flags = ("--engine", engine, "--prefill", "workers=3,tp=2", "--decode", "workers=2,tp=4")
    *workers, router = tokwatt.json(*LLAMA, *flags)["launch"]
    gpus = [
        (step["box"], gpu) for step in workers for gpu in re.search(r"DEVICES=(\S+)", step["command"])[1].split(",")
    ]
    assert len(set(gpus)) == len(gpus) == 14
    served = [(step["box"], re.search(r"--port (\d+)", step["command"])[1]) for step in workers]
    routed = [(int(node), port) for node, port in re.findall(r"-(\d+)-ADDRESS:(\d+)", router["command"])]
    assert sorted(routed) == sorted(set(served)) == sorted(served)
    assert [reads in step["command"] for step in workers] == [False] * 2 + [True] * 3
    assert all(writes in step["command"] for step in workers[:2])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--prefill", "tp=2"), "need --decode too"),
        (("--prefill", "", "--decode", "tp=1"), "in --prefill, it is empty"),
        (("--prefill", "tp=1", "--decode", "kv=fp8"), "but not 'kv'"),
        (("--prefill", "tp=1", "--decode", "tp=2,tp=4"), "tp is given twice"),
        (("--prefill", "tp=1", "--decode", "dp=4"), "needs ep"),
        (("--prefill", "tp", "--decode", "tp=1"), "takes a number"),
        (pools(0, 1), "workers"),
        (("--prefill", "workers=60000,tp=8", "--decode", "tp=1"), "at most 65536 GPUs"),
        ((*pools(1, 1), "--tp", 2), "inside --prefill and --decode"),
        ((*pools(8, 1), "--nodes", 1), "Pass --nodes 2"),
        (("--rate", "1,x"), "--rate takes a number"),
        (("--rate", ",".join(["1"] * 1001)), "from 1 to 1000 values"),
        (("--rate", "1,2", "--curves"), "one --rate"),
    ],
)
def test_bad_pools_and_lists_are_refused(tokwatt, flags, cause):
    assert cause in tokwatt.run(*LLAMA, *flags, status=2).stderr


def test_a_worker_that_does_not_fit_is_given_the_nearest_that_does(tokwatt):
    question = (*DEEPSEEK, "--gpu", "gb200", "--prefill", "tp=4")
    error = json.loads(tokwatt.run(*question, "--decode", "workers=3,tp=1", "--json", status=2).stdout)["error"]
    assert error["message"].startswith("in the decode pool")
    assert tokwatt.json(*question, "--decode", error["nearest"]["decode"])["pools"]["decode"]["workers"] == 3
    large = ("plan", "--model", "llama-3.1-70b", "--gpu", "h100-sxm", *pools(1, 1))
    assert "It fits as it is with --weights" in tokwatt.run(*large, status=2).stderr


def test_curves_of_pools_reach_their_highest_rate(tokwatt):
    plan = tokwatt.json(*LLAMA, *pools(3, 2), "--rate", 5, "--curves")
    assert plan["curves"]["load"]["rate"][-1] == pytest.approx(0.95 * plan["serving"]["max_rate"])
    assert plan["curves"]["load"]["power_w"] == sorted(plan["curves"]["load"]["power_w"])


@pytest.mark.parametrize(("load", "values"), [("rate", [0.5, 4, 400]), ("concurrency", [1, 64])])
def test_a_list_of_loads_gives_each_loads_own_plan(tokwatt, load, values):
    flag = (f"--{load}", ", ".join(map(str, values)))
    levels = tokwatt.json(*LLAMA, *flag)["levels"]
    assert [level[load] for level in levels] == values
    for level, value in zip(levels, values, strict=True):
        alone = tokwatt.json(*LLAMA, f"--{load}", value)
        assert all(level[key] == alone[key] for key in alone.keys() - {"schema"})
    assert tokwatt.run(*LLAMA, *flag).stdout.count("tokwatt measure") == len(values)
    rows = csv.DictReader(tokwatt.run(*LLAMA, *flag, "--csv").stdout.splitlines())
    assert [float(row["tpot_ms"]) for row in rows] == pytest.approx([level["serving"]["tpot_ms"] for level in levels])
