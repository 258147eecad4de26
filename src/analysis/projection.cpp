#include "analysis/projection.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "analysis/die.hpp"
#include "analysis/quick.hpp"
#include "analysis/student.hpp"
#include "analysis/temperature.hpp"
#include "analysis/traffic.hpp"
#include "base/format.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

// A minute shows a heat sink's time constant only roughly, so each of these is tried, and weighed by how usual it is
// and how well it fits.
constexpr std::array sink_times_s{12.0, 18.0, 27.0, 40.0, 60.0, 90.0, 135.0};
constexpr double usual_sink_time_s = 50;
constexpr double sink_time_log_deviation = 0.6;
constexpr int sink_block_s = 5;
constexpr double sink_freedom = 4;  // the blocks' residuals are correlated, and count as this few
constexpr double rounding_squares = 0.1;

constexpr double later_wander_c = 2;         // what the host does after the minute
constexpr double unseen_rise_c = 5;          // without a temperature reading
constexpr double usual_leakage_error = 0.4;  // as shares of the usual leakage
constexpr double least_leakage_error = 0.2;

/// A quantity that the minute tells only roughly, and its standard error.
struct Rough {
  double value = 0;
  double error = 0;
};

/// One die over the window, in blocks.
struct Blocks {
  std::vector<double> power_w;
  std::vector<double> tokens_per_s;
  std::vector<double> adjusted_c;  ///< what an even load would have given
  double mean_c = 0;
};

std::optional<Blocks> blocks_of(const DeviceTrace& trace, const LevelData& data, Span window) {
  const std::optional<DieSeries> die = die_series(trace, data.level, {data.level.start_s, window.to_s});
  const int from = static_cast<int>(std::lround(window.from_s - data.level.start_s));
  if (!die || die->seconds() - from < 4 * sink_block_s) return std::nullopt;
  const Span whole{data.level.start_s, data.level.start_s + die->seconds()};
  const std::vector<double> tokens = received_tokens(data, whole).rates(whole.from_s, whole.to_s, die->seconds());
  return Blocks{block_means(die->power_w, from, sink_block_s), block_means(tokens, from, sink_block_s),
                block_means(adjust_for_load(*die, die->seconds(), from / 2).temperature_c, from, sink_block_s),
                *stats::mean(block_means(die->temperature_c, from, sink_block_s))};
}

/// Where the die will settle, by a fit of T = settled - A exp(-t / time constant).
Rough settled_c(const std::vector<double>& blocks_c) {
  double weights = 0;
  double sum_c = 0;
  double squares = 0;
  for (const double time_s : sink_times_s) {
    std::vector<double> left(blocks_c.size());
    for (std::size_t at = 0; at < left.size(); ++at)
      left[at] = std::exp(-sink_block_s * static_cast<double>(at) / time_s);
    const stats::Line line = stats::fit_line(left, blocks_c);
    const double misfit =
        std::inner_product(line.residuals.begin(), line.residuals.end(), line.residuals.begin(), rounding_squares);
    const double oddness = std::log(time_s / usual_sink_time_s) / sink_time_log_deviation;
    const double weight = std::exp(-oddness * oddness / 2) * std::pow(misfit, -sink_freedom / 2);
    const double end_c = line.at(0);
    weights += weight;
    sum_c += weight * end_c;
    squares += weight * (end_c * end_c + misfit / sink_freedom * line.mean_x * line.mean_x / line.spread_x);
  }
  const double mean_c = sum_c / weights;
  return {mean_c, std::sqrt(std::max(0.0, squares / weights - mean_c * mean_c))};
}

/// The share of a change in leakage that reaches J/token. At the power cap it slows the GPU down instead of raising
/// its power, which costs tokens in a closed loop and only latency in an open one.
double felt_share(const DeviceTrace& trace, const Level& level, Span window) {
  const std::span<const Sample> samples = samples_in(trace.samples, window);
  if (!level.traffic.rate || samples.empty()) return 1;
  const auto capped = std::ranges::count_if(
      samples, [](const Sample& sample) { return (sample.clock_event_reasons.value_or(0) & power_cap_bit) != 0; });
  return 1 - static_cast<double>(capped) / static_cast<double>(samples.size());
}

