"""The planner on the meter's workloads: conversations, prefixes, bursts, caps and traces."""

import csv
import json
import shlex

import pytest
from conftest import ROOT

SEVEN_B = ("--model", "qwen2.5-7b", "--gpu", "h100-sxm")
DEMO_SERVER = ("--max-num-seqs", 256, "--max-num-batched-tokens", 2048)
DEPLOYMENT = ("--deployment", "model=qwen2.5-7b,gpu=h100-sxm,max_num_seqs=256,max_num_batched_tokens=2048")
BRIEFLY = ("--demo", "--seed", 1, "--idle", 0, "--warmup", "none", "--windows", 1)
AGENTS = ("--turns", 10, "--think-time", 20, "--context-len", 4000, "--input-len", 400, "--output-len", 100)


def codes(result, key="warnings"):
    return {entry["code"] for entry in result[key]}


def with_pool(tokwatt, tokens):
    """The flags that leave the 7B's H100 a KV pool of so many tokens."""
    memory = tokwatt.json("plan", *SEVEN_B, *DEMO_SERVER)["memory"]
    spare_gib = memory["kv_pool_gib"] - tokens * memory["kv_bytes_per_token"] / 2**30
    return (*SEVEN_B, *DEMO_SERVER, "--set", f"gpu.usable_gib={memory['total_gib'] - spare_gib / 0.9}")


def test_a_plan_says_where_conversations_are_evicted_and_they_are(tokwatt):
    def planned(conversations, *flags):
        return tokwatt.json("plan", *SEVEN_B, *AGENTS, "--concurrency", round(conversations), *flags)

    first = planned(1)
    (said,) = (limit["message"] for limit in first["limits"] if limit["code"] == "eviction")
    held, with_fp8 = (int(word) for word in said.rstrip(".").split() if word.isdigit())
    assert with_fp8 == pytest.approx(2 * held, abs=1)
    below, above = planned(0.8 * held)["serving"], planned(1.3 * held)["serving"]
    assert below["cached_share"] == pytest.approx(first["serving"]["cached_share"], abs=0.01)
    assert below["later_ttft_ms"] < 0.7 * below["first_ttft_ms"]
    assert above["cached_share"] < 0.2 and above["j_per_request"] > 1.2 * below["j_per_request"]
    assert planned(1.3 * held, "--kv", "fp8")["serving"]["cached_share"] > 0.8
    uncached = planned(10, "--no-enable-prefix-caching")
    assert uncached["serving"]["cached_share"] == 0 and "no_prefix_cache" in codes(uncached, "limits")
    assert "--no-enable-prefix-caching" in uncached["commands"]["vllm_serve"]


@pytest.mark.parametrize("conversations, low, high", [(30, 0.7, 0.9), (60, 0.3, 0.7), (120, 0, 0.3)])
def test_the_cached_share_is_the_simulated_servers_on_both_sides_of_eviction(tokwatt, conversations, low, high):
    load = ("--turns", 6, "--think-time", "exponential:10", "--context-len", 600, "--input-len", 200)
    load += ("--output-len", 50, "--concurrency", conversations)
    (level,) = tokwatt.json("measure", *BRIEFLY, "--ramp", 150, "--window", 600, "--demo-kv-tokens", 80000, *load)[
        "levels"
    ]
    serving = tokwatt.json("plan", *with_pool(tokwatt, 80000), *load)["serving"]
    assert low < level["cached_share"] < high
    assert serving["cached_share"] == pytest.approx(level["cached_share"], abs=0.05)


def test_the_cached_share_is_real_vllms_on_both_sides_of_eviction(tokwatt):
    with (ROOT / "data" / "calibration" / "vllm-cpu-eviction.csv").open() as table:
        rows = list(csv.DictReader(table))
    names = ("turns", "think_time", "context_len", "input_len", "output_len", "concurrency")
    for row in rows:
        # Its steps were a stand-in's, so the planner's are made about as long.
        pace = ("--set", f"launch_ms={float(row['e2e_ms']) / int(row['output_len']) - 7}", "--max-model-len", 2048)
        load = (word for name in names for word in (f"--{name}", row[name]))
        serving = tokwatt.json("plan", *with_pool(tokwatt, int(row["pool_tokens"])), *pace, *load)["serving"]
        assert serving["cached_share"] == pytest.approx(float(row["vllm_cached_share"]), abs=0.05), row["concurrency"]
    assert float(rows[-1]["vllm_cached_share"]) < 0.25 < 0.75 < float(rows[0]["vllm_cached_share"])


