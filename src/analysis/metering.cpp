#include "analysis/metering.hpp"

#include <algorithm>
#include <limits>

#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

/// A sensor that updates less often than this is slow: one of its steps may straddle the start or the end of traffic.
constexpr double slow_period_s = 2;

/// The readings of the span, and beyond each end as many as it takes to see the counter move twice.
std::span<const Sample> samples_around(const std::vector<Sample>& samples, Span span) {
  const std::span<const Sample> inside = samples_in(samples, span);
  std::size_t first = inside.data() - samples.data();
  std::size_t end = first + inside.size();
  const auto moves = [&](std::size_t at) {
    return at == 0 || at == samples.size() || !samples[at].energy_j || samples[at].energy_j != samples[at - 1].energy_j;
  };
  for (int seen = 0; first > 0 && seen < 2;) seen += moves(--first) ? 1 : 0;
  for (int seen = 0; end < samples.size() && seen < 2;) seen += moves(end++) ? 1 : 0;
  return {samples.data() + first, end - first};
}

stats::Curve integrated_power(std::span<const Sample> samples) {
  stats::Curve curve = integral(samples, &Sample::power_w);
  return curve.known() ? curve : integral(samples, &Sample::instant_power_w);
}

struct Counter {
  stats::Curve joules;
  int resets = 0;
  bool stalled = false;  ///< it was read again and again, and never moved
};

/// A repeated value is a stale one, so the curve has a point only where the counter moved.
Counter follow_counter(std::span<const Sample> samples, const stats::Curve& power_joules) {
  Counter counter;
  counter.joules.reserve(samples.size());
  const Sample* last = nullptr;
  double total_j = 0;
  double last_power_w = 0;
  double dropped_from_j = std::numeric_limits<double>::infinity();
  for (const Sample& sample : samples) {
    if (!sample.energy_j) continue;
    if (last != nullptr && sample.energy_j == last->energy_j) {
      // The first value's age is unknown if it repeats.
      if (!counter.joules.known()) counter = {.stalled = true};
      continue;
    }
    if (last != nullptr) {
      const double step_s = sample.time_s - last->time_s;
      double step_j = *sample.energy_j - *last->energy_j;
      // A leap back to the old count shows that the drop was a bad reading; neither step is energy.
      if (step_j < 0 || *sample.energy_j >= dropped_from_j) {
        counter.resets += step_j < 0 ? 1 : 0;
        dropped_from_j = step_j < 0 ? *last->energy_j : std::numeric_limits<double>::infinity();
        step_j = power_joules.known() ? power_joules.gain(last->time_s, sample.time_s) : last_power_w * step_s;
      } else {
        dropped_from_j = std::numeric_limits<double>::infinity();
      }
      total_j += step_j;
      if (step_s > 0) last_power_w = step_j / step_s;
      counter.stalled = false;
    }
    counter.joules.add(sample.time_s, total_j);
    last = &sample;
  }
  return counter;
}

DeviceEnergy fitted_to(Span span, stats::Curve joules) {
  if (!joules.known()) return {};
  DeviceEnergy energy{.update_period_s = joules.median_step_s(),
                      .last_reading_s = joules.last_s(),
                      .inner_gap_s = joules.longest_step_s(span.from_s, span.to_s),
                      .edge_gap_s = std::max({0.0, joules.first_s() - span.from_s, span.to_s - joules.last_s()})};
  joules.extend(span.from_s, span.to_s);
  energy.joules = std::move(joules);
  return energy;
}

DeviceEnergy energy_from(std::span<const Sample> samples, Span span, EnergySource source) {
  stats::Curve power_joules = integrated_power(samples);
  Counter counter = follow_counter(samples, power_joules);
  DeviceEnergy by_counter = fitted_to(span, std::move(counter.joules));
  DeviceEnergy by_power = fitted_to(span, std::move(power_joules));
  const auto total = [&](const DeviceEnergy& energy) {
    return energy.covers() ? std::optional(energy.joules.gain(span.from_s, span.to_s)) : std::nullopt;
  };
  const std::optional<double> counter_joules = counter.stalled ? 0 : total(by_counter);
  const std::optional<double> integrated_joules = total(by_power);
  const auto soundness = [](const DeviceEnergy& energy) {
    return int{energy.joules.known()} + int{energy.covers()} + int{energy.continuous()};
  };
  const bool power_wanted = source == EnergySource::power && by_power.covers();
  const bool from_counter = by_counter.joules.known() && !power_wanted && soundness(by_counter) >= soundness(by_power);
  DeviceEnergy energy = std::move(from_counter ? by_counter : by_power);
  energy.from_counter = from_counter;
  energy.counter_resets = counter.resets;
  energy.counter_joules = counter_joules;
  energy.integrated_joules = integrated_joules;
  return energy;
}

}  // namespace

