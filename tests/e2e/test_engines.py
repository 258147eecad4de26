"""--engine: each engine's defaults, refusals and command, and the evidence behind its figures."""

import json
import os
import shlex
import subprocess

import pytest

SMALL = ("--model", "llama-3.1-8b", "--gpu", "h100-sxm")
WIDE = ("--model", "deepseek-r1", "--gpu", "b200", "--dp", 16, "--ep", "--mtp", 2, "--kv", "fp8")


def plan(tokwatt, engine, *flags, **how):
    return tokwatt.json("plan", "--engine", engine, *flags, **how)


def value_of(command, flag):
    words = shlex.split(command)
    return words[words.index(flag) + 1]


def width_of(result, figure="tpot_ms"):
    band = result["error_bands"][figure]
    return band["high"] / band["low"]


def test_each_engine_has_its_own_command_and_vllm_keeps_its_old_field(tokwatt):
    default = tokwatt.json("plan", *SMALL)
    assert default["commands"]["serve"] == default["commands"]["vllm_serve"]
    assert default["serving"] == plan(tokwatt, "vLLM", *SMALL)["serving"]
    for engine, program, release in (("sglang", "sglang.launch_server", "1.0"), ("trtllm", "trtllm-serve", "1.3")):
        result = plan(tokwatt, engine, *SMALL)
        assert (result["deployment"]["engine"], result["deployment"]["engine_version"]) == (engine, release)
        assert program in shlex.split(result["commands"]["serve"])
        assert result["commands"]["vllm_serve"] is None
        assert result["serving"]["tpot_ms"] != default["serving"]["tpot_ms"]


def test_sglangs_fraction_leaves_the_pool_that_was_planned(tokwatt):
    result = plan(tokwatt, "sglang", *SMALL)
    memory = result["memory"]
    free_gib = memory["total_gib"] - memory["non_torch_gib"]
    fraction = float(value_of(result["commands"]["serve"], "--mem-fraction-static"))
    assert fraction * free_gib - memory["weights_gib"] == pytest.approx(memory["kv_pool_gib"], abs=0.1)


def test_sglangs_limits_are_totals_over_its_ranks_and_its_flags_follow_the_release(tokwatt):
    result = plan(tokwatt, "sglang", *WIDE)
    first, second = (step["command"] for step in result["launch"])
    assert [value_of(first, flag) for flag in ("--tp-size", "--attn-dp-size", "--ep-size")] == ["16"] * 3
    assert int(value_of(first, "--max-running-requests")) == 16 * result["deployment"]["max_num_seqs"]
    assert int(value_of(first, "--chunked-prefill-size")) == 16 * result["deployment"]["max_num_batched_tokens"]
    assert value_of(first, "--speculative-num-draft-tokens") == "3"
    assert second == first.replace("--node-rank 0", "--node-rank 1")
    old = plan(tokwatt, "sglang", *WIDE, "--engine-version", "v0.5.9.post1")
    assert old["deployment"]["engine_version"] == "0.5.9"
    assert "--enable-dp-attention" in old["commands"]["serve"] and "--attn-dp-size" not in old["commands"]["serve"]
    assert old["serving"]["tpot_ms"] > result["serving"]["tpot_ms"]


def test_tensorrt_llms_command_writes_its_options_and_then_starts(tokwatt):
    result = plan(tokwatt, "trtllm", "--model", "deepseek-r1", "--gpu", "b200", "--dp", 8, "--ep", "--mtp", 1)
    stand_in = tokwatt.folder / "trtllm-serve"
    stand_in.write_text('#!/bin/sh\nwhile [ "$1" != --extra_llm_api_options ]; do shift; done\ncat "$2"\n')
    stand_in.chmod(0o755)
    environment = os.environ | {"PATH": f"{tokwatt.folder}:{os.environ['PATH']}"}
    command = ["sh", "-c", result["commands"]["serve"]]
    options = json.loads(subprocess.check_output(command, cwd=tokwatt.folder, env=environment))
    assert options["enable_attention_dp"] and options["speculative_config"]["max_draft_len"] == 1
    memory = result["memory"]
    free_gib = memory["total_gib"] - memory["weights_gib"] - memory["activations_gib"] - memory["non_torch_gib"]
    pool_gib = options["kv_cache_config"]["free_gpu_memory_fraction"] * free_gib
    assert pool_gib == pytest.approx(memory["kv_pool_gib"], abs=0.1)


@pytest.mark.parametrize("engine", ["sglang", "trtllm"])
def test_replicas_are_servers_with_their_own_gpus_and_port(tokwatt, engine):
    commands = [step["command"] for step in plan(tokwatt, engine, *SMALL, "--tp", 2, "--dp", 2)["launch"]]
    assert [value_of(command, "--port") for command in commands] == ["8000", "8001"]
    assert "CUDA_VISIBLE_DEVICES=2,3" in shlex.split(commands[1])


