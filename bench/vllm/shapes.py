"""Invented checkpoints, as config.json alone: one of each kind that changes the printed command."""

from typing import Any

SIZES = {
    "hidden_size": 2048,
    "num_hidden_layers": 8,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "intermediate_size": 8192,
    "vocab_size": 32000,
    "max_position_embeddings": 32768,
    "torch_dtype": "bfloat16",
}
EXPERTS = {"num_experts_per_tok": 4, "moe_intermediate_size": 1024}
YARN = {"rope_scaling": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32768}}
LATENT = {"kv_lora_rank": 512, "q_lora_rank": 1536, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128}
RECURRENT = {
    "linear_num_key_heads": 16,
    "linear_num_value_heads": 32,
    "linear_key_head_dim": 128,
    "linear_value_head_dim": 128,
    "linear_conv_kernel_dim": 4,
}


def shape(architecture: str, model_type: str, **more: Any) -> dict[str, Any]:
    return {"architectures": [architecture], "model_type": model_type} | SIZES | more


SHAPES = {
    "dense": shape("LlamaForCausalLM", "llama"),
    "yarn": shape("LlamaForCausalLM", "llama", **YARN),
    "nested-yarn": {
        "architectures": ["Qwen3VLForConditionalGeneration"],
        "model_type": "qwen3_vl",
        "text_config": SIZES | YARN | {"model_type": "qwen3_vl_text"},
        "vision_config": {"hidden_size": 256, "intermediate_size": 1024, "depth": 2},
    },
    "gemma": shape("Gemma2ForCausalLM", "gemma2", sliding_window=4096),
    "experts": shape("Qwen3MoeForCausalLM", "qwen3_moe", num_experts=64, **EXPERTS),
    "latent": shape(
        "DeepseekV3ForCausalLM", "deepseek_v3", n_routed_experts=64, num_nextn_predict_layers=1, **EXPERTS, **LATENT
    ),
    "hybrid": shape("Qwen3NextForCausalLM", "qwen3_next", num_experts=64, **EXPERTS, **RECURRENT),
}
