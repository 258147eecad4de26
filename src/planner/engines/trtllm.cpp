// TensorRT-LLM's defaults, refusals and command, by the source and support tables of its PyTorch backend.
#include <algorithm>

#include "base/format.hpp"
#include "planner/cost/memory.hpp"
#include "planner/cost/release.hpp"
#include "planner/engines/prefix_cache.hpp"
#include "planner/engines/profile.hpp"

namespace tokwatt::planner {
namespace {

constexpr int trtllm_1_3 = 10300;

std::optional<std::string> trtllm_model_refusal(const Deployment& deployment) {
  using catalog::Format;
  const catalog::Model& model = deployment.model;
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  const std::string name = printable(gpu.name);
  if (gpu.vendor != "nvidia")
    return formatted("TensorRT-LLM runs only on NVIDIA GPUs, and not on the {}. Pass another --engine", name);
  const Format kv = deployment.settings.kv;
  if (!catalog::is_16_bit(kv) && kv != Format::fp8 && kv != Format::nvfp4)
    return formatted("TensorRT-LLM has no {} KV cache. Pass --kv fp8", catalog::name_of(kv));
  const bool before_hopper = gpu.generation == "ampere" || gpu.generation == "ada";
  const bool needs_tensor_path = model.format == Format::fp8 || model.format == Format::nvfp4;
  if ((needs_tensor_path && gpu.native_tflops(model.format) == nullptr) ||
      (model.format == Format::mxfp4 && before_hopper)) {
    return formatted("TensorRT-LLM has no kernels for {} weights on the {}. Pass other --weights, or another --engine",
                     catalog::name_of(model.format), name);
  }
  if (has_mixer(model, catalog::Mixer::latent) && before_hopper)
    return formatted("TensorRT-LLM cannot chunk or cache the prompts of latent attention on the {}", name);
  if (has_mixer(model, catalog::Mixer::compressed) && gpu.generation != "blackwell")
    return "TensorRT-LLM runs this model's compressed attention only on the B200 and its kin";
  if (model.needs.bf16 && model.format == Format::fp16) return "this model overflows in fp16. Pass --weights bf16";
  return std::nullopt;
}

std::optional<std::string> trtllm_layout_refusal(const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  if (layout.ep && layout.dp > 1 && layout.tp > 1)
    return "TensorRT-LLM's attention is either tensor-parallel or data-parallel, so with EP either TP or DP must be 1";
  return std::nullopt;
}

std::optional<std::string> trtllm_format_doubt(const Deployment& deployment) {
  using catalog::Format;
  const catalog::Model& model = deployment.model;
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  const bool blackwell = gpu.native_tflops(Format::nvfp4) != nullptr;
  if (model.format == Format::int8 || (model.format == Format::int4 && blackwell) ||
      (model.format == Format::mxfp4 && model.checkpoint_format != Format::mxfp4)) {
    return formatted("TensorRT-LLM does not list {} weights for this model on the {}", catalog::name_of(model.format),
                     printable(gpu.name));
  }
  if (model.format == Format::fp8 && model.weight_block && gpu.generation != "hopper" && gpu.generation != "blackwell")
    return "TensorRT-LLM lists block-scaled fp8 only for Hopper, and the B200 and its kin";
  if (deployment.settings.kv == Format::nvfp4 && model.checkpoint_kv_format != Format::nvfp4)
    return "TensorRT-LLM keeps an nvfp4 cache only for a checkpoint that was quantized for one";
  if (widens_checkpoints_cache(deployment)) return "TensorRT-LLM keeps the narrower cache that the checkpoint asks for";
  return std::nullopt;
}

/// What has no flag in every release goes into a YAML file, here in the form of JSON.
std::string trtllm_options(const Deployment& deployment, const Constants& constants, const Additions& additions) {
  const Settings& settings = deployment.settings;
  // Its share is of what the weights and activations leave.
  const MemoryMap memory = memory_map(deployment, constants);
  const double pool_gib = std::max(memory.worst.kv_pool_gib, 0.0);
  const double free_share = std::min(pool_gib / std::max(pool_gib + memory.total_gib - memory.budget_gib, 1e-9), 0.99);
  std::vector<std::string> options{
      formatted(R"("kv_cache_config": {{"dtype": "{}", "free_gpu_memory_fraction": {:.3f}, "enable_block_reuse": {}}})",
                catalog::is_16_bit(settings.kv) ? "auto" : catalog::name_of(settings.kv), free_share,
                caches_prefixes(deployment)),
      formatted(R"("cuda_graph_config": {{"max_batch_size": {}, "enable_padding": true}})", most_decodes(settings)),
      R"("enable_chunked_prefill": true)"};
  if (deployment.model.format == catalog::Format::fp16) options.emplace_back(R"("dtype": "float16")");
  if (Placement(deployment).replicas > 1) options.emplace_back(R"("enable_attention_dp": true)");
  if (settings.stream_interval > 1) options.push_back(formatted(R"("stream_interval": {})", settings.stream_interval));
  if (settings.mtp > 0) {
    options.push_back(formatted(R"("speculative_config": {{"decoding_type": "MTP", "{}": {}}})",
                                release_of(settings) >= trtllm_1_3 ? "max_draft_len" : "num_nextn_predict_layers",
                                settings.mtp));
  }
  for (const auto& [key, json] : additions.options) options.push_back(formatted(R"("{}": {})", key, json));
  return formatted("{{{}}}", joined(options, ", "));
}

/// One MPI job starts a server's ranks on all its boxes, and only the first runs the command itself.
CommandWords trtllm_launcher(const Placement& placement, int first_box) {
  if (placement.boxes() == 1) return {};
  std::vector<std::string> hosts;
  for (int box = 0; box < placement.boxes(); ++box)
    hosts.push_back(formatted("{}:{}", address_of(first_box + box), placement.gpus_per_box));
  return {{"mpirun", "-n", std::to_string(placement.gpus()), "--host", joined(hosts, ","), "trtllm-llmapi-launch"}};
}

std::vector<LaunchStep> trtllm_server_steps(const Deployment& deployment, const Constants& constants,
                                            const Site& site) {
  const Layout& layout = deployment.layout;
  const Settings& settings = deployment.settings;
  const Placement placement(deployment);
  // Servers may share a folder, and one would read the file while another writes it.
  const std::string file = formatted("trtllm-{}-{}.yaml", site.first_box, site.port.value_or(first_port));
  CommandWords line = trtllm_launcher(placement, site.first_box);
  line.add("trtllm-serve", checkpoint_of(deployment.model, false));
  if (deployment.model.needs.remote_code) line.words.emplace_back("--trust_remote_code");
  if (layout.tp * placement.replicas > 1) line.add("--tp_size", layout.tp * placement.replicas);
  if (layout.pp > 1) line.add("--pp_size", layout.pp);
  if (layout.ep) line.add("--ep_size", layout.expert_ranks());
  line.add("--max_seq_len", settings.max_model_len);
  line.add("--max_num_tokens", settings.max_num_batched_tokens);
  line.add("--max_batch_size", most_decodes(settings));
  if (const int workers = settings.api_server_count * placement.replicas; workers > 1)
    line.add("--num_postprocess_workers", workers);
  line.add("--extra_llm_api_options", file);
  if (deployment.hardware.boxes > 1) line.add("--host", "0.0.0.0");
  if (site.port) line.add("--port", *site.port);
  const std::string writing = command_line({"echo", trtllm_options(deployment, constants, site.additions)});
  return {{site.first_box, formatted("{} > {} && {}", writing, file, site.command(line))}};
}

}  // namespace

// Its default policy, GUARANTEED_NO_EVICT, admits a request only if every running one can then finish.
const EngineProfile trtllm_engine{.id = EngineId::trtllm,
                                  .key = "trtllm",
                                  .name = "TensorRT-LLM",
                                  .rules = {.answer_share_reserved = 1},
                                  .preallocates_state = true,
                                  .step_limits = [](const catalog::Gpu&, int) { return StepLimits{8192, 2048}; },
                                  .memory_share = [](const catalog::Gpu&) { return Settings().gpu_memory_utilization; },
                                  .model_refusal = trtllm_model_refusal,
                                  .layout_refusal = trtllm_layout_refusal,
                                  .format_doubt = trtllm_format_doubt,
                                  .server_steps = trtllm_server_steps};

}  // namespace tokwatt::planner
