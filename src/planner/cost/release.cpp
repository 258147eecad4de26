#include "planner/cost/release.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::planner {
namespace {

constexpr std::array measured_minors{10, 11, 12, 15, 16, 17, 18, 19, 26};
constexpr int last_sorting_minor = 12;

}  // namespace

int nearest_vllm_minor(std::string_view version) {
  std::string_view number = version;
  for (const std::string_view lead : {"vllm ", "v"}) {
    if (number.starts_with(lead)) number.remove_prefix(lead.size());
  }
  const char* end = number.data() + number.size();
  int major = -1;
  int minor = -1;
  const char* dot = std::from_chars(end - number.size(), end, major).ptr;
  if (dot != end && *dot == '.') std::from_chars(dot + 1, end, minor);
  if (major < 0 || minor < 0)
    throw InputError(formatted("--engine-version takes a release, such as 0.10.2, not '{}'.", printable(version)));
  if (major > 0) return measured_minors.back();
  return *std::min_element(measured_minors.begin(), measured_minors.end(),
                           [&](int first, int second) { return std::abs(first - minor) < std::abs(second - minor); });
}

int vllm_minor(const Constants& constants, const Settings& settings) {
  return settings.vllm_minor.value_or(static_cast<int>(std::lround(constants.vllm_minor)));
}

Constants as_deployed(Constants constants, const Deployment& deployment) {
  const Settings& settings = deployment.settings;
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  const int minor = vllm_minor(constants, settings);
  const double age = 1.0 * (measured_minors.back() - minor) / (measured_minors.back() - measured_minors.front());
  const double host = std::pow(constants.older_host, age);
  constants.launch_ms *= host;
  constants.request_us *= host;
  constants.kernel_us *= std::pow(constants.older_kernels, age);
  if (settings.top_p && minor <= last_sorting_minor) {
    constants.sampling_passes += constants.sorting_passes;
    constants.launch_ms += constants.sorting_ms;
  }
  if (gpu.generation == "blackwell") constants.request_us *= constants.flashinfer_host;
  // An H100 has this many, and long multiplies hold it at its power limit. A GPU with more keeps less of its peak.
  constexpr double usual_tflops_per_w = 1.4;
  if (gpu.tdp_w.value && gpu.bf16_tflops.value) {
    const double power_share = std::min(usual_tflops_per_w * *gpu.tdp_w.value / *gpu.bf16_tflops.value, 1.0);
    constants.mfu *= std::pow(power_share, constants.dense_gpu_throttle);
  }
  return constants;
}

}  // namespace tokwatt::planner
