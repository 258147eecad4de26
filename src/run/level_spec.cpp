#include "run/level_spec.hpp"

#include <array>
#include <cmath>

#include "base/format.hpp"

namespace tokwatt::run {
namespace {

std::string clock_text(double seconds) {
  if (seconds < 120) return formatted("{:.0f} s", seconds);
  const long minutes = std::lround(seconds / 60);
  return minutes < 60 ? formatted("{} min", minutes) : formatted("{} h {} min", minutes / 60, minutes % 60);
}

}  // namespace

std::optional<TimeNeeded> time_needed(const std::vector<LevelSpec>& plans) {
  TimeNeeded total;
  const auto add = [&total](double least_s, double most_s) {
    total.least_s += least_s;
    total.most_s += most_s;
  };
  for (const LevelSpec& plan : plans) {
    if (plan.finite()) return std::nullopt;
    const WarmupSpec& warmup = plan.warmup;
    const double quickest_gate_s = warmup.gate.temperature_span_s + warmup.gate.temperature_hold_s;
    if (plan.arm != Arm::warm) add(quickest_gate_s, warmup.gate.timeout_s);
    if (warmup.fixed_s) {
      const double seconds = warmup.seconds_for(&plan == plans.data() ? Arm::cold : plan.arm);
      add(seconds, seconds);
    } else {
      add(std::min(quickest_gate_s, warmup.gate.timeout_s), warmup.gate.timeout_s);
    }
    add(plan.ramp_s, plan.ramp_s);
    const double windows_s = plan.window_s * plan.windows;
    add(plan.precision ? plan.precision->floor_s : windows_s, plan.precision ? plan.precision->ceiling_s : windows_s);
  }
  return total;
}

std::string time_needed_text(const std::vector<LevelSpec>& plans, double extra_s) {
  const std::optional<TimeNeeded> needed = time_needed(plans);
  if (!needed || plans.empty()) return "";
  const std::string least = clock_text(needed->least_s + extra_s);
  const std::string most = clock_text(needed->most_s + extra_s);
  return least == most ? least : formatted("{} to {}", least, most);
}

std::vector<LevelSpec> probe_levels(const WarmupSpec& warmup) {
  struct Point {
    int concurrency, input_tokens, output_tokens;
    double ramp_s, window_s;
  };
  // A middling load comes first, since the die keeps that level's warmth through the short ones that follow.
  // Batches from 1 to 160 separate the fixed cost of a step from a request's, and the last level is nearly all prefill.
  // Engines pad a batch to round sizes, so these lie midway between such sizes and waste what traffic does on average.
  constexpr std::array points{Point{40, 256, 256, 4, 18}, Point{1, 256, 256, 3, 15},    Point{12, 256, 256, 4, 16},
                              Point{80, 256, 256, 8, 22}, Point{160, 256, 256, 10, 28}, Point{8, 2048, 16, 3, 12}};
  std::vector<LevelSpec> plans;
  plans.reserve(points.size());
  for (const Point& point : points) {
    plans.push_back({.load = {.step = static_cast<int>(plans.size()),
                              .concurrency = point.concurrency,
                              .input_tokens = point.input_tokens,
                              .output_tokens = point.output_tokens,
                              // Clients with answers of one length would march in step, as real traffic does not.
                              .output_spread = point.concurrency > 1 ? point.output_tokens / 2 : 0},
                     .label = "probe",
                     .warmup = plans.empty() ? warmup : WarmupSpec{.fixed_s = 0},
                     .ramp_s = point.ramp_s,
                     .window_s = point.window_s,
                     .windows = 1});
  }
  return plans;
}

}  // namespace tokwatt::run
