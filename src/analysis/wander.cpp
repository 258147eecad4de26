#include "analysis/wander.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/die.hpp"

namespace tokwatt::analysis {
namespace {

// The host's temperature is taken to wander as an Ornstein-Uhlenbeck process.
constexpr double wander_memory_s = 60;
constexpr double least_wander_c = 1;  // a calm minute does not show that the next will be calm
constexpr double unseen_wander_c = 2;
constexpr double wander_history_s = 60;
constexpr double die_leap_s = 15;

/// The variance of the wander's mean over this time, as a share of its own variance.
double variance_of_mean(double seconds) {
  const double memories = seconds / wander_memory_s;
  return 2 * (memories + std::expm1(-memories)) / (memories * memories);
}

/// The wander's deviation, as the steps between neighbouring blocks of the series imply it.
std::optional<double> wander_from_steps_c(const std::vector<double>& temperature_c, int from, int block_s) {
  const std::vector<double> means_c = block_means(temperature_c, from, block_s);
  if (means_c.size() < 2) return std::nullopt;
  double squares = 0;
  for (std::size_t at = 1; at < means_c.size(); ++at) squares += std::pow(means_c[at] - means_c[at - 1], 2);
  const double step_variance = 4 * (variance_of_mean(block_s) - variance_of_mean(2.0 * block_s));
  return std::sqrt(squares / static_cast<double>(means_c.size() - 1) / step_variance);
}

double wander_c(const DeviceTrace& trace, const Level& level, Span span) {
  // The response to load is learnt over more time than is judged, since a heat sink remembers minutes of it.
  const double learnt_from_s = std::max(level.start_s, span.from_s - 4 * wander_history_s);
  const std::optional<DieSeries> die = die_series(trace, level, {learnt_from_s, span.to_s});
  if (!die) return unseen_wander_c;
  const int leap_s = static_cast<int>(die_leap_s);
  const std::vector<double> adjusted_c = adjust_for_load(*die, die->seconds(), leap_s).temperature_c;
  const int from = std::max(leap_s, static_cast<int>(span.from_s - wander_history_s - learnt_from_s));
  // Short blocks show a restless host soonest, and long ones a smooth drift.
  std::optional<double> seen_c;
  for (const int block_s : {4, 10, 30}) seen_c = std::max(seen_c, wander_from_steps_c(adjusted_c, from, block_s));
  return std::max(least_wander_c, seen_c.value_or(unseen_wander_c));
}

}  // namespace

double wander_share(const LevelData& data, const Metering& metering, Span span) {
  const double power_w = metering.power_w(span);
  if (power_w <= 0) return 0;
  // The devices of a host share its air or coolant, so their errors add up.
  double wander_w = 0;
  for (const DeviceEnergy& device : metering.devices) {
    wander_w += leakage_w_per_c(device.joules.rate(span.from_s, span.to_s)) * wander_c(*device.trace, data.level, span);
  }
  return wander_w * std::sqrt(variance_of_mean(span.seconds())) / power_w;
}

}  // namespace tokwatt::analysis
