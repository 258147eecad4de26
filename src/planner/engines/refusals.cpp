#include <algorithm>

#include "base/format.hpp"
#include "planner/engines/memory_margin.hpp"
#include "planner/engines/pool_launch.hpp"
#include "planner/engines/profile.hpp"
#include "planner/engines/vllm.hpp"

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

bool has_sparse_latent_attention(const catalog::Model& model) {
  const auto sparse = [](const catalog::LayerGroup& group) {
    return group.attention.kind == catalog::Mixer::latent && group.attention.top_k_entries > 0;
  };
  return has_mixer(model, catalog::Mixer::compressed) || std::any_of(model.layers.begin(), model.layers.end(), sparse);
}

/// Why no flags put the ranks on these boxes.
std::optional<std::string> placement_doubt(const Deployment& deployment) {
  const Placement placement(deployment);
  if (placement.gpus_per_box % placement.replica_gpus != 0 && placement.replica_gpus % placement.gpus_per_box != 0) {
    return formatted("Replicas of {} GPUs lie unevenly over nodes of {}, which {}'s flags cannot say",
                     placement.replica_gpus, placement.gpus_per_box, engine_of(deployment).name);
  }
  if (vllm_needs_ray(deployment) && placement.replicas > 1)
    return "Replicas that each span boxes need vLLM 0.12 or later";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> model_refusal(const Deployment& deployment) {
  const EngineProfile& engine = engine_of(deployment);
  const catalog::Model& model = deployment.model;
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  if (has_sparse_latent_attention(model) && (gpu.generation == "ampere" || gpu.generation == "ada")) {
    return formatted("{} has no kernels for this model's sparse attention on the {}. It needs Hopper or later",
                     engine.name, printable(gpu.name));
  }
  if (has_mixer(model, catalog::Mixer::compressed) && deployment.settings.kv != catalog::Format::fp8)
    return formatted("{} keeps this model's compressed cache only in fp8. Leave out --kv", engine.name);
  return engine.model_refusal(deployment);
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
  return engine_of(deployment).layout_refusal(deployment);
}

std::optional<std::string> layout_doubt(const Deployment& deployment) {
  const EngineProfile& engine = engine_of(deployment);
  const Layout& layout = deployment.layout;
  const catalog::Model& model = deployment.model;
  if (deployment.settings.mtp > 0 && layout.pp > 1) {
    if (engine.id == EngineId::vllm) return "vLLM up to 0.26 does not start with both MTP and PP";
    return formatted("{} is not known to start with both MTP and PP", engine.name);
  }
  if (auto doubt = placement_doubt(deployment)) return doubt;
  if (auto doubt = worker_doubt(deployment)) return doubt;
  if (!model.weight_block || layout.tp == 1) return std::nullopt;
  for (const catalog::LayerGroup& group : model.layers) {
    const bool whole_experts = layout.ep && group.experts.count > 0;
    const int width = group.experts.count > 0 ? group.experts.width : group.mlp_width;
    if (whole_experts || width % (layout.tp * *model.weight_block) == 0) continue;
    return formatted("TP {} cuts an MLP of width {} inside the checkpoint's blocks of {}, which {} as a rule refuses",
                     layout.tp, width, *model.weight_block, engine.name);
  }
  return std::nullopt;
}

std::optional<std::string> start_doubt(const Deployment& deployment, const Constants& constants) {
  if (auto doubt = layout_doubt(deployment)) return doubt;
  if (auto doubt = engine_of(deployment).format_doubt(deployment)) return doubt;
  return memory_doubt(deployment, constants);
}

}  // namespace tokwatt::planner
