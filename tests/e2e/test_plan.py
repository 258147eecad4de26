"""plan and compare, and the faults that users have reported in other planners."""

import shlex

import pytest

GIB = 2**30
LLAMA_8B = ("--model", "llama-3.1-8b", "--gpu", "h100-sxm")
LLAMA_70B = ("--model", "llama-3.1-70b", "--gpu", "h100-sxm")


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def kv_bytes_per_token(tokwatt, model, *flags):
    return tokwatt.json("plan", "--model", model, "--gpu", "h200-sxm", *flags)["memory"]["kv_bytes_per_token"]


def test_memory_is_not_filled_past_the_utilisation_cap(tokwatt):
    """github.com/ai-dynamo/aiconfigurator/issues/1396: each B200 held 152 GiB of weights and 29 requests."""
    result = tokwatt.json(
        "plan", "--model", "kimi-k2.5-nvfp4", "--gpu", "b200", "--tp", 1, "--dp", 4, "--ep", "--max-model-len", 9216,
        "--gpu-memory-utilization", 0.92, "--input-len", 8192, "--output-len", 1024, "--concurrency", 384,
    )  # fmt: skip
    assert result["memory"]["weights_gib"] == pytest.approx(152, rel=0.01)
    assert result["serving"]["running"] == pytest.approx(4 * 29, rel=0.1)
    assert "queued" in codes(result)


@pytest.mark.parametrize(
    ("model", "share", "logged_gib", "graphs_from_pool"),
    [("llama-3.1-8b", 0.28, 5.84, False), ("qwen3-32b", 0.9, 8.40, False), ("qwen3-30b-a3b", 0.92, 12.41, True)],
)
def test_the_pool_is_near_what_vllm_0_26_logged(tokwatt, model, share, logged_gib, graphs_from_pool):
    flags = ("plan", "--model", model, "--gpu", "h100-sxm", "--gpu-memory-utilization", share)
    memory = tokwatt.json(*flags)["memory"]
    assert memory["kv_pool_gib"] == pytest.approx(logged_gib, rel=0.04)
    assert memory["graphs_from_pool"] is graphs_from_pool
    assert tokwatt.json(*flags, "--engine-version", "0.19")["memory"]["graphs_from_pool"] is False


def test_windowed_layers_keep_only_their_window(tokwatt):
    """github.com/ai-dynamo/aiconfigurator/pull/1537"""
    result = tokwatt.json(
        "plan", "--model", "gpt-oss-120b", "--gpu", "h100-sxm", "--kv", "fp8", "--max-model-len", 65536
    )
    assert result["memory"]["kv_bytes_per_request"] / GIB == pytest.approx(1.134, rel=0.01)


@pytest.mark.parametrize(("gpu", "logged_gib"), [("h100-sxm", 64.38), ("rtx-pro-6000-server", 65.97)])
def test_mxfp4_experts_are_padded_as_each_kernel_needs(tokwatt, gpu, logged_gib):
    """github.com/vllm-project/vllm/issues/33155 has Hopper's kernels, and 23278 the portable ones."""
    memory = tokwatt.json("plan", "--model", "gpt-oss-120b", "--gpu", gpu)["memory"]
    assert memory["weights_gib"] == pytest.approx(logged_gib, rel=0.005)


def test_narrower_weights_are_offered_only_if_they_leave_a_useful_context(tokwatt):
    flags = ("plan", *LLAMA_70B, "--tp", 1)
    assert tokwatt.json(*flags, "--weights", "fp8")["deployment"]["max_model_len"] < 4096
    assert tokwatt.json(*flags, status=2)["error"]["narrower_weights"] == "int4"


def test_a_layout_must_hold_one_whole_request(tokwatt):
    """github.com/ai-dynamo/dynamo/issues/10104"""
    flags = ("plan", *LLAMA_70B, "--weights", "fp8", "--max-model-len", 131072)
    refused = tokwatt.json(*flags, "--tp", 1, status=2)
    assert refused["error"]["kind"] == "does_not_fit"
    assert refused["memory"]["kv_bytes_per_request"] == 40 * GIB
    assert tokwatt.json(*flags, "--tp", 2)["memory"]["kv_bytes_per_request"] == 20 * GIB


