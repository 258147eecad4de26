"""The commands that plans print, against what vLLM refuses as it starts. `./dev bench commands` asks vLLM itself."""

import json
import shlex

import pytest

HYBRID = ("--model", "qwen3.5-27b", "--gpu", "h100-sxm")
# As vLLM pads it: 784 tokens of 4,096 B, in each of a group's 16 layers.
HYBRID_BLOCK_GIB = 784 * 4096 * 16 / 2**30


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def value_of(command, flag):
    words = shlex.split(command)
    return words[words.index(flag) + 1] if flag in words else None


def printed(tokwatt, flag, *question):
    return value_of(tokwatt.json("plan", *question)["commands"]["vllm_serve"], flag)


def test_a_hybrid_model_gets_no_more_sequences_than_it_has_blocks(tokwatt):
    """github.com/vllm-project/vllm/issues/49064"""
    plan = tokwatt.json("plan", *HYBRID)
    blocks = plan["memory"]["kv_pool_gib"] / HYBRID_BLOCK_GIB
    assert 0.8 * blocks < int(value_of(plan["commands"]["vllm_serve"], "--max-num-seqs")) < 0.95 * blocks
    assert "max_num_seqs_lowered" in codes(plan)
    assert printed(tokwatt, "--max-num-seqs", *HYBRID, "--tp", 4) == "1024"
    assert "may_not_start" in codes(tokwatt.json("plan", *HYBRID, "--max-num-seqs", int(blocks))) - codes(plan)
    error = tokwatt.json("plan", *HYBRID, "--max-num-seqs", 1024, status=2)["error"]
    assert (error["kind"], error["nearest"]["max_num_seqs"]) == ("refused", plan["deployment"]["max_num_seqs"])


def test_drafts_each_take_a_recurrent_state(tokwatt):
    plan = tokwatt.json("plan", *HYBRID, "--concurrency", 256, "--mtp", 3)
    # Three groups of recurrent layers keep four states each, and attention takes a block.
    assert plan["serving"]["running"] == pytest.approx(plan["memory"]["kv_pool_gib"] / HYBRID_BLOCK_GIB / 13, rel=0.1)


def test_a_lowered_length_leaves_room_for_cuda_graphs(tokwatt):
    question = ("plan", "--model", "qwen3-32b", "--gpu", "h100-sxm")
    plan = tokwatt.json(*question)
    memory = plan["memory"]
    spare_gib = memory["kv_pool_gib"] - memory["cuda_graph_gib"] - memory["kv_bytes_per_request"] / 2**30
    assert 0.5 < spare_gib < 1
    brimful = tokwatt.json(*question, "--max-model-len", int(memory["kv_tokens"]) - 1)
    assert "may_not_start" in codes(brimful) - codes(plan)


def test_replicas_within_boxes_each_say_their_first_rank(tokwatt):
    plan = tokwatt.json("plan", "--model", "deepseek-v3", "--gpu", "h200-sxm", "--tp", 2, "--dp", 12, "--ep")
    commands = [step["command"] for step in plan["launch"]]
    assert [step["box"] for step in plan["launch"]] == [0, 1, 2]
    assert commands[0] == plan["commands"]["vllm_serve"]
    assert [value_of(command, "--data-parallel-start-rank") for command in commands] == [None, "4", "8"]
    assert {value_of(command, "--data-parallel-size-local") for command in commands} == {"4"}
    assert ["--headless" in command for command in commands] == [False, True, True]


@pytest.mark.parametrize("tp, pp, dp, boxes", [(4, 1, 5, 5), (4, 1, 6, 3), (2, 5, 1, 5), (2, 3, 2, 2), (16, 1, 3, 6)])
def test_boxes_that_the_planner_chooses_cut_no_tp_group(tokwatt, tp, pp, dp, boxes):
    plan = tokwatt.json("plan", "--model", "llama-3.1-70b", "--gpu", "h100-sxm", "--tp", tp, "--pp", pp, "--dp", dp)
    assert (plan["deployment"]["boxes"], plan["deployment"]["gpus"]) == (boxes, tp * pp * dp / boxes)


def test_a_replica_of_several_boxes_numbers_its_nodes(tokwatt):
    question = ("plan", "--model", "deepseek-v3", "--gpu", "h200-sxm", "--tp", 16, "--dp", 2)

    def places(*flags):
        steps = tokwatt.json(*question, *flags)["launch"]
        return [[value_of(step["command"], flag) for step in steps] for flag in ("--node-rank", "--master-addr")]

    assert places("--ep") == [["0", "1", "2", "3"], ["NODE-0-ADDRESS"] * 4]
    assert places() == [["0", "1", "0", "1"], ["NODE-0-ADDRESS"] * 2 + ["NODE-2-ADDRESS"] * 2]
    assert "# on node 3\n  vllm serve" in tokwatt.run(*question).stdout