def test_recommend_sizes_conversations_and_its_commands_repeat_them(tokwatt):
    ask = ("recommend", *SEVEN_B[:2], "--preset", "1x-h100-sxm", *AGENTS, "--rate", 5, "--goodput", "ttft:1000")
    (option,) = tokwatt.json(*ask)["options"]
    (uncached,) = tokwatt.json(*ask, "--no-enable-prefix-caching")["options"]
    assert option["cached_share"] > 0.8 and option["total_gpus"] < uncached["total_gpus"]
    serving = tokwatt.json(*shlex.split(option["commands"]["plan"])[1:])["serving"]
    assert serving["j_per_token"] == pytest.approx(option["j_per_token"])
    assert "--turns 10 --think-time 20 --context-len 4000" in option["commands"]["measure"]


def test_a_band_widens_near_capacity_until_it_has_no_end(tokwatt):
    flags = ("plan", *SEVEN_B, "--input-len", 1024)
    capacity = tokwatt.json(*flags)["serving"]["max_rate"]
    light, heavy, near = (tokwatt.json(*flags, "--rate", share * capacity) for share in (0.05, 0.7, 0.95))
    light_width, heavy_width = (
        plan["error_bands"]["tpot_ms"]["high"] / plan["error_bands"]["tpot_ms"]["low"] for plan in (light, heavy)
    )
    assert heavy_width > 1.5 * light_width
    assert near["error_bands"]["ttft_ms"]["high"] is None and near["serving"]["ttft_ms"] > 0
    assert "near_capacity" in codes(near) - codes(heavy)


def test_distributions_bursts_and_caps_reach_the_plan_and_its_check(tokwatt):
    steady = tokwatt.json("plan", *SEVEN_B, "--rate", 10, "--input-len", 1000)
    shape = ("--input-len", "lognormal:1000:800", "--burstiness", "0.1")
    bursty = tokwatt.json("plan", *SEVEN_B, "--rate", 10, *shape)
    assert bursty["serving"]["ttft_ms"] > 2 * steady["serving"]["ttft_ms"]
    assert "--input-len lognormal:1000:800 --output-len 256 --burstiness 0.1" in bursty["commands"]["measure"]
    capped = tokwatt.json("plan", *SEVEN_B, "--rate", 10, "--max-concurrency", 8)
    assert capped["serving"]["overloaded"] and codes(capped, "limits") == {"cap"}


def test_a_trace_brings_its_own_arrivals_and_shared_blocks(tokwatt):
    entries = [
        {"timestamp": 500 * at, "input_length": 2048, "output_length": 20, "hash_ids": [0, 1, 2, 3 + at]}
        for at in range(200)
    ]
    (tokwatt.folder / "trace.jsonl").write_text("\n".join(map(json.dumps, entries)))
    plan = tokwatt.json("plan", *SEVEN_B, "--trace", "trace.jsonl", "--trace-speed", 2)
    assert plan["workload"]["rate"] == pytest.approx(4)
    assert plan["serving"]["cached_share"] == pytest.approx(0.75 * 199 / 200)
    assert plan["commands"]["measure"].endswith("--trace-speed 2 --trace trace.jsonl")


def test_an_older_release_is_slower_and_the_nearest_stands_for_any_other(tokwatt):
    def planned(*version):
        return tokwatt.json("plan", *SEVEN_B, "--concurrency", 64, *version)

    current, old = planned(), planned("--engine-version", "0.9.1")
    assert (current["deployment"]["engine_version"], old["deployment"]["engine_version"]) == ("0.26", "0.10")
    assert old["serving"]["tpot_ms"] > 1.03 * current["serving"]["tpot_ms"]
    assert planned("--engine-version", "v1.2.0")["serving"] == current["serving"]


@pytest.mark.parametrize(
    "flags, words",
    [
        (("--engine-version", "latest"), "such as 0.10.2"),
        (("--turns", 0), "--turns"),
        (("--think-time", "soon"), "--think-time takes seconds"),
        (("--input-len", "uniform:9:3"), "--input-len"),
        (("--context-len", 200000), "longer than"),
        (("--enable-prefix-caching", "--no-enable-prefix-caching"), "opposites"),
    ],
)
def test_a_bad_workload_is_named(tokwatt, flags, words):
    assert words in tokwatt.run("plan", *SEVEN_B, *flags, status=2).stderr


@pytest.fixture
def probed(tokwatt):
    tokwatt.run("measure", "--demo", "--probe", *DEPLOYMENT, "--seed", 1, "--out", "probe")
    tokwatt.run("calibrate", "probe", "--out", "probe.json")
    return tokwatt


