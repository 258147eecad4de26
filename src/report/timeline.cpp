#include "report/timeline.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/embeddings.hpp"
#include "stats/summary.hpp"

namespace tokwatt::report {
namespace {

/// A span cut into equal steps.
struct Grid {
  Span span;
  std::size_t steps;
  [[nodiscard]] double step_s() const { return span.seconds() / static_cast<double>(steps); }
  [[nodiscard]] double edge_s(std::size_t step) const { return span.from_s + static_cast<double>(step) * step_s(); }
};

/// The time-weighted mean, in each step of a grid, of values that each held for a while.
class StepMeans {
 public:
  explicit StepMeans(Grid grid) : grid_(grid), sums_(grid.steps), seconds_(grid.steps) {}

  void add(Span held, double value) {
    auto step = static_cast<std::size_t>(std::max(0.0, (held.from_s - grid_.span.from_s) / grid_.step_s()));
    for (; step < grid_.steps && grid_.edge_s(step) < held.to_s; ++step) {
      const double overlap_s = std::min(held.to_s, grid_.edge_s(step + 1)) - std::max(held.from_s, grid_.edge_s(step));
      if (overlap_s <= 0) continue;
      sums_[step] += value * overlap_s;
      seconds_[step] += overlap_s;
    }
  }

  [[nodiscard]] std::optional<double> mean(std::size_t step) const {
    return seconds_[step] > 0 ? std::optional(sums_[step] / seconds_[step]) : std::nullopt;
  }
  /// The same, where time without a value counts as zero.
  [[nodiscard]] double spread(std::size_t step) const { return sums_[step] / grid_.step_s(); }

