#include "planner/engines/vllm.hpp"

#include "base/format.hpp"
#include "planner/engines/profile.hpp"

namespace tokwatt::planner {
namespace {

/// Of the releases 0.26 and 0.36, whose defaults are known, those from this one on are nearer to the later.
constexpr int first_like_0_36 = 32;

/// Nothing where "auto" gives it. vLLM has no MXFP4 cache; its INT4 one is as large.
std::optional<std::string_view> kv_cache_dtype(const Deployment& deployment) {
  using catalog::Format;
  const Format kv = deployment.settings.kv;
  if (kv == Format::int8) return "int8_per_token_head";
  if (kv == Format::int4 || kv == Format::mxfp4) return "int4_per_token_head";
  if (!catalog::is_16_bit(kv)) return catalog::name_of(kv);
  if (!widens_checkpoints_cache(deployment)) return std::nullopt;
  return deployment.model.format == Format::fp16 ? "float16" : "bfloat16";
}

std::optional<std::string> vllm_format_doubt(const Deployment& deployment) {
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

std::optional<std::string> vllm_model_refusal(const Deployment& deployment) {
  const int budget = deployment.settings.max_num_batched_tokens;
  const catalog::Model::Needs& needs = deployment.model.needs;
  if (needs.bf16 && deployment.model.format == catalog::Format::fp16)
    return "vLLM refuses this model in fp16, in which it overflows. Pass --weights bf16";
  if (budget >= needs.whole_item_tokens) return std::nullopt;
  return formatted(
      "--max-num-batched-tokens {} is less than the {} of an image or video, which this model reads in "
      "one step. Raise it, or for a server that takes only text, pass --set model.whole_item_tokens=0",
      budget, needs.whole_item_tokens);
}

/// The flags that all boxes of a server have in common. A `headless` box takes no requests itself.
CommandWords vllm_flags(const Deployment& deployment, bool headless) {
  const Layout& layout = deployment.layout;
  const Settings& settings = deployment.settings;
  const int dp = layout.dp / server_count(deployment);
  CommandWords line{{"vllm", "serve", checkpoint_of(deployment.model, true)}};
  if (headless) line.words.emplace_back("--headless");
  if (deployment.model.needs.remote_code) line.words.emplace_back("--trust-remote-code");
  if (stretches_context(deployment)) line.add("--hf-overrides", context_override(deployment.model));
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
  if (settings.graph_tokens) {
    line.add(is_older_than(settings, 12) ? "--cuda-graph-sizes" : "--max-cudagraph-capture-size",
             *settings.graph_tokens);
  }
  if (settings.prefix_caching)
    line.words.emplace_back(*settings.prefix_caching ? "--enable-prefix-caching" : "--no-enable-prefix-caching");
  if (settings.api_server_count > 1 && !headless) line.add("--api-server-count", settings.api_server_count * dp);
  if (settings.stream_interval > 1) line.add("--stream-interval", settings.stream_interval);
  if (settings.mtp > 0) line.add("--speculative-config", speculative_config(settings));
  return line;
}

/// The command for the box of rank `node` among those of a server.
std::string vllm_node_command(const Deployment& deployment, const Site& site, int node) {
  const Placement placement(deployment);
  CommandWords line = vllm_flags(deployment, node > 0);
  if (site.port) line.add("--port", *site.port);
  if (placement.boxes() == 1) return site.command(line);
  if (vllm_needs_ray(deployment)) {
    line.add("--distributed-executor-backend", "ray");
    return site.command(line);
  }
  if (placement.replicas > 1) line.add("--data-parallel-size-local", placement.replicas_per_box());
  if (placement.replica_spans_boxes()) {
    line.add("--distributed-executor-backend", "mp");
    line.add("--nnodes", placement.boxes());
    line.add("--node-rank", node);
    line.add("--master-addr", address_of(site.first_box));
  } else {
    line.add("--data-parallel-address", address_of(site.first_box));
    if (node > 0) line.add("--data-parallel-start-rank", node * placement.replicas_per_box());
  }
  return site.command(line);
}

std::vector<LaunchStep> vllm_server_steps(const Deployment& deployment, const Constants&, const Site& site) {
  const int boxes = Placement(deployment).boxes();
  const int head = site.first_box;
  std::vector<LaunchStep> steps;
  if (vllm_needs_ray(deployment)) {
    steps.push_back({head, "ray start --head --port 6379"});
    for (int node = 1; node < boxes; ++node)
      steps.push_back({head + node, formatted("ray start --address {}:6379", address_of(head))});
  }
  for (int node = 0; node < (vllm_needs_ray(deployment) ? 1 : boxes); ++node)
    steps.push_back({head + node, vllm_node_command(deployment, site, node)});
  return steps;
}

}  // namespace

const EngineProfile vllm_engine{.id = EngineId::vllm,
                                .key = "vllm",
                                .name = "vLLM",
                                .rules = {},
                                .preallocates_state = false,
                                .step_limits = [](const catalog::Gpu& gpu, int) { return vllm_step_limits(gpu); },
                                .memory_share = [](const catalog::Gpu&) { return Settings().gpu_memory_utilization; },
                                .model_refusal = vllm_model_refusal,
                                .layout_refusal = [](const Deployment&) { return std::optional<std::string>(); },
                                .format_doubt = vllm_format_doubt,
                                .server_steps = vllm_server_steps};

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

bool vllm_needs_ray(const Deployment& deployment) {
  return Placement(deployment).replica_spans_boxes() && is_older_than(deployment.settings, 12);
}

std::string vllm_serve_command(const Deployment& deployment) { return vllm_node_command(deployment, {}, 0); }

std::vector<LaunchStep> vllm_launch_steps(const Deployment& deployment) { return launch_steps(deployment, {}); }

}  // namespace tokwatt::planner