def test_bursty_capped_cached_and_many_turn_levels_are_modelled_as_they_were_sent(probed):
    loads = {
        "bursty": ("--rate", 10, "--burstiness", 0.1),
        "capped": ("--rate", 10, "--max-concurrency", 22),
        "cached": ("--rate", 10, "--prefix-len", 4000, "--input-len", 100),
        "turns": ("--concurrency", 60, "--turns", 4, "--think-time", "exponential:5", "--context-len", 2000),
    }
    for name, load in loads.items():
        probed.run("measure", *BRIEFLY, "--ramp", 60, "--window", 600, *DEPLOYMENT, *load, "--out", name)
    result = probed.json("calibrate", *loads, "--constants", "probe.json")
    assert "level_left_out" not in codes(result)
    for figure, stage, tolerance in (("tpot_ms", "before_error", 0.1), ("ttft_ms", "error", 0.4)):
        errors = [point[stage] for point in result["points"] if point["quantity"] == figure]
        assert errors == pytest.approx([0] * 4, abs=tolerance), figure
    before = json.loads((probed.folder / "probe.json").read_text())["constants"]
    assert result["constants"]["queue_steps"] == pytest.approx(before["queue_steps"], abs=0.5)


def test_a_level_whose_cache_is_not_as_described_is_left_out_by_name(tokwatt):
    load = ("--concurrency", 1, "--prefix-len", 4000, "--ramp", 5, "--window", 30)
    tokwatt.run("measure", *BRIEFLY, *DEPLOYMENT, *load, "--out", "cached")
    said = tokwatt.run("calibrate", "cached", "--no-enable-prefix-caching", status=2).stderr
    assert "concurrency 1: left out, because 9" in said and "where the planner expects 0 %" in said


LLAMA = ["--model", "llama-3.1-8b", "--gpu", "h100-sxm"]


def test_replicas_with_unequal_clients_add_up(tokwatt):
    def serving(replicas, clients):
        return tokwatt.json("plan", *LLAMA, "--input-len", 30000, "--dp", replicas, "--concurrency", clients)["serving"]

    uneven, one_each, two_each = serving(8, 9), serving(8, 8), serving(8, 16)
    for figure in ("output_tokens_per_s", "power_w"):
        assert uneven[figure] == pytest.approx((7 * one_each[figure] + two_each[figure]) / 8)


@pytest.mark.parametrize(
    "code, words",
    [
        ("cap_split", "plan --rate 1 --max-concurrency 1 --dp 8"),
        ("target_unused", "recommend --rate 10 --output-len 1 --goodput tpot:50"),
    ],
)
def test_a_figure_that_may_mislead_has_a_warning(tokwatt, code, words):
    assert code in {warning["code"] for warning in tokwatt.json(*words.split(), *LLAMA)["warnings"]}


def test_a_capacity_that_eviction_would_halve_has_a_warning(tokwatt):
    def is_fragile(*flags):
        plan = tokwatt.json("plan", *flags, "--turns", 10, "--think-time", 20, "--context-len", 20000)
        return "capacity_fragile" in {warning["code"] for warning in plan["warnings"]}

    assert is_fragile("--model", "gpt-oss-120b", "--gpu", "h100-sxm", "--tp", 2, "--rate", 0.2)
    assert not is_fragile(*LLAMA, "--rate", 0.02)


@pytest.mark.parametrize("context", [12000, 20000])
def test_random_arrivals_sustain_the_capacity_of_a_server_that_evicts(tokwatt, context):
    load = ("--model", "gpt-oss-120b", "--turns", 10, "--think-time", 20, "--context-len", context)

    def serving(*flags):
        return tokwatt.json("plan", *load, "--gpu", "h100-sxm", "--tp", 2, *flags)["serving"]

    capacity = serving("--rate", 0.01)["max_rate"]
    assert [serving("--rate", share * capacity)["overloaded"] for share in (0.8, 0.97, 1.03)] == [False, False, True]
    assert capacity <= serving("--concurrency", 10)["max_rate"]


def test_clients_that_only_wait_do_not_change_the_throughput(tokwatt):
    plans = [tokwatt.json("plan", *LLAMA, "--max-num-seqs", 256, "--concurrency", count) for count in (570, 580, 2000)]
    rates = [plan["serving"]["output_tokens_per_s"] for plan in plans]
    assert rates == pytest.approx([rates[0]] * 3, rel=0.02)
