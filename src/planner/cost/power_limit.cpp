#include "planner/cost/power_limit.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"

namespace tokwatt::planner {
namespace {

/// At its lowest clocks a GPU overruns its limit: a B200 that was set to 200 W drew 238.
constexpr double least_room_share = 0.05;

}  // namespace

double idle_w_of(const catalog::Gpu& gpu, const Constants& constants) {
  const double idle_w =
      constants.idle_factor * gpu.idle_w.value.value_or(constants.idle_share * gpu.tdp_w.value.value_or(0));
  return std::min(idle_w, gpu.tdp_w.value.value_or(idle_w) * constants.power_cap_share);
}

double least_working_w(const catalog::Gpu& gpu, const Constants& constants) {
  return idle_w_of(gpu, constants) + least_room_share * gpu.tdp_w.required();
}

PowerLimit::PowerLimit(double limit_w, const catalog::Gpu& gpu, double idle_w, const Constants& constants)
    : sharpness_(constants.limit_sharpness) {
  const double rated_w = gpu.tdp_w.required();
  const auto room_under = [&](double watts) {
    return std::max(watts * constants.power_cap_share - idle_w, least_room_share * rated_w);
  };
  const auto weight = [&](double watts) { return std::pow(constants.limit_gain * room_under(watts), -sharpness_); };
  room_w_ = room_under(limit_w);
  limited_weight_ = weight(limit_w);
  rated_weight_ = weight(rated_w);
}

PowerLimit::Effect PowerLimit::on(double above_idle_w) const {
  const double demand = std::pow(above_idle_w, sharpness_);
  const double slowdown = std::pow((1 + demand * limited_weight_) / (1 + demand * rated_weight_), 1 / sharpness_);
  return {slowdown, std::min(above_idle_w / slowdown, room_w_)};
}

std::optional<std::string> power_limit_refusal(const Deployment& deployment) {
  constexpr double lowest_measured_share = 0.2;
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  const std::optional<double> limit_w = deployment.settings.power_limit_w;
  const double least_w = lowest_measured_share * gpu.tdp_w.value.value_or(0);
  if (!limit_w || *limit_w >= least_w - 1e-9) return std::nullopt;
  return formatted(
      "a power limit of {:g} W is under a fifth of the {:g} W that the {} is rated at, and no GPU was measured so low. "
      "Give --power-limit {:g} or more, in watts for each GPU",
      *limit_w, *gpu.tdp_w.value, printable(gpu.name), least_w);
}

std::optional<std::string> power_limit_command(const Deployment& deployment, const std::vector<int>& devices) {
  const std::optional<double> limit_w = deployment.settings.power_limit_w;
  if (!limit_w) return std::nullopt;
  const bool amd = deployment.hardware.gpu.vendor == "amd";
  std::vector<std::string> numbers(devices.size());
  std::transform(devices.begin(), devices.end(), numbers.begin(), [](int device) { return std::to_string(device); });
  const auto chosen = [&](const char* flag, const char* separator) {
    return numbers.empty() ? "" : flag + joined(numbers, separator);
  };
  return amd ? formatted("sudo rocm-smi{} --setpoweroverdrive {:.0f}", chosen(" -d ", " "), *limit_w)
             : formatted("sudo nvidia-smi{} --power-limit {:.0f}", chosen(" -i ", ","), *limit_w);
}

}  // namespace tokwatt::planner
