#include "planner/cost/release.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::planner {
namespace {

constexpr std::array measured_minors{10, 11, 12, 15, 16, 17, 18, 19, 26};
constexpr int last_sorting_minor = 12;

/// Those that were measured, oldest first, and then any later one whose flags are known. The last is the default.
std::span<const int> known_releases(EngineId engine) {
  static constexpr std::array sglang{501, 502, 503, 505, 506, 508, 509, 510, 512, 10000};
  static constexpr std::array trtllm{10000, 10100, 10200, 10300};
  return engine == EngineId::sglang ? std::span<const int>(sglang) : trtllm;
}

/// Major, minor and patch, of "0.10.2", "v0.26.0rc1" or "sglang 0.5.9.post1".
std::array<int, 3> release_numbers(std::string_view version) {
  std::string_view number = version;
  for (const std::string_view lead : {"vllm ", "sglang ", "trtllm ", "v"}) {
    if (number.starts_with(lead)) number.remove_prefix(lead.size());
  }
  std::array numbers{-1, -1, 0};
  const char* end = number.data() + number.size();
  const char* at = end - number.size();
  for (int& part : numbers) {
    at = std::from_chars(at, end, part).ptr;
    if (at == end || *at != '.') break;
    ++at;
  }
  if (*std::min_element(numbers.begin(), numbers.end()) < 0)
    throw InputError(formatted("--engine-version takes a release, such as 0.10.2, not '{}'.", printable(version)));
  return numbers;
}

int nearest_of(std::span<const int> known, int wanted) {
  return *std::min_element(known.begin(), known.end(),
                           [&](int first, int second) { return std::abs(first - wanted) < std::abs(second - wanted); });
}

/// From 1 for an engine's oldest measured release to 0 for its newest. Each engine's span about the same year.
double release_age(const Constants& constants, const Settings& settings) {
  const auto between = [](int oldest, int newest, int release) {
    return std::max(1.0 * (newest - release) / (newest - oldest), 0.0);
  };
  if (settings.engine == EngineId::sglang) return between(501, 512, release_of(settings));
  if (settings.engine == EngineId::trtllm) return between(10000, 10300, release_of(settings));
  return between(measured_minors.front(), measured_minors.back(), vllm_minor(constants, settings));
}

/// An FP8 build that is only described is taken to have them, as most published ones with experts do.
bool has_block_scales(const catalog::Model& model) {
  return model.format == catalog::Format::fp8 && (model.weight_block || model.checkpoint_format != model.format);
}

/// SGLang's host times have no factor: its runs could not tell them from vLLM's.
void apply_engine(Constants& constants, EngineId engine) {
  if (engine == EngineId::trtllm) {
    constants.launch_ms *= constants.trtllm_host;
    constants.request_us *= constants.trtllm_host;
    constants.eager_layer_us *= constants.trtllm_launches;
  }
  constants.kernel_us *= engine == EngineId::sglang ? constants.sglang_kernels : constants.trtllm_kernels;
  constants.portable_ps_per_byte *= constants.tuned_experts;
  constants.draft_ms *= constants.graphed_drafts;
  // Their commands capture a graph for every batch of decodes, and the measured runs had few for steps with prompts.
  constants.graph_tokens = std::numeric_limits<double>::infinity();
  constants.graph_prompts = 0;
}

void apply_rocm(Constants& constants, double age) {
  constants.kernel_us *= constants.rocm_kernels * std::pow(constants.older_rocm, age);
  constants.eager_layer_us *= constants.rocm_launches;
  constants.bandwidth_fraction = std::min(constants.bandwidth_fraction * constants.rocm_bandwidth, 1.0);
  constants.mfu = std::min(constants.mfu * constants.rocm_compute, 1.0);
}

}  // namespace

int nearest_vllm_minor(std::string_view version) {
  const auto [major, minor, patch] = release_numbers(version);
  return major > 0 ? measured_minors.back() : nearest_of(measured_minors, minor);
}

void set_release(Settings& settings, std::string_view version) {
  if (settings.engine == EngineId::vllm) {
    settings.vllm_minor = nearest_vllm_minor(version);
    return;
  }
  int release = 0;
  for (const int part : release_numbers(version)) release = 100 * release + std::min(part, 99);
  settings.release = nearest_of(known_releases(settings.engine), release);
}

int release_of(const Settings& settings) { return settings.release.value_or(known_releases(settings.engine).back()); }

std::string release_name(const Constants& constants, const Settings& settings) {
  if (settings.engine == EngineId::vllm) return formatted("0.{}", vllm_minor(constants, settings));
  const int release = release_of(settings);
  const std::string name = formatted("{}.{}", release / 10000, release / 100 % 100);
  return release % 100 == 0 ? name : formatted("{}.{}", name, release % 100);
}

int vllm_minor(const Constants& constants, const Settings& settings) {
  return settings.vllm_minor.value_or(static_cast<int>(std::lround(constants.vllm_minor)));
}

Constants as_deployed(Constants constants, const Deployment& deployment) {
  const Settings& settings = deployment.settings;
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  const bool vllm = settings.engine == EngineId::vllm;
  const double age = release_age(constants, settings);
  const double host = std::pow(constants.older_host, age);
  constants.launch_ms *= host;
  constants.request_us *= host;
  constants.frontend_ms *= host;
  constants.kernel_us *= std::pow(constants.older_kernels, age);
  constants.portable_ps_per_byte *= std::pow(constants.older_experts, age);
  constants.expert_compute /= std::pow(constants.older_experts, age);
  if (vllm && settings.top_p && vllm_minor(constants, settings) <= last_sorting_minor) {
    constants.sampling_passes += constants.sorting_passes;
    constants.launch_ms += constants.sorting_ms;
  }
  if (vllm && has_block_scales(deployment.model)) constants.expert_tile_rows *= constants.block_fp8_padding;
  if (settings.graph_tokens) constants.graph_tokens = *settings.graph_tokens;
  if (!vllm) apply_engine(constants, settings.engine);
  if (gpu.vendor == "amd") apply_rocm(constants, age);
  if (vllm && gpu.generation == "blackwell") constants.request_us *= constants.flashinfer_host;
  // An H100 has this many, and long multiplies hold it at its power limit. A GPU with more keeps less of its peak.
  constexpr double usual_tflops_per_w = 1.4;
  if (gpu.tdp_w.value && gpu.bf16_tflops.value) {
    const double power_share = std::min(usual_tflops_per_w * *gpu.tdp_w.value / *gpu.bf16_tflops.value, 1.0);
    constants.mfu *= std::pow(power_share, constants.dense_gpu_throttle);
  }
  return constants;
}

}  // namespace tokwatt::planner