/// The watts that a degree was seen to cost this device, at equal load. Unknown if its temperature never moved.
std::optional<Rough> seen_w_per_c(const Blocks& blocks, const Level& level) {
  std::vector<double> extra_w = stats::fit_line(blocks.tokens_per_s, blocks.power_w).residuals;
  std::vector<double> extra_c = stats::fit_line(blocks.tokens_per_s, blocks.adjusted_c).residuals;
  if (!level.traffic.rate) {
    // A closed loop's load is an effect and no cause, so tokens that were lost count as power.
    const double j_per_token = *stats::mean(blocks.power_w) / *stats::mean(blocks.tokens_per_s);
    for (std::size_t at = 0; at < extra_w.size(); ++at)
      extra_w[at] = blocks.power_w[at] - j_per_token * blocks.tokens_per_s[at];
    extra_c = blocks.adjusted_c;
  }
  const stats::Line line = stats::fit_line(extra_c, extra_w);
  const std::optional<double> error = line.slope_error();
  if (!error || !std::isfinite(*error)) return std::nullopt;
  return Rough{line.slope, *error * std::sqrt(static_cast<double>(extra_w.size()) / sink_freedom)};
}

/// What the minute showed and what is usual, each weighed by its precision.
Rough cost_of_a_degree_w(std::optional<Rough> seen, double leakage_w, double felt) {
  const Rough usual{leakage_w * felt, leakage_w * usual_leakage_error};
  if (!seen) return usual;
  const double trust = std::pow(usual.error / std::hypot(usual.error, seen->error), 2);
  return {std::clamp(std::lerp(usual.value, seen->value, trust), 0.0, 2 * leakage_w),
          std::max(usual.error * std::sqrt(1 - trust), leakage_w * least_leakage_error)};
}

/// A throttled GPU follows no such model.
std::optional<std::string> why_not_projected(const Projection& projection, const LevelData& data, Span window) {
  if (window.to_s < data.level.start_s + quick_level_s - 1) return "the level lasted less than a minute";
  if (!throttled_times_s(data, window.to_s - data.level.start_s).value_or(std::vector<double>()).empty())
    return "the GPU throttled for heat within the minute";
  if (projection.warm_temperature_c >= usual_throttle_c && projection.rise_c > later_wander_c)
    return formatted("the GPU is heading for {:.0f} C, where GPUs throttle", *projection.warm_temperature_c);
  return std::nullopt;
}

}  // namespace

void project_to_warm(Energy& energy, const LevelResult& result, const LevelData& data, const Metering& metering) {
  if (!energy.at_rate.j_per_token) return;
  const Span window = result.measured();
  Projection projection{.measured = *energy.at_rate.j_per_token};
  double shift_w = 0;
  double error_w = 0;
  for (const DeviceEnergy& device : metering.devices) {
    const double leakage_w = leakage_w_per_c(device.joules.rate(window.from_s, window.to_s));
    const std::optional<Blocks> blocks = blocks_of(*device.trace, data, window);
    if (!blocks) {
      error_w += leakage_w * unseen_rise_c;
      continue;
    }
    const Rough settled = settled_c(blocks->adjusted_c);
    const double rise_c = settled.value - blocks->mean_c;
    const Rough degree_w =
        cost_of_a_degree_w(seen_w_per_c(*blocks, data.level), leakage_w, felt_share(*device.trace, data.level, window));
    shift_w += degree_w.value * rise_c;
    error_w += std::hypot(degree_w.value * settled.error, degree_w.error * rise_c, leakage_w * later_wander_c);
    if (projection.warm_temperature_c > settled.value) continue;
    projection.warm_temperature_c = settled.value;
    projection.rise_c = rise_c;
  }
  if (std::optional<std::string> reason = why_not_projected(projection, data, window)) {
    energy.at_rate = {.reason = std::move(*reason)};
    return;
  }
  const Interval& measured = projection.measured;
  const double j_per_token_per_w = measured.value / energy.mean_power_w;
  const double margin = half_width({error_w * j_per_token_per_w, known_freedom});
  energy.at_rate.j_per_token =
      around(measured.value + shift_w * j_per_token_per_w, std::hypot(measured.high - measured.value, margin));
  energy.projection = projection;
}

void judge_projection(LevelResult& result, const LevelData& data) {
  const Energy& energy = *result.energy;
  if (!energy.projection) {
    const bool traced = is_timed_trace(data.level.traffic);
    result.require("projection_possible", false, "there is no projected J/token: " + energy.at_rate.reason,
                   traced ? "Analyse a timed trace whole, without --quick." : "Measure this level without --quick.");
    return;
  }
  const Projection& projection = *energy.projection;
  if (!projection.rise_c) {
    const std::string detail =
        "with no temperature reading, J/token is as measured and its interval allows for warming";
    result.warn("projection_without_temperature", detail);
    return result.require("projection_possible", true, detail, "");
  }
  result.require("projection_possible", true,
                 formatted("the GPU is projected to settle at {:.0f} C ({:+.1f} C), which moves J/token by {:+.1f} %",
                           *projection.warm_temperature_c, *projection.rise_c,
                           100 * (energy.at_rate.j_per_token->value / projection.measured.value - 1)),
                 "");
}

}  // namespace tokwatt::analysis
