#include "analysis/die.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "analysis/metering.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

/// Silicon follows power at once, its package in seconds and a heat sink in minutes. A board is some mix of these.
constexpr std::array thermal_lags_s{0.0, 2.0, 6.0, 20.0, 60.0, 180.0};
using Gains = std::array<double, thermal_lags_s.size()>;

/// The mean over each second of a body that follows `input` with this time constant, from 0.
std::vector<double> lagged(const std::vector<double>& input, double lag_s) {
  if (lag_s == 0) return input;
  const double kept = std::exp(-1 / lag_s);
  std::vector<double> output;
  output.reserve(input.size());
  double state = 0;
  for (const double value : input) {
    const double next = value + (state - value) * kept;
    output.push_back((state + next) / 2);
    state = next;
  }
  return output;
}

stats::Line line_through(const std::vector<double>& values) {
  std::vector<double> positions(values.size());
  std::iota(positions.begin(), positions.end(), 0.0);
  return stats::fit_line(positions, values);
}

/// The power less its mean. A clear trend is no up or down: the heat that it brings is real warming.
std::vector<double> ups_and_downs_w(const std::vector<double>& power_w, int filled_s) {
  constexpr int batches = 6;
  constexpr double clear_trend = 4;
  const std::vector<double> filled_w(power_w.begin() + filled_s, power_w.end());
  const stats::Line batch_trend = line_through(block_means(filled_w, 0, static_cast<int>(filled_w.size()) / batches));
  stats::Line usual = line_through(filled_w);
  if (std::abs(batch_trend.slope) <= clear_trend * batch_trend.slope_error().value_or(0)) usual.slope = 0;
  std::vector<double> deviations_w(power_w.size());
  for (std::size_t at = 0; at < filled_w.size(); ++at)
    deviations_w[filled_s + at] = filled_w[at] - usual.at(static_cast<double>(at));
  return deviations_w;
}

/// The steps between short blocks, less their line over each two minutes. No smooth warming survives this, so none can
/// be taken for a response to load.
std::vector<double> quick_changes(const std::vector<double>& series, int from) {
  constexpr int block_s = 3;
  constexpr std::ptrdiff_t steps_per_part = 40;
  std::vector<double> steps = block_means(series, from, block_s);
  std::adjacent_difference(steps.begin(), steps.end(), steps.begin());
  steps.erase(steps.begin());
  const std::ptrdiff_t parts = std::max<std::ptrdiff_t>(1, std::ssize(steps) / steps_per_part);
  for (std::ptrdiff_t part = 0; part < parts; ++part) {
    const auto first = steps.begin() + std::ssize(steps) * part / parts;
    std::ranges::copy(line_through({first, steps.begin() + std::ssize(steps) * (part + 1) / parts}).residuals, first);
  }
  return steps;
}

/// Least squares by coordinate descent, with no gain below 0. The penalty holds a gain near 0 where the power varies
/// too little to tell it.
Gains fit_gains(const std::vector<std::vector<double>>& inputs, const std::vector<double>& output, double penalty) {
  constexpr int sweeps = 200;
  const auto product = [](const auto& a, const auto& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  std::array<Gains, thermal_lags_s.size()> gram{};
  Gains target{};
  for (std::size_t row = 0; row < target.size(); ++row) {
    for (std::size_t column = 0; column < target.size(); ++column)
      gram[row][column] = product(inputs[row], inputs[column]);
    gram[row][row] += penalty;
    target[row] = product(inputs[row], output);
  }
  Gains gains{};
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (std::size_t row = 0; row < gains.size(); ++row)
      gains[row] = std::max(0.0, gains[row] + (target[row] - product(gram[row], gains)) / gram[row][row]);
  }
  return gains;
}

}  // namespace

double leakage_w_per_c(double power_w) {
  // Measured on H100 boards at 184 W and at 504 W alike. Smaller and larger devices are scaled from those ends.
  constexpr double measured_w_per_c = 1.33;
  return std::clamp(measured_w_per_c, 0.0019 * std::abs(power_w), 0.0075 * std::abs(power_w));
}

std::vector<double> block_means(const std::vector<double>& values, int from, int block) {
  std::vector<double> means(std::max<std::ptrdiff_t>(std::ssize(values) - from, 0) / block);
  auto first = values.end() - std::ssize(means) * block;
  for (double& mean : means) {
    mean = std::accumulate(first, first + block, 0.0) / block;
    first += block;
  }
  return means;
}

std::optional<DieSeries> die_series(const DeviceTrace& trace, const Level& level, Span span) {
  const int seconds = static_cast<int>(span.seconds() + 1e-6);
  span.to_s = span.from_s + seconds;
  stats::Curve degree_seconds = integral(samples_in(trace.samples, span), &Sample::temperature_c);
  if (seconds <= 0 || !degree_seconds.known()) return std::nullopt;
  degree_seconds.extend(span.from_s, span.to_s);
  const stats::Curve joules = device_energy(trace, level, span).joules;
  if (!joules.known()) return std::nullopt;
  return DieSeries{joules.rates(span.from_s, span.to_s, seconds),
                   degree_seconds.rates(span.from_s, span.to_s, seconds)};
}

LoadAdjusted adjust_for_load(const DieSeries& die, int seconds, int filled_s) {
  constexpr int first_leap_s = 10;  // of the die at the start of traffic, which is not smooth
  constexpr int fewest_seconds = 24;
  constexpr double step_noise_c = 0.5;
  constexpr double usual_rise_c = 15;  // that any one lag adds at the mean power
  constexpr double burst_s = 60;
  LoadAdjusted adjusted{{die.temperature_c.begin(), die.temperature_c.begin() + seconds}};
  const std::vector<double> power_w(die.power_w.begin(), die.power_w.begin() + seconds);
  const int from = std::max(filled_s, first_leap_s);
  if (seconds - from < fewest_seconds || *stats::mean(power_w) <= 0) return adjusted;

  const std::vector<double> deviations_w = ups_and_downs_w(power_w, filled_s);
  std::vector<std::vector<double>> responses;
  std::vector<std::vector<double>> changes;
  for (const double lag_s : thermal_lags_s)
    changes.push_back(quick_changes(responses.emplace_back(lagged(deviations_w, lag_s)), from));
  const double penalty = std::pow(step_noise_c * *stats::mean(power_w) / usual_rise_c, 2);
  const Gains gains = fit_gains(changes, quick_changes(adjusted.temperature_c, from), penalty);

  std::vector<double> explained_c(seconds);
  const double burst_w = std::ranges::max(deviations_w);
  for (std::size_t lag = 0; lag < gains.size(); ++lag) {
    for (int second = 0; second < seconds; ++second) explained_c[second] += gains[lag] * responses[lag][second];
    const double reached = thermal_lags_s[lag] > 0 ? 1 - std::exp(-burst_s / thermal_lags_s[lag]) : 1;
    adjusted.burst_rise_c += gains[lag] * burst_w * reached;
  }
  std::ranges::transform(adjusted.temperature_c, explained_c, adjusted.temperature_c.begin(), std::minus());
  adjusted.swing_c = std::sqrt(*stats::sample_variance(explained_c));
  return adjusted;
}

}  // namespace tokwatt::analysis
