#include "catalog/hf_families.hpp"

#include "base/format.hpp"
#include "catalog/words.hpp"

namespace tokwatt::catalog {
namespace {

constexpr Family families[]{
    {.model_types = "llama,phi3,granite,olmo2,olmo3", .multi_head_by_default = true},
    {.model_types = "mistral,ministral,ministral3", .gated_vision_mlp = true},
    {"mixtral,granitemoe", "", "block_sparse_moe", "intermediate_size"},
    {"smollm3,cohere", "tied_embeddings=true"},
    {.model_types = "phi", .fields = "ungated_ffn=true,qkv_bias=true", .multi_head_by_default = true},
    {"starcoder2", "ungated_ffn=true,qkv_bias=true,tied_embeddings=true"},
    {"qwen2,qwen2_moe", "qkv_bias=true"},
    {"mimo", "qkv_bias=true,remote_code=true"},
    {.model_types = "qwen2_5_vl,qwen2_5_vl_text", .fields = "qkv_bias=true", .gated_vision_mlp = true},
    {"glm4", "qkv_bias=true,head_dim=128,needs_bf16=true"},
    {"seed_oss", "qkv_bias=true,head_dim=128"},
    {"qwen3,qwen3_vl_text", "qk_norm=true,head_dim=128"},
    {"qwen3_moe,qwen3_vl_moe_text", "qk_norm=true"},
    {"qwen3_next", "qk_norm=true,gated_attention=true,head_dim=256,mixers=LLLF,mtp=true,fp4_experts_only=true"},
    {"qwen3_5_text,qwen3_5_moe_text",
     "qk_norm=true,gated_attention=true,head_dim=256,mixers=LLLF,fp4_experts_only=true"},
    {"qwen4_exp_text",
     "qk_norm=true,gated_attention=true,head_dim=256,mixers=LLLF,fp4_experts_only=true,"
     "caution=vLLM 0.26 does not know this architecture; 0.36 does."},
    {"gemma", "tied_embeddings=true,head_dim=256"},
    {"gemma2", "tied_embeddings=true,head_dim=256,mixers=SF,window=4096,needs_bf16=true"},
    {"gemma3_text",
     "tied_embeddings=true,qk_norm=true,heads=8,kv_heads=4,head_dim=256,mixers=SSSSSF,window=4096,vocab=262208,"
     "max_context=131072,needs_bf16=true"},
    {.model_types = "gemma4_text",
     .fields = "tied_embeddings=true,qk_norm=true,head_dim=256,mixers=SSSSSF,fp4_experts_only=true",
     .mlp = "",
     .gated_vision_mlp = true},
    {"llama4_text", "head_dim=128,mixers=CCCF,window=8192", "feed_forward", "intermediate_size"},
    {"gpt_oss", "qkv_bias=true,head_dim=64,mixers=SF,window=128,fp4_experts_only=true", "mlp", "intermediate_size"},
    {"deepseek_v2,deepseek_v3,deepseek_v32,glm_moe_dsa,glm4_moe_lite", "mixers=A,fp4_experts_only=true"},
    {"kimi_k2", "mixers=A,fp4_experts_only=true,remote_code=true"},
    {"deepseek_v4", "fp4_experts_only=true", "ffn"},
    {"glm4_moe", ""},
    {"minimax_m2", "head_dim=128,fp4_experts_only=true", "block_sparse_moe", "intermediate_size"},
    {"nemotron_h", "ungated_ffn=true,head_dim=128", "mixer"},
};

}  // namespace

const Family* family_of(std::string_view model_type) {
  for (const Family& family : families) {
    for (const std::string& name : split(family.model_types, ',')) {
      if (name == model_type) return &family;
    }
  }
  return nullptr;
}

bool is_of_known_family(std::string_view architecture) {
  const std::string name = lower_case(architecture);
  for (const Family& family : families) {
    for (const std::string& type : split(family.model_types, ',')) {
      if (name.starts_with(type.substr(0, type.find_first_of("_0123456789")))) return true;
    }
  }
  return false;
}

}  // namespace tokwatt::catalog
