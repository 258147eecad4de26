#include "planner/engines/vllm.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "planner/engines/vllm_flags.hpp"
#include "planner/engines/vllm_memory.hpp"

namespace tokwatt::planner {
namespace {

std::optional<std::string> layer_refusal(const catalog::LayerGroup& group, const Layout& layout) {
  const catalog::Attention& attention = group.attention;
  if (attention.heads % layout.tp != 0) {
    return formatted("TP {} does not divide the model's {} attention heads", layout.tp, attention.heads);
  }
  if (attention.kv_heads > 0 && attention.kv_heads % layout.tp != 0 && layout.tp % attention.kv_heads != 0) {
    return formatted("TP {} neither divides the model's {} KV heads nor is a multiple of them", layout.tp,
                     attention.kv_heads);
  }
  const catalog::Experts& experts = group.experts;
  if (experts.count == 0) return std::nullopt;
  if (layout.ep && experts.count < layout.expert_ranks()) {
    return formatted("{} experts are too few for {} expert-parallel ranks", experts.count, layout.expert_ranks());
  }
  if (!layout.ep && experts.width % layout.tp != 0) {
    return formatted("TP {} does not divide the experts' width of {}", layout.tp, experts.width);
  }
  return std::nullopt;
}

/// vLLM makes FP8 from 16-bit weights as it loads them; any other change of format takes another checkpoint.
bool quantized_on_load(const catalog::Model& model) {
  return model.format == catalog::Format::fp8 && catalog::is_16_bit(model.checkpoint_format);
}

std::string checkpoint_of(const catalog::Model& model) {
  if (model.repository.empty()) return "YOUR-CHECKPOINT";
  const bool same = model.format == model.checkpoint_format ||
                    (catalog::is_16_bit(model.format) && catalog::is_16_bit(model.checkpoint_format));
  if (same || quantized_on_load(model)) return model.repository;
  return formatted("YOUR-{}-CHECKPOINT-OF-{}", catalog::name_of(model.format), model.repository);
}

/// Of the releases 0.26 and 0.36, whose defaults are known, those from this one on are nearer to the later.
constexpr int first_like_0_36 = 32;

bool has_mixer(const catalog::Model& model, catalog::Mixer kind) {
  return std::any_of(model.layers.begin(), model.layers.end(),
                     [&](const catalog::LayerGroup& group) { return group.attention.kind == kind; });
}

bool has_sparse_latent_attention(const catalog::Model& model) {
  const auto sparse = [](const catalog::LayerGroup& group) {
    return group.attention.kind == catalog::Mixer::latent && group.attention.top_k_entries > 0;
  };
  return has_mixer(model, catalog::Mixer::compressed) || std::any_of(model.layers.begin(), model.layers.end(), sparse);
}

/// Nothing where "auto" gives it. vLLM has no MXFP4 cache; its INT4 one is as large.
std::optional<std::string_view> kv_cache_dtype(const Deployment& deployment) {
  using catalog::Format;
  const Format kv = deployment.settings.kv;
  if (kv == Format::int8) return "int8_per_token_head";
  if (kv == Format::int4 || kv == Format::mxfp4) return "int4_per_token_head";
  if (!catalog::is_16_bit(kv)) return catalog::name_of(kv);
  if (catalog::is_16_bit(deployment.model.checkpoint_kv_format.value_or(kv))) return std::nullopt;
  return deployment.model.format == Format::fp16 ? "float16" : "bfloat16";
}

std::optional<std::string> kv_doubt(const Deployment& deployment) {
  const catalog::Format kv = deployment.settings.kv;
  if (catalog::is_16_bit(kv) || kv == catalog::Format::fp8) return std::nullopt;
  if (has_mixer(deployment.model, catalog::Mixer::latent))
    return "vLLM keeps the cache of latent attention in 16 bits or fp8";
  if (is_older_than(deployment.settings, 20)) return "Before 0.20, vLLM keeps its cache in 16 bits or fp8";
  if (kv == catalog::Format::nvfp4 && deployment.hardware.gpu.generation != "blackwell")
    return "vLLM 0.26 keeps an nvfp4 cache only on the B200 and its kin";
  return std::nullopt;
}

std::string speculative_config(const Settings& settings) {
  return formatted(R"({{"method":"{}","num_speculative_tokens":{}}})",
                   is_older_than(settings, 11) ? "deepseek_mtp" : "mtp", settings.mtp);
}

/// vLLM 0.26 stretches a context by YaRN's factor, and 0.36 only reads the length that the config states.
std::string context_override(const catalog::Model& model) {
  const std::string length = formatted(R"({{"max_position_embeddings":{}}})", model.max_context.value_or(0));
  return model.needs.config_section.empty() ? length : formatted(R"({{"{}":{}}})", model.needs.config_section, length);
}

}  // namespace

StepLimits vllm_step_limits(const catalog::Gpu& gpu, int minor) {
  const bool recent = minor >= first_like_0_36;
  if (recent && memory_gib(gpu) >= 160) return {16384, 1024};
  const bool large = memory_gib(gpu) >= 70 && gpu.generation != "ampere" && !(recent && gpu.generation == "gb10");
  return large ? StepLimits{8192, 1024} : StepLimits{2048, 256};
}

StepLimits vllm_step_limits(const catalog::Gpu& gpu) { return vllm_step_limits(gpu, 26); }

double vllm_memory_share(int minor) { return minor >= first_like_0_36 ? 1 : minor >= 20 ? 0.92 : 0.9; }

catalog::Format vllm_kv_format(const catalog::Model& model) {
  if (has_mixer(model, catalog::Mixer::compressed)) return catalog::Format::fp8;
  return model.checkpoint_kv_format.value_or(catalog::Format::bf16);
}

std::optional<std::string> model_refusal(const Deployment& deployment) {
  const catalog::Model& model = deployment.model;
  const Settings& settings = deployment.settings;
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  if (has_sparse_latent_attention(model) && (gpu.generation == "ampere" || gpu.generation == "ada")) {
    return formatted("vLLM has no kernels for this model's sparse attention on the {}. It needs Hopper or later",
                     printable(gpu.name));
  }
  if (has_mixer(model, catalog::Mixer::compressed) && settings.kv != catalog::Format::fp8)
    return "vLLM keeps this model's compressed cache only in fp8. Leave out --kv";
  if (model.needs.bf16 && model.format == catalog::Format::fp16)
    return "vLLM refuses this model in fp16, in which it overflows. Pass --weights bf16";
  if (settings.max_num_batched_tokens < model.needs.whole_item_tokens) {
    return formatted(
        "--max-num-batched-tokens {} is less than the {} of an image or video, which this model reads in "
        "one step. Raise it, or for a server that takes only text, pass --set model.whole_item_tokens=0",
        settings.max_num_batched_tokens, model.needs.whole_item_tokens);
  }
  return std::nullopt;
}

std::optional<std::string> layout_refusal(const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  const catalog::Model& model = deployment.model;
  if (layout.gpus() != deployment.hardware.gpus()) {
    return formatted("{} takes {} GPUs, and the hardware has {}", describe(layout), layout.gpus(),
                     deployment.hardware.gpus());
  }
  if (layout.pp > model.layer_count()) {
    return formatted("PP {} is more than the model's {} layers", layout.pp, model.layer_count());
  }
  if (layout.ep && !model.has_experts()) return "expert parallelism needs a model with experts";
  for (const catalog::LayerGroup& group : model.layers) {
    if (auto reason = layer_refusal(group, layout)) return reason;
  }
  return std::nullopt;
}

std::optional<std::string> layout_doubt(const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  const catalog::Model& model = deployment.model;
  if (deployment.settings.mtp > 0 && layout.pp > 1) return "vLLM up to 0.26 does not start with both MTP and PP";
  if (auto doubt = placement_doubt(deployment)) return doubt;
  if (!model.weight_block || layout.tp == 1) return std::nullopt;
  for (const catalog::LayerGroup& group : model.layers) {
    const bool whole_experts = layout.ep && group.experts.count > 0;
    const int width = group.experts.count > 0 ? group.experts.width : group.mlp_width;
    if (whole_experts || width % (layout.tp * *model.weight_block) == 0) continue;
    return formatted("TP {} cuts an MLP of width {} inside the checkpoint's blocks of {}, which vLLM as a rule refuses",
                     layout.tp, width, *model.weight_block);
  }
  return std::nullopt;
}

std::optional<std::string> start_doubt(const Deployment& deployment, const Constants& constants) {
  if (auto doubt = layout_doubt(deployment)) return doubt;
  if (auto doubt = kv_doubt(deployment)) return doubt;
  return memory_doubt(deployment, constants);
}

int server_count(const Deployment& deployment) {
  return deployment.model.has_experts() && !deployment.layout.ep ? deployment.layout.dp : 1;
}

CommandWords vllm_flags(const Deployment& deployment, bool headless) {
  const Layout& layout = deployment.layout;
  const Settings& settings = deployment.settings;
  const int dp = layout.dp / server_count(deployment);
  CommandWords line{{"vllm", "serve", checkpoint_of(deployment.model)}};
  if (headless) line.words.emplace_back("--headless");
  if (deployment.model.needs.remote_code) line.words.emplace_back("--trust-remote-code");
  if (settings.max_model_len > deployment.model.needs.stated_context.value_or(settings.max_model_len))
    line.add("--hf-overrides", context_override(deployment.model));
  if (quantized_on_load(deployment.model)) line.add("--quantization", "fp8");
  if (deployment.model.format == catalog::Format::fp16) line.add("--dtype", "float16");
  if (layout.tp > 1) line.add("--tensor-parallel-size", layout.tp);
  if (layout.pp > 1) line.add("--pipeline-parallel-size", layout.pp);
  if (dp > 1) line.add("--data-parallel-size", dp);
  if (layout.ep) line.words.emplace_back("--enable-expert-parallel");
  if (const auto dtype = kv_cache_dtype(deployment)) line.add("--kv-cache-dtype", *dtype);
  line.add("--max-model-len", settings.max_model_len);
  line.add("--gpu-memory-utilization", settings.gpu_memory_utilization);
  line.add("--max-num-batched-tokens", settings.max_num_batched_tokens);
  line.add("--max-num-seqs", settings.max_num_seqs);
  if (settings.prefix_caching)
    line.words.emplace_back(*settings.prefix_caching ? "--enable-prefix-caching" : "--no-enable-prefix-caching");
  if (settings.api_server_count > 1 && !headless) line.add("--api-server-count", settings.api_server_count * dp);
  if (settings.stream_interval > 1) line.add("--stream-interval", settings.stream_interval);
  if (settings.mtp > 0) line.add("--speculative-config", speculative_config(settings));
  return line;
}

}  // namespace tokwatt::planner
