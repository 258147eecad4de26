// SGLang's defaults, refusals and command, by the source of its releases 0.5.12 and 1.0.
#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "planner/cost/memory.hpp"
#include "planner/cost/release.hpp"
#include "planner/engines/prefix_cache.hpp"
#include "planner/engines/profile.hpp"

namespace tokwatt::planner {
namespace {

constexpr int sglang_1_0 = 10000;

/// With AITER, its attention on AMD, it takes only this share of --mem-fraction-static past a context of 8,192.
constexpr double aiter_share = 0.85;
constexpr int aiter_context = 8192;

/// Its chunk size, which the ranks of data-parallel attention share, and the largest batch that it captures as a graph.
StepLimits sglang_step_limits(const catalog::Gpu& gpu, int attention_dp) {
  const double gpu_gib = memory_gib(gpu);
  if (gpu_gib < 20) return {2048, 8};
  const StepLimits alone = gpu_gib < 60 ? StepLimits{4096, 160} : StepLimits{gpu_gib < 160 ? 8192 : 16384, 512};
  if (attention_dp == 1) return alone;
  // Graphs hold buffers for all the ranks' batches, which grow by half again past 300 requests each.
  return {std::max(alone.max_num_batched_tokens / attention_dp, 512), std::min(alone.max_num_seqs, 256)};
}

/// Its rule of thumb keeps back 1.5 MiB for each token of a chunk and 2 for each request of a graph. About a sixth of
/// the first is the activations, which this share holds.
double sglang_memory_share(const catalog::Gpu& gpu) {
  const StepLimits limits = sglang_step_limits(gpu, 1);
  const double reserved_gib = (512 + 1.25 * limits.max_num_batched_tokens + 2 * limits.max_num_seqs) / 1024;
  const double share = std::clamp(1 - reserved_gib / memory_gib(gpu), 0.5, 0.9);
  return std::round(100 * share * (gpu.vendor == "amd" ? aiter_share : 1)) / 100;
}

/// Its share counts only the weights and the pool, and is of what is free before the weights are loaded.
double static_fraction(const Deployment& deployment, const Constants& constants) {
  const MemoryMap memory = memory_map(deployment, constants);
  const RankMemory& rank = memory.worst;
  const double static_gib =
      memory.budget_gib - rank.activations_gib - rank.non_torch_gib - deployment.settings.cuda_graph_gib.value_or(0);
  const bool scaled = deployment.hardware.gpu.vendor == "amd" && deployment.settings.max_model_len > aiter_context;
  return static_gib / (memory.total_gib - rank.non_torch_gib) / (scaled ? aiter_share : 1);
}

std::optional<std::string> sglang_model_refusal(const Deployment& deployment) {
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  if (gpu.vendor != "nvidia" && gpu.vendor != "amd")
    return formatted("SGLang is planned only on NVIDIA and AMD GPUs, and not on the {}", printable(gpu.name));
  const catalog::Format kv = deployment.settings.kv;
  if (kv == catalog::Format::int8 || kv == catalog::Format::int4)
    return formatted("SGLang has no {} KV cache. Pass --kv fp8", catalog::name_of(kv));
  if (deployment.model.needs.bf16 && deployment.model.format == catalog::Format::fp16)
    return "this model overflows in fp16. Pass --weights bf16";
  return std::nullopt;
}

std::optional<std::string> sglang_layout_refusal(const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  for (const catalog::LayerGroup& group : deployment.model.layers) {
    if (!layout.ep || group.experts.count % layout.expert_ranks() == 0) continue;
    return formatted("SGLang cannot deal {} experts evenly over {} ranks", group.experts.count, layout.expert_ranks());
  }
  return std::nullopt;
}

std::optional<std::string> sglang_format_doubt(const Deployment& deployment) {
  const catalog::Format kv = deployment.settings.kv;
  if (kv == catalog::Format::nvfp4 || kv == catalog::Format::mxfp4)
    return "SGLang keeps a 4-bit cache only with some models, GPUs and attention backends";
  if (deployment.hardware.gpu.vendor != "amd") return std::nullopt;
  if (deployment.model.format == catalog::Format::nvfp4) return "SGLang's usual nvfp4 kernels are for NVIDIA GPUs";
  if (deployment.settings.gpu_memory_utilization > aiter_share && deployment.settings.max_model_len > aiter_context)
    return "On AMD, SGLang takes at most 0.85 of the memory when the context is over 8,192 tokens";
  return std::nullopt;
}

std::optional<std::string_view> sglang_cache_dtype(const Deployment& deployment) {
  const catalog::Format kv = deployment.settings.kv;
  if (kv == catalog::Format::fp8) return "fp8_e4m3";
  // Left to itself it takes FP8 for some models and GPUs.
  if (catalog::is_16_bit(kv))
    return deployment.model.format == catalog::Format::fp16 ? std::nullopt
                                                            : std::optional<std::string_view>("bfloat16");
  if (release_of(deployment.settings) < sglang_1_0) return "fp4_e2m1";
  return kv == catalog::Format::nvfp4 ? "nvfp4" : "fp4_mx_block16";
}

/// Its TP spans all the ranks of a stage, which data-parallel attention then cuts into groups.
void add_sglang_layout(CommandWords& line, const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  const int attention_dp = Placement(deployment).replicas;
  if (layout.tp * attention_dp > 1) line.add("--tp-size", layout.tp * attention_dp);
  if (layout.pp > 1) line.add("--pp-size", layout.pp);
  if (layout.ep) line.add("--ep-size", layout.expert_ranks());
  if (attention_dp == 1) return;
  if (release_of(deployment.settings) >= sglang_1_0) {
    line.add("--attn-dp-size", attention_dp);
  } else {
    line.add("--dp-size", attention_dp);
    line.words.emplace_back("--enable-dp-attention");
  }
  line.words.emplace_back("--enable-dp-lm-head");
}

CommandWords sglang_flags(const Deployment& deployment, const Constants& constants) {
  const Settings& settings = deployment.settings;
  const catalog::Model& model = deployment.model;
  const int replicas = Placement(deployment).replicas;
  CommandWords line{{"python3", "-m", "sglang.launch_server", "--model-path", checkpoint_of(model, true)}};
  if (model.needs.remote_code) line.words.emplace_back("--trust-remote-code");
  if (quantized_on_load(model)) line.add("--quantization", "fp8");
  if (model.format == catalog::Format::fp16) line.add("--dtype", "float16");
  add_sglang_layout(line, deployment);
  if (const auto dtype = sglang_cache_dtype(deployment)) line.add("--kv-cache-dtype", *dtype);
  line.add("--context-length", settings.max_model_len);
  line.add("--mem-fraction-static", formatted("{:.3f}", std::clamp(static_fraction(deployment, constants), 0.0, 1.0)));
  line.add("--chunked-prefill-size", settings.max_num_batched_tokens * replicas);
  line.add("--max-prefill-tokens", settings.max_num_batched_tokens);
  line.add("--max-running-requests", settings.max_num_seqs * replicas);
  // From 1.0 on, graphs cover that many by themselves.
  if (release_of(settings) < sglang_1_0) line.add("--cuda-graph-max-bs", settings.max_num_seqs);
  if (!caches_prefixes(deployment)) line.words.emplace_back("--disable-radix-cache");
  if (const int workers = settings.api_server_count * replicas; workers > 1)
    line.add("--tokenizer-worker-num", workers);
  if (settings.stream_interval > 1) line.add("--stream-interval", settings.stream_interval);
  if (settings.mtp > 0) {
    line.add("--speculative-algorithm", "EAGLE");
    line.add("--speculative-num-steps", settings.mtp);
    line.add("--speculative-eagle-topk", 1);
    line.add("--speculative-num-draft-tokens", settings.mtp + 1);
  }
  return line;
}

std::vector<LaunchStep> sglang_server_steps(const Deployment& deployment, const Constants& constants,
                                            const Site& site) {
  constexpr int rendezvous_port = 20000;
  CommandWords common = sglang_flags(deployment, constants);
  if (deployment.hardware.boxes > 1) common.add("--host", "0.0.0.0");
  common.add("--port", site.port.value_or(first_port));
  const char* stretched = stretches_context(deployment) ? "SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN=1 " : "";
  const int boxes = Placement(deployment).boxes();
  std::vector<LaunchStep> steps;
  for (int node = 0; node < boxes; ++node) {
    CommandWords line = common;
    if (boxes > 1) {
      line.add("--nnodes", boxes);
      line.add("--node-rank", node);
      line.add("--dist-init-addr", formatted("{}:{}", address_of(site.first_box), rendezvous_port));
    }
    steps.push_back({site.first_box + node, stretched + site.command(line)});
  }
  return steps;
}

}  // namespace

// The share of answers that it makes room for starts at 0.7, and sinks to 0.14 of that while none is retracted.
const EngineProfile sglang_engine{.id = EngineId::sglang,
                                  .key = "sglang",
                                  .name = "SGLang",
                                  .rules = {.prompts_first = true, .answer_share_reserved = 0.7 * 0.14},
                                  .preallocates_state = true,
                                  .step_limits = sglang_step_limits,
                                  .memory_share = sglang_memory_share,
                                  .model_refusal = sglang_model_refusal,
                                  .layout_refusal = sglang_layout_refusal,
                                  .format_doubt = sglang_format_doubt,
                                  .server_steps = sglang_server_steps};

}  // namespace tokwatt::planner
