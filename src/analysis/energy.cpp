#include "analysis/energy.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/build_up.hpp"
#include "analysis/devices.hpp"
#include "analysis/estimator.hpp"
#include "analysis/offered.hpp"
#include "analysis/projection.hpp"
#include "analysis/quick.hpp"
#include "base/format.hpp"
#include "base/units.hpp"

namespace tokwatt::analysis {
namespace {

/// An exporter that repeats both values has not collected since before the span, whatever it says.
bool repeats_itself(const DeviceEnergy& device, Span span) {
  const std::string& sensor = device.trace->device.sensor;
  if (device.from_counter || (sensor != "dcgm" && sensor != "prometheus")) return false;
  const std::span<const Sample> samples = samples_in(device.trace->samples, span);
  return std::ranges::all_of(samples, [&](const Sample& sample) { return sample.power_w == samples[0].power_w; });
}

/// What keeps one device's readings from accounting for the whole span.
std::optional<std::string> sensor_fault(const DeviceEnergy& device, Span span) {
  const std::string name = device_name(device.trace->device);
  if (!device.joules.known()) return name + " has no energy or power readings for the windows";
  if (!device.covers())
    return formatted("{} has no readings for {:.1f} s at an end of the windows", name, device.edge_gap_s);
  if (!device.continuous()) return formatted("the readings of {} have a gap of {:.1f} s", name, device.inner_gap_s);
  if (device.joules.gain(span.from_s, span.to_s) <= 0) return name + " reports no power at all";
  if (repeats_itself(device, span)) return "the exporter never updated the reading of " + name;
  return std::nullopt;
}

double whole_window_s(const Level& level) {
  // A level that was cut short ends in part of a window, which is no reason to refuse the whole ones.
  return std::ranges::max(level.windows, {}, &Span::seconds).seconds();
}

bool can_be_measured(const Metering& metering, const LevelResult& result) {
  const auto draws_power = [&](const DeviceEnergy& device) {
    return device.joules.gain(result.measured().from_s, result.measured().to_s) > 0;
  };
  return metering.covers() && whole_window_s(result.level) >= metering.shortest_window_s() &&
         std::ranges::all_of(metering.devices, draws_power);
}

void judge_sensors(LevelResult& result, const Metering& metering) {
  std::vector<std::string> faults;
  for (const DeviceEnergy& device : metering.devices) {
    if (std::optional<std::string> fault = sensor_fault(device, result.measured())) faults.push_back(std::move(*fault));
  }
  result.require("sensor_continuous", faults.empty(), faults.empty() ? "the sensor had no gaps" : joined(faults, "; "),
                 "Check the sensor with `tokwatt doctor`, then measure again. A slow exporter needs longer windows.");
  if (metering.update_period_s() <= 0) return;
  const double window_s = whole_window_s(result.level);
  result.require(
      "window_long_enough", window_s >= metering.shortest_window_s(),
      formatted("the sensor updates every {:.3g} s, and a window lasts {:.4g} s", metering.update_period_s(), window_s),
      formatted("Use windows of at least {:g} s, or make the sensor update more often (dcgm-exporter: -c 1000).",
                std::ceil(metering.shortest_window_s())));
}

void compare_counter_with_power(LevelResult& result, const DeviceEnergy& device) {
  const std::string name = device_name(device.trace->device);
  if (device.counter_resets > 0) {
    result.warn("energy_counter_reset",
                formatted("the energy counter of {} went backwards {} time(s); power fills in those steps", name,
                          device.counter_resets));
  }
  if (!device.counter_joules || !device.integrated_joules) return;
  // The two differ at each edge by up to an update, and by the lag of a power reading that is a one-second average.
  const double tolerance = 0.02 + (device.update_period_s + 0.4) / result.measured().seconds();
  if (std::abs(*device.counter_joules - *device.integrated_joules) <= tolerance * *device.integrated_joules) return;
  result.warn(
      "energy_counter_mismatch",
      formatted("the energy counter of {} gives {:.0f} J, but its integrated power gives {:.0f} J. The figures use "
                "the {}; check this board against an outside meter",
                name, *device.counter_joules, *device.integrated_joules, device.from_counter ? "counter" : "power"));
}

std::string source_of(const Metering& metering) {
  const auto counters = std::ranges::count_if(metering.devices, &DeviceEnergy::from_counter);
  if (counters == 0) return "power";
  return counters == std::ssize(metering.devices) ? "counter" : "mixed";
}

std::optional<double> integrated_joules(const Metering& metering) {
  double sum = 0;
  for (const DeviceEnergy& device : metering.devices) {
    if (!device.integrated_joules) return std::nullopt;
    sum += *device.integrated_joules;
  }
  return sum;
}

void add_derived_figures(Energy& energy, const ServingFigures& service) {
  if (service.input_tokens_per_s > 0) energy.j_per_input_token = energy.mean_power_w / *service.input_tokens_per_s;
  if (!energy.j_per_token) return;
  const double per_token = energy.j_per_token->value;
  if (const std::optional<double> output = service.output_tokens_per_request; output > 0) {
    energy.j_per_request = per_token * *output;
    if (const auto input = service.input_tokens_per_request)
      energy.j_per_total_token = *energy.j_per_request / (*input + *output);
  }
  if (energy.idle_power_w) energy.j_per_token_above_idle = per_token * (1 - *energy.idle_power_w / energy.mean_power_w);
  if (service.goodput && service.goodput->good_token_share > 0) {
    energy.j_per_good_token = per_token / service.goodput->good_token_share;
  }
}

Figure per_million_tokens(Figure j_per_token, double per_kwh) {
  const double scale = 1e6 / joules_per_kwh * per_kwh;
  if (j_per_token.interval) j_per_token.interval = j_per_token.interval->scaled(scale);
  return {scale * j_per_token.value, j_per_token.interval};
}

/// The figures of one kind of device, and the estimate behind them.
std::pair<Energy, Estimate> energy_of(const LevelResult& result, const LevelData& data, const Metering& metering,
                                      const stats::Curve& tokens, const RunInfo& info) {
  const Span span = result.measured();
  const bool projected = is_projected(result.level);
  // A quick level's drift is its warming, which the projection accounts for.
  const Estimate estimate =
      estimate_at_rate(data, metering, tokens, span,
                       {.drift = !projected, .precision = result.level.precision, .idle_share = projected});
  Energy energy{.source = source_of(metering),
                .joules = metering.joules(span),
                .mean_power_w = metering.power_w(span),
                .idle_power_w = metering.idle_w(),
                .integrated_power_joules = integrated_joules(metering),
                .update_period_s = metering.update_period_s(),
                .j_per_token = j_per_token(data, metering, tokens, span),
                .at_rate = estimate.at_rate};
  if (projected) project_to_warm(energy, result, data, metering);
  if (const std::optional<Interval>& j_per_token = energy.at_rate.j_per_token) {
    if (const std::optional<Mean> length = mean_length(data, under_steady_traffic(data, span)))
      energy.at_rate.j_per_request = times(*j_per_token, *length);
  }
  add_derived_figures(energy, result.service);
  add_cost_and_carbon(energy, info);
  return {energy, estimate};
}

void add_cpu_energy(LevelResult& result, const LevelData& data, const stats::Curve& tokens, const RunInfo& info) {
  const Metering cpus = meter(data, DeviceKind::cpu, result.measured());
  if (cpus.devices.empty()) return;
  if (can_be_measured(cpus, result) && std::ranges::all_of(cpus.devices, &DeviceEnergy::continuous)) {
    result.cpu_energy = energy_of(result, data, cpus, tokens, info).first;
  } else {
    result.warn("cpu_energy_missing", "the CPU's readings do not cover the windows, so its energy is unknown");
  }
}

}  // namespace

void add_cost_and_carbon(Energy& energy, const RunInfo& info) {
  const std::optional<Figure> published = energy.published();
  if (published && info.price_per_kwh) {
    const Figure cost = per_million_tokens(*published, *info.price_per_kwh);
    energy.cost_per_million_tokens = cost.value;
    energy.cost_per_million_tokens_interval = cost.interval;
  }
  if (published && info.co2_g_per_kwh) {
    const Figure carbon = per_million_tokens(*published, *info.co2_g_per_kwh);
    energy.co2_g_per_million_tokens = carbon.value;
    energy.co2_g_per_million_tokens_interval = carbon.interval;
  }
}

void add_energy(LevelResult& result, const LevelData& data, const Metering& metering, const stats::Curve& tokens,
                const RunInfo& info) {
  judge_sensors(result, metering);
  add_cpu_energy(result, data, tokens, info);
  if (!can_be_measured(metering, result)) return;
  for (const DeviceEnergy& device : metering.devices) compare_counter_with_power(result, device);
  const auto [energy, estimate] = energy_of(result, data, metering, tokens, info);
  result.energy = energy;
  if (is_projected(result.level)) judge_projection(result, data);
  for (WindowResult& window : result.windows) {
    window.joules = metering.joules(window.span);
    if (window.output_tokens > 0) window.j_per_token = *window.joules / window.output_tokens;
    if (estimate.tokens_per_s <= 0) continue;
    const double seconds = window.span.seconds();
    window.j_per_token_at_rate = estimate.adjusted(*window.joules / seconds, window.output_tokens / seconds);
  }
}

}  // namespace tokwatt::analysis
