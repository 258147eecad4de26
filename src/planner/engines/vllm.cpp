#include "planner/engines/vllm.hpp"

#include "base/format.hpp"
#include "base/shell.hpp"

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

}  // namespace

StepLimits vllm_step_limits(const catalog::Gpu& gpu) {
  const bool large = memory_gib(gpu) >= 70 && gpu.generation != "ampere";
  return large ? StepLimits{8192, 1024} : StepLimits{2048, 256};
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

int server_count(const Deployment& deployment) {
  return deployment.model.has_experts() && !deployment.layout.ep ? deployment.layout.dp : 1;
}

std::string vllm_serve_command(const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  const Settings& settings = deployment.settings;
  const int dp = layout.dp / server_count(deployment);
  CommandWords line{{"vllm", "serve", checkpoint_of(deployment.model)}};
  if (quantized_on_load(deployment.model)) line.add("--quantization", "fp8");
  if (deployment.model.format == catalog::Format::fp16) line.add("--dtype", "float16");
  if (layout.tp > 1) line.add("--tensor-parallel-size", layout.tp);
  if (layout.pp > 1) line.add("--pipeline-parallel-size", layout.pp);
  if (dp > 1) line.add("--data-parallel-size", dp);
  if (layout.ep) line.words.emplace_back("--enable-expert-parallel");
  const int per_box = deployment.hardware.gpus_per_box;
  if (layout.tp * layout.pp > per_box) line.add("--distributed-executor-backend", "ray");
  if (dp > 1 && layout.gpus() > per_box) line.add("--data-parallel-backend", "ray");
  if (!catalog::is_16_bit(settings.kv)) line.add("--kv-cache-dtype", catalog::name_of(settings.kv));
  line.add("--max-model-len", settings.max_model_len);
  line.add("--gpu-memory-utilization", settings.gpu_memory_utilization);
  line.add("--max-num-batched-tokens", settings.max_num_batched_tokens);
  line.add("--max-num-seqs", settings.max_num_seqs);
  if (settings.mtp > 0)
    line.add("--speculative-config", formatted(R"({{"method":"mtp","num_speculative_tokens":{}}})", settings.mtp));
  return command_line(line.words);
}

}  // namespace tokwatt::planner