std::span<const Sample> samples_in(const std::vector<Sample>& samples, Span span) {
  const auto first = std::ranges::lower_bound(samples, span.from_s, {}, &Sample::time_s);
  return {first, std::ranges::upper_bound(first, samples.end(), span.to_s, {}, &Sample::time_s)};
}

stats::Curve integral(std::span<const Sample> samples, Compact<float> Sample::* reading) {
  stats::Curve curve;
  curve.reserve(samples.size());
  const Sample* last = nullptr;
  double total = 0;
  for (const Sample& sample : samples) {
    if (!(sample.*reading)) continue;
    if (last != nullptr) total += (sample.time_s - last->time_s) * (double{*(sample.*reading)} + *(last->*reading)) / 2;
    curve.add(sample.time_s, total);
    last = &sample;
  }
  return curve;
}

std::optional<double> idle_power_w(const DeviceTrace& trace) {
  std::vector<double> powers_w;
  for (const Sample& sample : trace.idle) {
    if (const auto power_w = sample.power_w ? sample.power_w : sample.instant_power_w) powers_w.push_back(*power_w);
  }
  if (!powers_w.empty()) return stats::percentile(std::move(powers_w), 0.5);
  const stats::Curve joules = follow_counter(trace.idle, {}).joules;
  if (!joules.known()) return std::nullopt;
  return joules.rate(joules.first_s(), joules.last_s());
}

double DeviceEnergy::tolerated_gap_s() const { return std::max(2.0, 2.5 * update_period_s); }

DeviceEnergy device_energy(const DeviceTrace& trace, const Level& level, Span span, EnergySource source) {
  DeviceEnergy energy = energy_from(samples_around(trace.samples, span), span, source);
  if (energy.update_period_s > slow_period_s) {
    const double end_s = level.stop_s ? std::max(*level.stop_s, span.to_s) : std::numeric_limits<double>::infinity();
    DeviceEnergy under_load = energy_from(samples_in(trace.samples, {level.start_s, end_s}), span, source);
    if (under_load.covers()) energy = std::move(under_load);
  }
  energy.trace = &trace;
  return energy;
}

bool Metering::covers() const { return !devices.empty() && std::ranges::all_of(devices, &DeviceEnergy::covers); }

double Metering::joules(Span span) const {
  double sum = 0;
  for (const DeviceEnergy& device : devices) sum += device.joules.gain(span.from_s, span.to_s);
  return sum;
}

std::vector<double> Metering::powers_w(Span span, int count) const {
  std::vector<double> sums(count);
  for (const DeviceEnergy& device : devices) {
    std::ranges::transform(sums, device.joules.rates(span.from_s, span.to_s, count), sums.begin(), std::plus());
  }
  return sums;
}

std::optional<double> Metering::idle_w() const {
  double sum = 0;
  for (const DeviceEnergy& device : devices) {
    const std::optional<double> power_w = idle_power_w(*device.trace);
    if (!power_w) return std::nullopt;
    sum += *power_w;
  }
  return sum;
}

double Metering::update_period_s() const {
  double slowest_s = 0;
  for (const DeviceEnergy& device : devices) slowest_s = std::max(slowest_s, device.update_period_s);
  return slowest_s;
}

DeviceKind main_kind(const LevelData& data) {
  return std::ranges::any_of(data.devices, is_metered_gpu, &DeviceTrace::device) ? DeviceKind::gpu : DeviceKind::cpu;
}

Metering meter(const LevelData& data, DeviceKind kind, Span span, EnergySource source) {
  Metering metering;
  for (const DeviceTrace& trace : data.devices) {
    if (!trace.device.metered || trace.device.kind != kind) continue;
    metering.devices.push_back(device_energy(trace, data.level, span, source));
  }
  return metering;
}

}  // namespace tokwatt::analysis