def test_capacity_is_counted_as_vllm_logs_it(tokwatt):
    """github.com/redhat-performance/configiq/issues/112: Gemma 4 31B, whose log implies 108.2 KiB a token."""
    gemma = (
        "layers=60,hidden=5376,vocab=262144,max_context=262144,tied_embeddings=true,mixers=SSSSSF,heads=32,kv_heads=16,"
        "head_dim=256,window=1024,full_head_dim=512,full_kv_heads=4,full_k_is_v=true,ffn_width=21504"
    )
    memory = tokwatt.json("plan", "--model", gemma, "--gpu", "h200-sxm")["memory"]
    assert memory["kv_pool_gib"] * GIB / memory["kv_tokens"] / 1024 == pytest.approx(108.2, rel=0.005)


def test_the_engine_is_named_and_an_overlong_request_refused(tokwatt):
    """github.com/microsoft/vidur/issues/60"""
    flags = ("plan", "--model", "llama-3-8b", "--gpu", "h100-sxm", "--dp", 8)
    assert "vLLM 0." in tokwatt.json(*flags)["constants"]["engine"]
    assert "8192" in tokwatt.run(*flags, "--input-len", 8000, "--output-len", 193, status=2).stderr


def test_the_cache_is_read_by_kv_heads(tokwatt):
    """github.com/hahnyuan/LLM-Viewer/issues/12"""
    assert kv_bytes_per_token(tokwatt, "llama-3-8b") == 131072
    result = tokwatt.json("plan", *LLAMA_8B, "--constants", "reference", "--input-len", 99999, "--output-len", 2)
    assert result["steps"]["decode"]["by_part_ms"]["attention"] == pytest.approx(1e3 * 1e5 * 131072 / (3350e9 * 0.73))


def test_head_size_is_not_hidden_over_heads(tokwatt):
    """github.com/LMCache/LMCache/issues/688: Qwen3-4B"""
    (tokwatt.folder / "config.json").write_text(
        '{"model_type": "qwen3", "num_hidden_layers": 36, "hidden_size": 2560, "num_attention_heads": 32,'
        '"num_key_value_heads": 8, "head_dim": 128, "intermediate_size": 9728, "vocab_size": 151936,'
        '"max_position_embeddings": 40960, "torch_dtype": "bfloat16"}'
    )
    assert kv_bytes_per_token(tokwatt, "config.json") == 147456


def test_a_multi_head_cache_is_counted_in_bytes(tokwatt):
    """github.com/jranaraki/vllm-fit/issues/2"""
    model = "parameters=7e9,layers=32,hidden=4096,heads=32,kv_heads=32,head_dim=128,vocab=32000"
    assert kv_bytes_per_token(tokwatt, model, "--weights", "fp16") == 524288


@pytest.mark.parametrize(
    "flags, kind, words",
    [
        (("--model", "qwen2.5-7b", "--gpu", "h100-sxm", "--tp", 8), "refused", "28 attention heads"),
        ((*LLAMA_8B, "--gpus", 4, "--tp", 2, "--pp", 1, "--dp", 1), "refused", "the hardware has 4"),
        (LLAMA_70B, "does_not_fit", "before any KV cache"),
        (("--model", "deepseek-v3", "--gpu", "h100-sxm", "--gpus", 8), "does_not_fit", "--boxes 2"),
        (("--model", "llama-3.1-8b", "--gpu", "rtx-4090", "--max-model-len", 131072), "does_not_fit", "one request"),
    ],
)
def test_a_refusal_names_its_reason_and_a_layout_that_works(tokwatt, flags, kind, words):
    error = tokwatt.json("plan", *flags, status=2)["error"]
    assert error["kind"] == kind and words in error["message"]
    nearest = shlex.split(error["message"].split("works: ")[1])
    assert tokwatt.json("plan", *flags[:4], *nearest)["memory"]["fits"]


@pytest.mark.parametrize(
    "flags, words",
    [
        (("--rate", 1, "--concurrency", 2), "Give one of them"),
        (("--mtp", 2), "no MTP layer"),
        (("--set", "mfu=7"), "from 0.01 to 1"),
        (("--set", "mfuu=0.5"), "no constant 'mfuu'"),
        (("--constants", "best"), "default, reference"),
        (("--ep",), "experts"),
    ],
)
def test_bad_flags_are_named(tokwatt, flags, words):
    assert words in tokwatt.run("plan", *LLAMA_8B, *flags, status=2).stderr


