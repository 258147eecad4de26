#include "analysis/thermal_study.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/devices.hpp"
#include "analysis/estimator.hpp"
#include "analysis/plateau.hpp"
#include "analysis/published_ratio.hpp"
#include "analysis/temperature.hpp"
#include "analysis/traffic.hpp"
#include "base/format.hpp"

namespace tokwatt::analysis {
namespace {

constexpr double power_step_s = 10;
/// Less than this of early interval or of tail, and its J/token is mostly the luck of where a few requests fell.
constexpr double shortest_interval_s = 10;

/// The earliest start from which every span is a plateau, through the end.
std::optional<double> power_settle_s(const Metering& metering, const stats::Curve& tokens, Span observed,
                                     const GateRules& rules) {
  const double span_s = std::max(rules.power_span_s, metering.shortest_window_s());
  std::optional<double> settle_s;
  for (int step = static_cast<int>(std::floor((observed.seconds() - span_s) / power_step_s)); step >= 0; --step) {
    const double from_s = observed.from_s + step * power_step_s;
    const std::optional<Plateau> plateau = plateau_over(metering, tokens, {from_s, from_s + span_s}, plateau_parts);
    // One unlucky span anywhere would move the answer to its end, so here noise is forgiven generously.
    if (!plateau || !plateau->steady(rules.power_tolerance, 3)) break;
    settle_s = step * power_step_s;
  }
  return settle_s;
}

void add_settle_times(ThermalCell& cell, const LevelData& data, const GateRules& rules) {
  const TemperatureTrack temperature(data, rules, cell.observed_s);
  cell.temperature_settle_s = temperature.settle_s();
  bool still_throttling = false;
  if (const auto times_s = throttled_times_s(data, cell.observed_s)) {
    still_throttling = !times_s->empty() && times_s->back() > cell.observed_s - rules.throttle_clear_s;
    if (!still_throttling) cell.throttle_clear_s = times_s->empty() ? 0 : times_s->back();
  }
  if (!cell.power_settle_s || !cell.temperature_settle_s) return;
  cell.gap_s = *cell.temperature_settle_s - *cell.power_settle_s;
  if (!still_throttling)
    cell.equilibration_s = std::max({cell.power_settle_s, cell.temperature_settle_s, cell.throttle_clear_s});
}

std::optional<Interval> relative_difference(const std::optional<Interval>& early, const std::optional<Interval>& tail) {
  if (!early || !tail) return std::nullopt;
  const double ratio = early->value / tail->value;
  const double margin = ratio * std::hypot(early->relative_half_width(), tail->relative_half_width());
  return Interval{ratio - 1, ratio - 1 - margin, ratio - 1 + margin};
}

void add_bias(ThermalCell& cell, const LevelData& data, const Metering& metering, const stats::Curve& tokens,
              Span observed) {
  if (!cell.gap_s) return;
  const Span early{observed.from_s + *cell.power_settle_s, observed.from_s + *cell.temperature_settle_s};
  const Span tail{early.to_s, observed.to_s};
  if (std::min(early.seconds(), tail.seconds()) < shortest_interval_s) return;
  const PublishedRatio ratio(data, observed);
  if (ratio.j_per_token(early) && ratio.j_per_token(tail))
    cell.bias = *ratio.j_per_token(early) / *ratio.j_per_token(tail) - 1;
  // Drift is the effect here, and no part of the error.
  const auto at_rate = [&](Span span) {
    return estimate_at_rate(data, metering, tokens, span, {.drift = false}).at_rate.j_per_token;
  };
  cell.load_adjusted_bias = relative_difference(at_rate(early), at_rate(tail));
}

/// Of several dies, the hottest.
void add_temperatures(ThermalCell& cell, const LevelData& data, Span observed) {
  for (const DeviceTrace& trace : data.devices) {
    if (!trace.device.metered) continue;
    const DeviceResult whole = observe_device(trace, observed);
    cell.peak_temperature_c = std::max(cell.peak_temperature_c, whole.peak_temperature_c);
    cell.throttled_share = std::max(cell.throttled_share, whole.thermal_throttle_share);
    if (!trace.samples.empty()) {
      cell.start_temperature_c =
          std::max<std::optional<double>>(cell.start_temperature_c, trace.samples.front().temperature_c);
    }
    if (!cell.temperature_settle_s) continue;
    const Span tail{observed.from_s + *cell.temperature_settle_s, observed.to_s};
    cell.steady_temperature_c = std::max(cell.steady_temperature_c, observe_device(trace, tail).mean_temperature_c);
  }
}

/// Temperature is needed when some bias exceeds the tolerance, and a lag of temperature explains every one that does.
template <typename Bias>
std::optional<bool> needs_temperature(const ThermalStudy& study, Bias bias_of) {
  bool any_known = false;
  bool any_excess = false;
  for (const ThermalCell& cell : study.cells) {
    const std::optional<double> bias = bias_of(cell);
    any_known = any_known || bias;
    if (!bias || std::abs(*bias) <= study.rules.bias_tolerance) continue;
    if (!(cell.gap_s > study.rules.gap_s)) return std::nullopt;
    any_excess = true;
  }
  return any_known ? std::optional(any_excess) : std::nullopt;
}

/// The arm's longest time to equilibrium. Unknown if it has no cell, or one that never got there.
std::optional<double> slowest_s(const std::vector<ThermalCell>& cells, Arm arm) {
  std::optional<double> slowest;
  for (const ThermalCell& cell : cells) {
    if (cell.level.arm != arm) continue;
    if (!cell.equilibration_s) return std::nullopt;
    slowest = std::max(slowest, cell.equilibration_s);
  }
  return slowest;
}

std::string why_no_equilibrium(const ThermalCell& cell) {
  if (!cell.peak_temperature_c) return "it has no temperature readings, or they end early";
  if (!cell.temperature_settle_s) return "its temperature never settled";
  return cell.power_settle_s ? "it was still thermally throttled at the end" : "its power never settled";
}

void warn_of_cells(ThermalStudy& study) {
  std::vector<Warning>& warnings = study.disclosure.warnings;
  for (const ThermalCell& cell : study.cells) {
    const std::string name = level_name(cell.level);
    if (!cell.equilibration_s) {
      warnings.push_back({"no_equilibrium", formatted("{} has no time to equilibrium, so its arm has no floor: {}.",
                                                      name, why_no_equilibrium(cell))});
    } else if (!round_up_to_grid(*cell.equilibration_s, study.rules.grid_s)) {
      warnings.push_back(
          {"beyond_grid", formatted("{} took {:g} s, which is beyond the grid.", name, *cell.equilibration_s)});
    }
    if (cell.observed_s < 0.98 * study.rules.observation_s) {
      warnings.push_back({"short_observation", formatted("{} was observed for {:.0f} s, not {:g} s.", name,
                                                         cell.observed_s, study.rules.observation_s)});
    }
    if (cell.level.arm == Arm::stress && !(cell.throttled_share > 0)) {
      warnings.push_back(
          {"stress_without_throttle", formatted("The stress cell {} never throttled. Raise its load.", name)});
    }
  }
}

}  // namespace

std::optional<double> round_up_to_grid(double seconds, const std::vector<double>& grid_s) {
  std::optional<double> rounded;
  for (const double step_s : grid_s) {
    if (step_s >= seconds && (!rounded || step_s < *rounded)) rounded = step_s;
  }
  return rounded;
}

ThermalCell observe_cell(const LevelData& data, const ThermalRules& rules) {
  const Span observed = under_traffic(data, {data.level.start_s, data.level.start_s + rules.observation_s});
  ThermalCell cell{.level = data.level, .observed_s = observed.seconds()};
  const Metering metering = meter(data, main_kind(data), observed);
  if (observed.seconds() <= 0 || !metering.covers()) return cell;
  const stats::Curve tokens = received_tokens(data, observed);
  cell.mean_power_w = metering.power_w(observed);
  cell.power_settle_s = power_settle_s(metering, tokens, observed, rules.gate);
  add_settle_times(cell, data, rules.gate);
  add_bias(cell, data, metering, tokens, observed);
  add_temperatures(cell, data, observed);
  return cell;
}

ThermalStudy conclude_thermal_study(std::vector<ThermalCell> cells, const ThermalRules& rules) {
  ThermalStudy study{.rules = rules, .cells = std::move(cells)};
  for (const ThermalCell& cell : study.cells) {
    if (cell.bias && (!study.worst_bias || std::abs(*cell.bias) > std::abs(*study.worst_bias)))
      study.worst_bias = cell.bias;
    if (cell.throttled_share) study.throttle_exercised = study.throttle_exercised == true || *cell.throttled_share > 0;
  }
  study.temperature_needed = needs_temperature(study, [](const ThermalCell& cell) { return cell.bias; });
  study.temperature_needed_load_adjusted = needs_temperature(study, [](const ThermalCell& cell) {
    return cell.load_adjusted_bias ? std::optional(cell.load_adjusted_bias->value) : std::nullopt;
  });
  const auto floor_s = [&](Arm arm) {
    const std::optional<double> seconds = slowest_s(study.cells, arm);
    return seconds ? round_up_to_grid(*seconds, rules.grid_s) : std::nullopt;
  };
  study.fixed_floor_s = floor_s(Arm::cold);
  study.warm_floor_s = floor_s(Arm::warm);
  study.stress_floor_s = floor_s(Arm::stress);
  std::optional<double> worst_s;
  for (const ThermalCell& cell : study.cells) {
    // A cell that never settled took longer than it was watched.
    if (cell.peak_temperature_c || cell.equilibration_s)
      worst_s = std::max<std::optional<double>>(worst_s, cell.equilibration_s.value_or(HUGE_VAL));
  }
  if (worst_s) {
    const double timeout_s =
        round_up_to_grid(rules.timeout_factor * *worst_s, rules.grid_s).value_or(rules.max_timeout_s);
    study.timeout_s = std::min(std::max(timeout_s, rules.min_timeout_s), rules.max_timeout_s);
  }
  warn_of_cells(study);
  return study;
}

ThermalStudy study_thermal(const std::vector<const recording::Recording*>& recordings, const ThermalRules& rules) {
  std::vector<ThermalCell> cells;
  const Disclosure disclosure = study_each_level(recordings, std::nullopt, [&](const LevelData& data) {
    const ThermalCell& cell = cells.emplace_back(observe_cell(data, rules));
    // The opening is left out of the verdict, since a batch that is filling looks like a queue that grows.
    return Span{data.level.start_s + std::min(cell.observed_s / 4, 60.0), data.level.start_s + cell.observed_s};
  });
  const std::vector<std::size_t> sources = sources_of_levels(recordings, std::nullopt);
  for (std::size_t at = 0; at < cells.size(); ++at) cells[at].source = sources.at(at);
  ThermalStudy study = conclude_thermal_study(std::move(cells), rules);
  study.disclosure.add(disclosure);
  return study;
}

}  // namespace tokwatt::analysis
