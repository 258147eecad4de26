"""Gives vLLM 0.26's own block accounting a small KV pool, with the settings that tokwatt printed for it.

The pool is the predicted one, less the CUDA graphs. vLLM must find room in it for one request of --max-model-len, and
for a model with recurrent layers, a block for each of --max-num-seqs.
"""

import itertools
import sys
from collections.abc import Iterator
from typing import Any

import torch
from printed import Refused, among_checkpoints, configured, failures, plans, tokwatt
from vllm.model_executor.models.qwen3_next import Qwen3NextForCausalLM as Hybrid
from vllm.platforms import current_platform
from vllm.v1.attention.backends.triton_attn import TritonAttentionBackend
from vllm.v1.core.kv_cache_utils import get_kv_cache_configs
from vllm.v1.kv_cache_interface import FullAttentionSpec, MambaSpec, SlidingWindowSpec

MODELS = ["./dense", "./gemma", "./hybrid", "./hybrid --mtp 3"]
OPTIONS = ["--tp 1", "--tp 4", "--tp 1 --kv fp8"]
POOLS_GIB = [1.5, 1.7, 2, 2.3, 3, 5, 8]


def questions() -> Iterator[tuple[str, ...]]:
    for question in itertools.product(MODELS, OPTIONS, ["--gpu h200-sxm"]):
        memory = tokwatt("plan --model " + " ".join(question))["memory"]
        for pool_gib in POOLS_GIB:
            share = (memory["budget_gib"] - memory["kv_pool_gib"] + pool_gib) / memory["total_gib"]
            yield *question, f"--gpu-memory-utilization {share:.4f}"


def layer_specs(config: Any, drafts: int) -> dict[str, Any]:
    """What each layer would ask for once it is built, which takes a GPU."""
    model, cache = config.model_config, config.cache_config
    if model.is_hybrid:
        current_platform._align_hybrid_block_size(config, TritonAttentionBackend)
    attention = {
        "block_size": cache.block_size,
        "num_kv_heads": model.get_num_kv_heads(config.parallel_config),
        "head_size": model.get_head_size(),
        "dtype": torch.uint8 if cache.cache_dtype == "fp8" else model.dtype,
    }

    def spec(kind: str) -> Any:
        if kind == "sliding_attention":
            return SlidingWindowSpec(**attention, sliding_window=model.hf_config.sliding_window)
        if kind == "full_attention":
            return FullAttentionSpec(**attention)
        return MambaSpec(
            shapes=Hybrid.get_mamba_state_shape_from_config(config),
            dtypes=Hybrid.get_mamba_state_dtype_from_config(config),
            block_size=cache.mamba_block_size,
            page_size_padded=cache.mamba_page_size_padded,
            num_speculative_blocks=drafts,
        )

    kinds = getattr(model.hf_config, "layer_types", ["full_attention"] * model.hf_config.num_hidden_layers)
    return {f"layers.{index}": spec(kind) for index, kind in enumerate(kinds + ["full_attention"] * (drafts > 0))}


def check_pool(plan: Any, share: float = 1) -> None:
    config = configured(plan["commands"]["vllm_serve"])
    memory = plan["memory"]
    # Later releases may take graphs from every model's pool.
    pool_gib = memory["kv_pool_gib"] - (0 if memory["graphs_from_pool"] else memory["cuda_graph_gib"])
    pool_bytes = int(share * pool_gib * 2**30)
    try:
        (cache,) = get_kv_cache_configs(config, [layer_specs(config, plan["deployment"]["mtp"])], [pool_bytes])
    except ValueError as error:
        raise Refused(error) from None
    if cache.has_mamba_layers and config.scheduler_config.max_num_seqs > cache.num_blocks:
        raise Refused(f"{config.scheduler_config.max_num_seqs} sequences, and {cache.num_blocks} blocks")


with among_checkpoints():
    lowered = [plan for plan in plans(questions()) if "_lowered" in str(plan["warnings"])]
    wrong = failures(check_pool, lowered, "pools with a lowered setting")
    caught = failures(lambda plan: check_pool(plan, 0.5), lowered, "control, with half of each pool", quiet=True)
    sys.exit(wrong > 0 or caught == 0)
