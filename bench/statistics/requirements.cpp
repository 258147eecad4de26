// How often `--require 'j_per_token<=+2%'` passes, with three simulated runs a side and none used twice.

#include <array>
#include <iostream>

#include "analysis/level.hpp"
#include "analysis/requirement_checks.hpp"
#include "base/format.hpp"
#include "support/simulated_level.hpp"

namespace {

using namespace tokwatt;

constexpr int pairs = 200;
constexpr double warmup_s = 200;
constexpr std::array windows_s{30.0, 120.0};
constexpr std::array factors{1.0, 1.02, 1.04};

/// The GPU draws `factor` times the power throughout, so that is the true change in J/token.
analysis::LevelResult measured(LevelData data, double window_s, double factor) {
  for (std::vector<Sample>* samples : {&data.devices.front().idle, &data.devices.front().samples}) {
    for (Sample& sample : *samples) {
      if (sample.energy_j) sample.energy_j = *sample.energy_j * factor;
      if (sample.power_w) sample.power_w = static_cast<float>(*sample.power_w * factor);
      if (sample.instant_power_w) sample.instant_power_w = static_cast<float>(*sample.instant_power_w * factor);
    }
  }
  data.level.warmup = {WarmupOutcome::fixed, warmup_s};
  data.level.windows = {{warmup_s, warmup_s + window_s}};
  return analysis::analyze_level(data, {});
}

}  // namespace

int main() {
  const support::Scenario scenario{.rate = 20, .seconds = warmup_s + windows_s.back()};
  const analysis::Requirement gate = analysis::requirement_from("j_per_token<=+2%");
  std::array<std::array<std::array<int, 3>, factors.size()>, windows_s.size()> counts{};
  std::uint64_t seed = 0;
  for (int pair = 0; pair < pairs; ++pair) {
    std::array<LevelData, 6> runs;
    for (LevelData& run : runs) run = support::simulated_level(scenario, ++seed);
    for (std::size_t window = 0; window < windows_s.size(); ++window) {
      const auto side = [&](int first_run, double factor) {
        analysis::DiffSide three;
        for (int run = 0; run < 3; ++run)
          three.levels.push_back(measured(runs[first_run + run], windows_s[window], factor));
        return three;
      };
      const analysis::DiffSide a = side(0, 1);
      for (std::size_t change = 0; change < factors.size(); ++change) {
        const analysis::DiffSide b = side(3, factors[change]);
        const analysis::Checks checks = analysis::check_diff({gate}, a, b, analysis::diff(a, b).disclosure);
        ++counts[window][change].at(static_cast<std::size_t>(checks.front().decision));
      }
    }
  }
  std::cout << formatted("{} simulated pairs at 20 req/s\nWindow  True change  Passed  Failed  Undecided\n", pairs);
  for (std::size_t window = 0; window < windows_s.size(); ++window) {
    for (std::size_t change = 0; change < factors.size(); ++change) {
      const auto [passed, failed, undecided] = counts[window][change];
      std::cout << formatted("{:4g} s{:+11.0f} %{:8}{:8}{:11}\n", windows_s[window], 100 * (factors[change] - 1),
                             passed, failed, undecided);
    }
  }
}