 private:
  Grid grid_;
  std::vector<double> sums_;
  std::vector<double> seconds_;
};

struct DeviceMeans {
  StepMeans power;
  StepMeans temperature;
  StepMeans capped;
  StepMeans throttled;
};

std::optional<double> power_between(const Sample& before, const Sample& after) {
  if (after.power_w) return after.power_w;
  if (after.instant_power_w) return after.instant_power_w;
  if (!before.energy_j || !after.energy_j || *after.energy_j < *before.energy_j) return std::nullopt;
  return (*after.energy_j - *before.energy_j) / (after.time_s - before.time_s);
}

DeviceMeans device_means(const std::vector<Sample>& samples, Grid grid) {
  DeviceMeans means{StepMeans(grid), StepMeans(grid), StepMeans(grid), StepMeans(grid)};
  std::vector<double> periods_s;
  for (std::size_t at = 1; at < samples.size(); ++at) periods_s.push_back(samples[at].time_s - samples[at - 1].time_s);
  // A reading stands for the time since the one before, unless the sensor had fallen silent.
  const double silence_s = std::max(1.0, 3 * stats::percentile(periods_s, 0.5).value_or(0));
  for (std::size_t at = 1; at < samples.size(); ++at) {
    const Sample& sample = samples[at];
    const Span held{samples[at - 1].time_s, sample.time_s};
    if (held.seconds() <= 0 || held.seconds() > silence_s) continue;
    if (const auto power_w = power_between(samples[at - 1], sample)) means.power.add(held, *power_w);
    if (sample.temperature_c) means.temperature.add(held, *sample.temperature_c);
    if (!sample.clock_event_reasons) continue;
    means.capped.add(held, (*sample.clock_event_reasons & power_cap_bit) != 0 ? 100 : 0);
    means.throttled.add(held, (*sample.clock_event_reasons & thermal_throttle_bits) != 0 ? 100 : 0);
  }
  return means;
}

std::vector<DeviceMeans> counted_devices(const LevelData& data, bool idle, Grid grid) {
  std::vector<DeviceMeans> devices;
  for (const DeviceKind kind : {DeviceKind::gpu, DeviceKind::cpu}) {
    for (const DeviceTrace& trace : data.devices) {
      if (trace.device.metered && trace.device.kind == kind) {
        devices.push_back(device_means(idle ? trace.idle : trace.samples, grid));
      }
    }
    if (!devices.empty()) break;
  }
  return devices;
}

StepMeans token_rates(const LevelData& data, Grid grid) {
  StepMeans rates(grid);
  for (const TokenBin& bin : data.tokens) {
    const double from_s = static_cast<double>(bin.bin) * token_bin_s;
    rates.add({from_s, from_s + token_bin_s}, bin.tokens / token_bin_s);
  }
  if (data.tokens_recorded) return rates;
  for (const Request& request : data.requests) {
    if (!request.done_s || !request.output_tokens) continue;
    rates.add({*request.done_s - token_bin_s, *request.done_s}, *request.output_tokens / token_bin_s);
  }
  return rates;
}

/// Few digits keep the file small.
std::optional<double> hundredths(std::optional<double> value) {
  return value ? std::optional(std::round(*value * 100) / 100) : std::nullopt;
}

void append_point(Timeline& timeline, double time_s, const std::vector<DeviceMeans>& devices, std::size_t step,
                  std::optional<double> tokens_per_s) {
  // One silent device makes the sum unknown, not smaller.
  std::optional<double> power_w = devices.empty() ? std::nullopt : std::optional(0.0);
  std::optional<double> temperature_c;
  std::optional<double> capped;
  std::optional<double> throttled;
  for (const DeviceMeans& device : devices) {
    const std::optional<double> own_w = device.power.mean(step);
    power_w = power_w && own_w ? std::optional(*power_w + *own_w) : std::nullopt;
    temperature_c = std::max(temperature_c, device.temperature.mean(step));
    capped = std::max(capped, device.capped.mean(step));
    throttled = std::max(throttled, device.throttled.mean(step));
  }
  timeline.time_s.push_back(std::round(time_s * 100) / 100);
  timeline.power_w.push_back(hundredths(power_w));
  timeline.temperature_c.push_back(hundredths(temperature_c));
  timeline.power_capped_percent.push_back(hundredths(capped));
  timeline.thermal_throttle_percent.push_back(hundredths(throttled));
  timeline.output_tokens_per_s.push_back(hundredths(tokens_per_s));
}

void append_span(Timeline& timeline, const LevelData& data, Span span, bool idle, int max_points) {
  if (span.seconds() < token_bin_s) return;
  const double steps = std::clamp<double>(std::round(span.seconds() / timeline.step_s), 1, max_points);
  const Grid grid{span, static_cast<std::size_t>(steps)};
  const std::vector<DeviceMeans> devices = counted_devices(data, idle, grid);
  const StepMeans tokens = token_rates(data, grid);
  if (!timeline.time_s.empty() && span.from_s > timeline.time_s.back() + 3 * timeline.step_s) {
    append_point(timeline, timeline.time_s.back() + timeline.step_s, {}, 0, std::nullopt);
  }
  for (std::size_t step = 0; step < grid.steps; ++step) {
    const double time_s = grid.edge_s(step) + grid.step_s() / 2;
    if (!timeline.time_s.empty() && time_s <= timeline.time_s.back() + 0.01) continue;
    append_point(timeline, time_s, devices, step,
                 analysis::has_embeddings(data) ? std::nullopt : std::optional(tokens.spread(step)));
  }
}

double recorded_seconds(const std::vector<Level>& levels) {
  double seconds = 0;
  for (const Level& level : levels) {
    const double planned_s = level.windows.empty() ? level.start_s : level.windows.back().to_s;
    seconds += level.drained_s.value_or(level.stop_s.value_or(planned_s)) - level.start_s;
  }
  return seconds;
}

}  // namespace

Timeline read_timeline(const recording::Recording& recording, int max_points) {
  const std::vector<Level>& levels = recording.levels();
  const double seconds = recorded_seconds(levels);
  Timeline timeline{.step_s = seconds < 60 ? 0.2 : std::ceil(seconds / max_points)};
  std::optional<double> last_idle_s;
  for (std::size_t at = 0; at < levels.size(); ++at) {
    const Level& level = levels[at];
    const LevelData data = recording.read(level);
    if (level.idle && level.idle->from_s != last_idle_s) {
      append_span(timeline, data, *level.idle, true, max_points);
      last_idle_s = level.idle->from_s;
    }
    Span span{level.start_s, std::max(level.start_s, data.end_s)};
    if (at + 1 < levels.size()) span.to_s = std::clamp(levels[at + 1].start_s, span.from_s, span.to_s);
    append_span(timeline, data, span, false, max_points);
    timeline.levels.push_back(span);
  }
  return timeline;
}

Values trailing_mean(const Timeline& timeline, const Values& values, double span_s) {
  const std::vector<double>& time_s = timeline.time_s;
  auto next_level = timeline.levels.begin();
  std::size_t first = 0;
  Values means(values.size());
  for (std::size_t at = 0; at < values.size(); ++at) {
    for (; next_level != timeline.levels.end() && next_level->from_s <= time_s[at]; ++next_level) first = at;
    if (!values[at]) continue;
    std::vector<double> known;
    for (std::size_t end = at + 1; end > first && time_s[at] - time_s[end - 1] < span_s; --end) {
      if (const std::optional<double> value = values[end - 1]) known.push_back(*value);
    }
    means[at] = hundredths(stats::mean(known));
  }
  return means;
}

}  // namespace tokwatt::report
