#include "planner/cost/deployment.hpp"

#include <cmath>

#include "base/format.hpp"

namespace tokwatt::planner {

std::string describe(const Layout& layout) {
  std::string text = formatted("TP {}", layout.tp);
  if (layout.pp > 1) text += formatted(" x PP {}", layout.pp);
  if (layout.dp > 1) text += formatted(" x DP {}", layout.dp);
  return layout.ep ? text + " + EP" : text;
}

std::string describe(const Deployment& deployment) {
  const std::optional<double> limit_w = deployment.settings.power_limit_w;
  return formatted("{} in {} on {}{}, {}", printable(deployment.model.name), catalog::name_of(deployment.model.format),
                   printable(deployment.hardware.name), limit_w ? formatted(" at {:g} W", *limit_w) : "",
                   describe(deployment.layout));
}

double memory_gib(const catalog::Gpu& gpu) {
  return gpu.usable_gib.value ? *gpu.usable_gib.value : gpu.memory_gb.required();
}

double expert_padding(const catalog::Experts& experts, const Deployment& deployment) {
  if (experts.each.format != catalog::Format::mxfp4 || experts.width <= 0) return 1;
  const auto padding = [](double size, double tile) { return std::ceil(size / tile) * tile / size; };
  const auto of_matrix = [&](double inputs, double outputs) { return padding(inputs, 128) * padding(outputs, 256); };
  const double width = 1.0 * experts.width / (deployment.layout.ep ? 1 : deployment.layout.tp);
  const double down = of_matrix(width, experts.input_width);
  // Hopper's kernels pad each matrix alone. The others pad both sizes once, as the down projection needs them.
  if (deployment.hardware.gpu.generation != "hopper") return down;
  return (2 * of_matrix(experts.input_width, 2 * width) + down) / 3;
}

bool widened(const catalog::Weights& weights, const Deployment& deployment) {
  if (catalog::is_16_bit(weights.format)) return false;
  return weights.weight_only || deployment.settings.weight_only ||
         deployment.hardware.gpu.native_tflops(weights.format) == nullptr;
}

}  // namespace tokwatt::planner