def test_servers_that_share_a_box_get_their_own_gpus_and_ports(tokwatt):
    steps = tokwatt.json("plan", "--model", "qwen3-30b-a3b", "--gpu", "h200-sxm", "--tp", 2, "--dp", 2)["launch"]
    assert [(step["command"].split()[0], value_of(step["command"], "--port")) for step in steps] == [
        ("CUDA_VISIBLE_DEVICES=0,1", "8000"),
        ("CUDA_VISIBLE_DEVICES=2,3", "8001"),
    ]


@pytest.mark.parametrize(
    "model, flags, flag, value",
    [
        ("gemma-4-26b-a4b", ("--gpu", "a100-sxm-80"), "--max-num-batched-tokens", "2496"),
        ("deepseek-v4-flash", ("--gpu", "h200-sxm", "--tp", 4), "--kv-cache-dtype", "fp8"),
        ("qwen3-8b", ("--gpu", "l40s", "--kv", "int8"), "--kv-cache-dtype", "int8_per_token_head"),
        ("qwen3-8b", ("--gpu", "l40s", "--kv", "mxfp4"), "--kv-cache-dtype", "int4_per_token_head"),
        ("qwen3.6-27b-nvfp4", ("--gpu", "b200", "--kv", "bf16"), "--kv-cache-dtype", "bfloat16"),
    ],
)
def test_a_setting_is_one_that_vllm_takes_for_the_model(tokwatt, model, flags, flag, value):
    assert printed(tokwatt, flag, "--model", model, *flags) == value


@pytest.mark.parametrize(
    "model, flags, words",
    [
        ("gemma-4-26b-a4b", ("--gpu", "h200-sxm", "--max-num-batched-tokens", 2048), "2496"),
        ("deepseek-v4-flash", ("--gpu", "h200-sxm", "--tp", 4, "--kv", "bf16"), "Leave out --kv."),
        ("glm-5", ("--gpu", "a100-sxm-80", "--tp", 8, "--pp", 4), "Hopper or later."),
        ("gemma-2-9b", ("--gpu", "l40s", "--weights", "fp16"), "--weights bf16."),
    ],
)
def test_what_no_layout_mends_is_refused_with_its_remedy(tokwatt, model, flags, words):
    error = tokwatt.json("plan", "--model", model, *flags, status=2)["error"]
    assert (error["kind"], error["nearest"]) == ("refused", None)
    assert words in error["message"]


def test_remote_code_is_trusted_only_where_it_is_needed(tokwatt):
    def trusts(model):
        plan = tokwatt.json("plan", "--model", model, "--gpu", "b300", "--tp", 8)
        return "--trust-remote-code" in plan["commands"]["vllm_serve"]

    assert trusts("kimi-k2.5-nvfp4") and not trusts("deepseek-v3")


def test_a_stretched_context_is_stated_to_vllm(tokwatt):
    sizes = {"num_hidden_layers": 2, "hidden_size": 64, "num_attention_heads": 4, "intermediate_size": 128}
    yarn = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 512}
    text = sizes | {"model_type": "llama", "vocab_size": 100, "max_position_embeddings": 512, "rope_scaling": yarn}
    question = ("--model", ".", "--gpu", "l40s")
    (tokwatt.folder / "config.json").write_text(json.dumps(text))
    assert json.loads(printed(tokwatt, "--hf-overrides", *question)) == {"max_position_embeddings": 2048}
    assert printed(tokwatt, "--hf-overrides", *question, "--max-model-len", 512) is None
    (tokwatt.folder / "config.json").write_text(json.dumps({"text_config": text}))
    assert json.loads(printed(tokwatt, "--hf-overrides", *question)) == {
        "text_config": {"max_position_embeddings": 2048}
    }


@pytest.mark.parametrize("model, gpu, rate", [("qwen3.5-27b", "h100-nvl", 5), ("llama-3.1-70b", "h100-sxm", 20)])
def test_recommend_offers_only_what_plan_does_not_doubt(tokwatt, model, gpu, rate):
    load = ("--rate", rate, "--goodput", "ttft:1000", "tpot:50")
    options = tokwatt.json("recommend", "--model", model, "--gpu", gpu, *load)["options"]
    assert options
    for option in options[:3]:
        plan = tokwatt.json(*shlex.split(option["commands"]["plan"])[1:])
        assert plan["launch"] == option["launch"] and "may_not_start" not in codes(plan)