@pytest.mark.parametrize("engine", ["sglang", "trtllm"])
def test_recurrent_state_that_is_set_aside_leaves_room_for_the_cache(tokwatt, engine):
    flags = ("--model", "qwen3.5-27b", "--gpu", "h100-sxm", "--max-model-len", 4096)
    result = plan(tokwatt, engine, *flags)
    assert "max_num_seqs_lowered" in {warning["code"] for warning in result["warnings"]}
    assert "recurrent state" in plan(tokwatt, engine, *flags, "--max-num-seqs", 512, status=2)["error"]["message"]


@pytest.mark.parametrize(
    ("engine", "flags", "words"),
    [
        ("tgi", "", "vllm, sglang or trtllm"),
        ("sglang", "--engine-version new", "takes a release"),
        ("sglang", "--kv int8", "no int8 KV cache"),
        ("sglang", "--max-cudagraph-capture-size 64", "is vLLM's"),
        ("sglang", "--model qwen3-30b-a3b --dp 3 --ep", "evenly over 3 ranks"),
        ("trtllm", "--gpu mi300x", "only on NVIDIA"),
        ("trtllm", "--weights nvfp4", "no kernels for nvfp4"),
        ("trtllm", "--model qwen3-30b-a3b --tp 2 --dp 2 --ep", "either TP or DP must be 1"),
    ],
)
def test_what_an_engine_cannot_do_is_refused(tokwatt, engine, flags, words):
    asked = flags.split()
    others = [word for flag, value in (SMALL[:2], SMALL[2:]) if flag not in asked for word in (flag, value)]
    assert words in plan(tokwatt, engine, *others, *asked, status=2)["error"]["message"]


def test_only_vllm_and_sglang_make_fp8_as_they_load(tokwatt):
    sglang, trtllm = (
        plan(tokwatt, name, *SMALL, "--weights", "fp8")["commands"]["serve"] for name in ("sglang", "trtllm")
    )
    assert value_of(sglang, "--quantization") == "fp8"
    assert value_of(trtllm, "trtllm-serve").startswith("YOUR-fp8-CHECKPOINT-OF-")


def test_the_band_widens_where_no_run_stands_behind_it(tokwatt):
    measured = plan(tokwatt, "trtllm", *SMALL)
    related = plan(tokwatt, "trtllm", "--model", "qwen3.5-27b", "--gpu", "h100-sxm")
    unmeasured = plan(tokwatt, "trtllm", "--model", "llama-3.1-8b", "--gpu", "l40s")
    assert [each["evidence"]["support"] for each in (measured, related, unmeasured)] == ["measured", "related", "none"]
    assert "none with a recurrent model" in related["evidence"]["summary"]
    assert unmeasured["evidence"]["rows"] == 0 < measured["evidence"]["rows"]
    vllm = plan(tokwatt, "vllm", *SMALL)
    assert vllm["evidence"]["energy_measured"] and not measured["evidence"]["energy_measured"]
    for figure in ("tpot_ms", "j_per_token"):
        assert width_of(vllm, figure) < width_of(measured, figure) < width_of(related, figure)
    assert width_of(unmeasured) == pytest.approx(width_of(related))


def test_amds_link_takes_a_fitted_latency_until_the_catalog_has_one(tokwatt):
    flags = ("--model", "deepseek-r1", "--preset", "8x-mi300x")
    fitted = plan(tokwatt, "sglang", *flags)
    assert fitted["evidence"]["support"] == "measured"
    slow = plan(tokwatt, "sglang", *flags, "--set", "infinity-fabric.latency_us=10")
    assert slow["serving"]["tpot_ms"] > 1.5 * fitted["serving"]["tpot_ms"]


def test_compare_blocks_the_hardware_that_an_engine_lacks(tokwatt):
    result = tokwatt.json("compare", "--model", "llama-3.1-8b", "--engine", "trtllm", "--tp", 8, "--concurrency", 4)
    rows = {row["preset"]: row for row in result["rows"]}
    assert result["engine"] == "trtllm"
    assert "only on NVIDIA" in rows["8x-mi300x"]["reason"]
    assert rows["1x-dgx-h100"]["evidence"]["support"] == "measured"


def test_constants_fitted_to_one_engine_vouch_for_no_other(tokwatt):
    levels = [plan(tokwatt, "sglang", *SMALL, "--concurrency", clients) for clients in (1, 8, 32, 64)]
    rows = [f"sglang,256,256,{each['workload']['concurrency']:g},{1.2 * each['serving']['tpot_ms']}" for each in levels]
    (tokwatt.folder / "mine.csv").write_text("\n".join(["engine,input_len,output_len,concurrency,tpot_ms", *rows]))
    tokwatt.run("calibrate", "mine.csv", *SMALL, "--out", "mine.json")
    own, other = (
        plan(tokwatt, name, *SMALL, "--concurrency", 16, "--constants", "mine.json") for name in ("sglang", "vllm")
    )
    assert (own["evidence"]["support"], other["evidence"]["support"]) == ("measured", "none")
    assert "the engine vLLM" in str(other["warnings"])
    assert width_of(own) < 1.2 < width_of(other)