def test_a_missing_figure_blocks_until_it_is_set(tokwatt):
    flags = ("plan", "--model", "llama-3.1-70b", "--preset", "8x-mi300x", "--constants", "reference")
    error = tokwatt.json(*flags, status=2)["error"]
    assert error["message"].startswith("missing: latency_us")
    assert "outside_calibration" in codes(tokwatt.json(*flags, "--set", error["set_key"] + "=1"))


def test_narrow_weights_without_their_tensor_path_save_memory_but_no_flops(tokwatt):
    wide, narrow = (
        tokwatt.json(
            "plan", "--model", "llama-3.1-8b", "--gpu", "a100-sxm-80", "--input-len", 4096, "--weights", weights
        )
        for weights in ("bf16", "nvfp4")
    )
    assert "weights_widened" in codes(narrow) - codes(wide)
    assert narrow["serving"]["tpot_ms"] < 0.7 * wide["serving"]["tpot_ms"]
    assert narrow["serving"]["ttft_ms"] > 0.9 * wide["serving"]["ttft_ms"]


def test_expert_parallelism_pays_for_its_traffic(tokwatt):
    def network_ms(*flags):
        result = tokwatt.json("plan", "--model", "qwen3-30b-a3b", "--gpu", "h200-sxm", "--tp", 1, "--dp", 4, *flags)
        return result["steps"]["decode"]["by_limit_ms"]["network"]

    assert network_ms() == 0 < network_ms("--ep")


def test_requests_past_max_num_seqs_wait(tokwatt):
    full, over = (
        tokwatt.json("plan", *LLAMA_8B, "--max-num-seqs", 32, "--concurrency", n)["serving"] for n in (32, 96)
    )
    assert (over["running"], over["waiting"]) == pytest.approx((32, 64), rel=0.05)  # a few are on their way
    assert over["output_tokens_per_s"] == pytest.approx(full["output_tokens_per_s"], rel=0.05)
    assert over["ttft_ms"] == pytest.approx(2 * full["e2e_ms"], rel=0.1)


def test_no_more_requests_decode_than_the_token_budget_lets_in(tokwatt):
    result = tokwatt.json("plan", *LLAMA_8B, "--input-len", 4000, "--output-len", 5, "--concurrency", 200)
    assert result["serving"]["running"] == pytest.approx(5 * 8192 / 4000, abs=1)
    assert "--max-num-batched-tokens" in result["warnings"][0]["message"]


def test_load_shares_out_idle_power_until_the_queue_grows(tokwatt):
    result = tokwatt.json("plan", *LLAMA_8B, "--curves")
    load = result["curves"]["load"]
    assert load["j_per_token"] == sorted(load["j_per_token"], reverse=True)
    assert load["power_w"][0] < load["power_w"][-1] <= 700
    assert load["ttft_ms"] == sorted(load["ttft_ms"])
    assert [series["concurrency"] for series in result["curves"]["decode"]["series"]] == [2**n for n in range(9)]
    overloaded = tokwatt.json("plan", *LLAMA_8B, "--rate", 1.01 * result["serving"]["max_rate"])
    assert "overloaded" in codes(overloaded) and overloaded["serving"]["ttft_ms"] is None


def test_cost_comes_from_the_prices_given(tokwatt):
    flags = ("plan", *LLAMA_8B, "--dp", 2, "--rate", 10, "--output-len", 100)
    assert tokwatt.json(*flags)["serving"]["cost_per_million_tokens"] is None
    serving = tokwatt.json(*flags, "--price-per-kwh", 0.36, "--price-per-gpu-hour", 3.6)["serving"]
    energy = serving["j_per_token"] / 10
    assert serving["cost_per_million_tokens"] == pytest.approx({"energy": energy, "hardware": 2, "total": 2 + energy})


