#include "planner/cost/stack.hpp"

#include <algorithm>

#include "planner/cost/release.hpp"

namespace tokwatt::planner {
namespace {

using catalog::Format;
using catalog::Mixer;

bool quantizes_activations(const catalog::Weights& weights, const Deployment& deployment) {
  return weights.parameters > 0 && !catalog::is_16_bit(weights.format) && !widened(weights, deployment);
}

Multiply multiply_by(const catalog::Weights& weights, const Deployment& deployment, const Constants& constants) {
  double mfu = constants.mfu;
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  const catalog::Figure* tflops = &gpu.bf16_tflops;
  if (quantizes_activations(weights, deployment)) {
    tflops = gpu.native_tflops(weights.format);
    mfu *=
        weights.format == Format::fp8 || weights.format == Format::int8 ? constants.fp8_compute : constants.fp4_compute;
  } else if (!catalog::is_16_bit(weights.format)) {
    mfu *= constants.widened_compute;
  }
  return {weights.bytes, 2 * weights.parameters / (tflops->required() * 1e12 * mfu)};
}

/// FP4 experts on a GPU with that tensor path run the vendor's fused kernels. On a B200 and its kin so do FP8 and
/// 16-bit ones, under vLLM from 0.19 and 0.26 on. All others run Triton's or Marlin.
bool has_native_kernels(const catalog::Experts& experts, const Deployment& deployment, const Constants& constants) {
  const Format format = experts.each.format;
  const Settings& settings = deployment.settings;
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  if (settings.weight_only) return false;
  if (format == Format::nvfp4 || format == Format::mxfp4) return gpu.native_tflops(format) != nullptr;
  if (gpu.generation != "blackwell" || (format != Format::fp8 && !catalog::is_16_bit(format))) return false;
  return settings.engine != EngineId::vllm || vllm_minor(constants, settings) >= (format == Format::fp8 ? 19 : 26);
}

/// About how many kernels vLLM launches for a layer. At a small batch each takes a few microseconds, whatever it does.
int kernel_count(const catalog::LayerGroup& group, const Deployment& deployment, const Constants& constants) {
  constexpr int attention_kernels = 7;  // norms, projections, rotary embedding, cache write, attention
  constexpr int qk_norm_kernels = 3;
  constexpr int staging_kernels = 4;  // of latent, sparse or recurrent attention
  constexpr int mlp_kernels = 3;
  constexpr int native_expert_kernels = 4;
  constexpr int portable_expert_kernels = 9;  // which also choose, sort and sum in kernels of their own
  constexpr int shared_expert_kernels = 4;
  constexpr int quantizing_kernels = 3;

  const catalog::Attention& attention = group.attention;
  const catalog::Experts& experts = group.experts;
  int count = 0;
  if (attention.kind != Mixer::none) count += attention_kernels;
  if (attention.qk_norm) count += qk_norm_kernels;
  if (attention.kind == Mixer::latent || attention.kind == Mixer::compressed || attention.top_k_entries > 0 ||
      attention.state_bytes > 0) {
    count += staging_kernels;
  }
  if (experts.count > 0) {
    count += has_native_kernels(experts, deployment, constants) ? native_expert_kernels : portable_expert_kernels;
    if (experts.beside_shared) count += shared_expert_kernels;
  } else if (group.blocks > 1 || attention.kind == Mixer::none) {
    count += mlp_kernels;
  }
  const auto quantizes = [&](const catalog::Weights& weights) { return quantizes_activations(weights, deployment); };
  if (quantizes(experts.each) || std::any_of(group.dense.begin(), group.dense.end(), quantizes))
    count += quantizing_kernels;
  return count;
}

}  // namespace

void Multiply::add(const Multiply& other, double times) {
  bytes += times * other.bytes;
  compute_s_per_row += times * other.compute_s_per_row;
}

Stack stack_of(const std::vector<catalog::LayerGroup>& groups, const Deployment& deployment,
               const Constants& constants) {
  const auto multiply = [&](const catalog::Weights& weights) { return multiply_by(weights, deployment, constants); };
  const int tp = deployment.layout.tp;
  Stack stack;
  stack.lm_head.add(multiply(deployment.model.lm_head), deployment.model.lm_head.share(tp));
  for (const catalog::LayerGroup& group : groups) {
    const double layers = group.count;
    stack.layers += layers;
    stack.blocks += layers * group.blocks;
    stack.kernels += layers * kernel_count(group, deployment, constants);
    for (const catalog::Weights& weights : group.dense) stack.dense.add(multiply(weights), layers * weights.share(tp));
    if (group.attention.kind != Mixer::none) stack.attention.push_back({layers, group.attention});
    if (const catalog::Experts& experts = group.experts; experts.count > 0) {
      ExpertLayers added{.layers = layers,
                         .experts = static_cast<double>(experts.count),
                         .per_token = static_cast<double>(experts.per_token),
                         .token_bytes = 2.0 * experts.input_width};
      if (!has_native_kernels(experts, deployment, constants))
        added.extra_s_per_byte = constants.portable_ps_per_byte * 1e-12;
      added.each.add(multiply(experts.each), expert_padding(experts, deployment));
      stack.experts.push_back(added);
    }
  }
  stack.latency_s = stack.kernels * constants.kernel_us * 1e-6;
  return stack;
}

}  // namespace tokwatt::planner
