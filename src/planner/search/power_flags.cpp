#include "planner/search/power_flags.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "planner/cost/power_limit.hpp"

namespace tokwatt::planner {
namespace {

bool sets_tdp(const Question& request) {
  return std::any_of(request.set.begin(), request.set.end(),
                     [](const std::string& text) { return text.find(".tdp_w=") != text.npos; });
}

std::optional<double> tdp_in(const catalog::Catalog& catalog, const std::string& gpu) {
  return catalog.find(catalog::Kind::gpu, gpu) != nullptr ? catalog.gpu(gpu).tdp_w.value : std::nullopt;
}

}  // namespace

catalog::Hardware at_rated_power(catalog::Hardware hardware, const Question& request) {
  if (!sets_tdp(request)) return hardware;
  static const catalog::Catalog shipped = catalog::Catalog::built_in();
  hardware.gpu.tdp_w.value = std::max(hardware.gpu.tdp_w.value, tdp_in(shipped, hardware.gpu.id));
  return hardware;
}

std::optional<double> power_limit_of(const Question& request, const catalog::Gpu& gpu,
                                     const catalog::Catalog& catalog) {
  std::optional<double> limit_w = request.power_limit;
  if (!limit_w && sets_tdp(request)) limit_w = tdp_in(catalog, gpu.id);
  return gpu.tdp_w.value && limit_w >= gpu.tdp_w.value ? std::nullopt : limit_w;
}

std::vector<Warning> power_limit_warnings(const Deployment& deployment, const Question& request,
                                          const Constants& constants) {
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  const std::optional<double> limit_w = deployment.settings.power_limit_w;
  std::vector<Warning> warnings;
  if (!gpu.tdp_w.value) return warnings;
  if (request.power_limit > gpu.tdp_w.value) {
    warnings.push_back(
        {"power_limit_unused", formatted("The {} is rated at {:g} W, so --power-limit {:g} changes nothing.",
                                         printable(gpu.name), *gpu.tdp_w.value, *request.power_limit)});
  }
  if (limit_w && !request.power_limit) {
    warnings.push_back({"power_caution", formatted("tdp_w is below the {:g} W that the {} is rated at, so it is taken "
                                                   "as --power-limit {:g}.",
                                                   *gpu.tdp_w.value, printable(gpu.name), *limit_w)});
  }
  constexpr double steep_share = 0.6;
  if (limit_w && *limit_w < steep_share * *gpu.tdp_w.value) {
    warnings.push_back(
        {"power_limit_low",
         formatted("{:g} W is under 60 % of the {}'s rating. GPUs differ most there, so the error may be "
                   "larger than its band, and the driver may not go so low. `tokwatt tune` measures it.",
                   *limit_w, printable(gpu.name))});
  }
  if (const double least_w = least_working_w(gpu, constants); limit_w && *limit_w < least_w) {
    warnings.push_back(
        {"power_limit_overrun",
         formatted("At its lowest clocks the {} is predicted to draw {:.0f} W under load, so it overruns a limit of "
                   "{:g} W, and a lower one changes nothing.",
                   printable(gpu.name), least_w, *limit_w)});
  }
  return warnings;
}

}  // namespace tokwatt::planner