def test_compare_ranks_what_plan_predicts_and_says_why_the_rest_is_blocked(tokwatt):
    load = ("--model", "qwen3-235b-a22b", "--concurrency", 64, "--input-len", 1024, "--set", "mesh_step_us=0")
    rows = tokwatt.json("compare", *load)["rows"]
    assert {row["preset"] for row in rows} == {entry["id"] for entry in tokwatt.json("catalog", "presets")["presets"]}
    speeds = [row["output_tokens_per_s"] for row in rows if row["status"] == "ok"]
    assert speeds == pytest.approx(sorted(speeds, reverse=True), rel=1e-6)
    assert {row["status"] for row in rows} >= {"ok", "missing", "does_not_fit"}
    assert all(row["reason"] for row in rows if row["status"] != "ok")
    assert {row["layout"]["ep"] for row in rows if row["preset"] == "1x-dgx-b200"} == {True, False}
    layout = rows[0]["layout"]
    flags = [word for key in ("tp", "pp", "dp") for word in (f"--{key}", layout[key])] + ["--ep"] * layout["ep"]
    assert (
        tokwatt.json("plan", *load, "--preset", rows[0]["preset"], *flags)["serving"]["output_tokens_per_s"]
        == speeds[0]
    )


def test_a_layout_of_more_than_a_box_crosses_the_network(tokwatt):
    big = ("plan", "--model", "deepseek-v3", "--gpu", "h100-sxm", "--tp", 16, "--concurrency", 64)
    assert tokwatt.json(*big)["serving"] == tokwatt.json(*big, "--gpus", 8, "--boxes", 2)["serving"]
    assert "oversized_box" in codes(tokwatt.json(*big, "--gpus", 16))


@pytest.mark.parametrize(
    "model, doubtful, sound",
    [("minimax-m2.7", ("--tp", 8), ("--tp", 8, "--ep")), ("deepseek-v3", ("--pp", 2, "--mtp", 1), ("--pp", 2))],
)
def test_a_layout_that_vllm_may_refuse_is_flagged_and_never_ranked(tokwatt, model, doubtful, sound):
    box = ("--model", model, "--gpu", "h200-sxm", "--gpus", 8)
    plan = tokwatt.json("plan", *box, *doubtful)
    assert "may_not_start" in codes(plan) - codes(tokwatt.json("plan", *box, *sound))
    layout = {name: plan["deployment"][name] for name in ("tp", "pp", "dp", "ep")}
    rows = tokwatt.json("compare", *box, *doubtful)["rows"]
    assert [row["status"] for row in rows if row["layout"] == layout] == ["refused"]


def test_watts_that_are_not_like_others_say_so(tokwatt):
    capped = tokwatt.json("plan", *LLAMA_8B, "--concurrency", 64, "--set", "gpu.tdp_w=300")
    assert "power_caution" in codes(capped) - codes(tokwatt.json("plan", *LLAMA_8B))
    assert capped["serving"]["power_w"] <= 300
    search = ("recommend", "--model", "qwen3-8b", "--rate", 1, "--goodput", "tpot:200")
    assert "leaves out its memory" in tokwatt.run(*search).stderr


def test_one_token_answers_have_no_tpot_and_more_clients_fill_the_server(tokwatt):
    load = ("--input-len", 2000, "--output-len", 1, "--concurrency")
    served = [tokwatt.json("plan", *LLAMA_8B, *load, clients)["serving"] for clients in (1, 2, 64)]
    rates = [serving["requests_per_s"] for serving in served]
    assert rates == sorted(rates) and rates[-1] == pytest.approx(served[0]["max_rate"], rel=0.01)
    assert served[0]["tpot_ms"] is None


def test_compare_marks_overload_and_a_shortened_context(tokwatt):
    small = ("compare", "--model", "llama-3.1-70b", "--weights", "int4", "--gpu", "l40s")
    (row,) = tokwatt.json(*small, "--rate", 50)["rows"]
    assert row["overloaded"] and row["context_lowered"]
    assert f"context {row['max_model_len']}" in tokwatt.run(*small, "--concurrency", 2).stdout


def test_vllms_own_spellings_work_and_a_bad_flag_still_gives_json(tokwatt):
    flags = ("-tp", 2, "--max_model_len=32K", "--max-num-batched-tokens", "4k", "--dtype", "bfloat16")
    found = tokwatt.json("plan", *LLAMA_8B, *flags)["deployment"]
    assert (found["tp"], found["max_model_len"], found["max_num_batched_tokens"]) == (2, 32768, 4000)
    assert "--tp" in tokwatt.json("plan", *LLAMA_8B, "--tp", 0, status=2)["error"]["message"]
