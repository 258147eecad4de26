#include "analysis/devices.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/judges.hpp"
#include "analysis/readings.hpp"
#include "base/format.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

constexpr std::size_t most_named = 5;

class Average {
 public:
  void add(std::optional<double> value) {
    sum_ += value.value_or(0);
    count_ += value ? 1 : 0;
  }
  [[nodiscard]] std::optional<double> value() const { return count_ > 0 ? std::optional(sum_ / count_) : std::nullopt; }

 private:
  double sum_ = 0;
  double count_ = 0;
};

std::optional<double> share_with(std::span<const Sample> samples, std::uint32_t bits) {
  Average share;
  for (const Sample& sample : samples) {
    if (sample.clock_event_reasons) share.add((*sample.clock_event_reasons & bits) != 0 ? 1 : 0);
  }
  return share.value();
}

std::string first_few(std::vector<std::string> items) {
  if (items.size() <= most_named) return joined(items, "; ");
  const std::size_t more = items.size() - most_named;
  items.resize(most_named);
  return formatted("{}; and {} more", joined(items, "; "), more);
}

int seconds_as_blocks(Span span) { return static_cast<int>(std::clamp(span.seconds(), 1.0, 10'000.0)); }

/// The power while tokens were coming. At a low rate the plain mean is hardly above idle, even on the GPU that serves.
double working_power_w(const DeviceEnergy& device, const stats::Curve& tokens, Span span) {
  const std::vector<double> load = tokens.rates(span.from_s, span.to_s, seconds_as_blocks(span));
  const std::vector<double> power_w = device.joules.rates(span.from_s, span.to_s, seconds_as_blocks(span));
  const double total = std::accumulate(load.begin(), load.end(), 0.0);
  return total > 0 ? std::inner_product(load.begin(), load.end(), power_w.begin(), 0.0) / total : *stats::mean(power_w);
}

/// Heat from the next board alone raises an idle one's power by a few percent.
bool rose(double idle_w, double working_w) { return working_w - idle_w > std::max(2.0, 0.05 * idle_w); }

/// The share of the variance of a device's power that the load explains.
double explained_by_load(const DeviceEnergy& device, const stats::Curve& tokens, Span span) {
  const int count = seconds_as_blocks(span) / 2;
  const std::vector<double> power_w = device.joules.rates(span.from_s, span.to_s, count);
  const stats::Line line = stats::fit_line(tokens.rates(span.from_s, span.to_s, count), power_w);
  const double variance = *stats::sample_variance(power_w);
  return variance > 1e-9 ? 1 - *stats::sample_variance(line.residuals) / variance : 0;
}

/// A neighbour's own job seldom starts with the level, and does not follow its ups and downs.
bool has_a_job_of_its_own(const DeviceEnergy& neighbour, const LevelData& data, const Metering& metering,
                          const stats::Curve& tokens, Span span) {
  if (data.requests.empty()) return true;
  const double first_due_s = data.requests.front().due_s;
  const Span opening{first_due_s, std::min(first_due_s + std::max(10.0, metering.shortest_window_s()), span.to_s)};
  const DeviceEnergy early = device_energy(*neighbour.trace, data.level, opening);
  const double idle_w = *idle_power_w(*neighbour.trace);
  const double rise_w = neighbour.joules.rate(span.from_s, span.to_s) - idle_w;
  if (early.covers() && early.joules.rate(opening.from_s, opening.to_s) - idle_w < rise_w / 10) return true;
  return span.seconds() >= 60 && metering.covers() && explained_by_load(metering.devices.front(), tokens, span) > 0.3 &&
         explained_by_load(neighbour, tokens, span) < 0.03;
}

/// Gathers what each device's rise from idle says about who serves.
class Serving {
 public:
  Serving(LevelResult& result, const LevelData& data, const Metering& metering, const stats::Curve& tokens)
      : result_(result), data_(data), metering_(metering), tokens_(tokens) {}

  void weigh(const DeviceEnergy& device, double idle_w) {
    const double working_w = working_power_w(device, tokens_, result_.measured());
    const std::string story =
        formatted("{} went from {:.0f} W at idle to {:.0f} W", device_name(device.trace->device), idle_w, working_w);
    if (device.trace->device.metered) {
      (rose(idle_w, working_w) ? serving_ : still_).push_back(story);
    } else if (working_w - idle_w > std::max(10.0, 0.15 * idle_w)) {
      if (has_a_job_of_its_own(device, data_, metering_, tokens_, result_.measured())) {
        result_.warn("neighbour_busy",
                     "the neighbour " + story + ", but not in step with the load; it may warm the air");
      } else {
        neighbours_.push_back(story);
      }
    }
  }

  void conclude() {
    if (serving_.empty() && still_.empty()) {
      result_.unchecked.push_back({"metered_devices_serve", "there is no idle baseline to compare the power with"});
      if (std::ranges::any_of(data_.devices, [](const DeviceTrace& trace) { return !trace.device.metered; }))
        result_.warn("serving_gpu_unchecked",
                     "with no idle baseline, nothing shows that the metered GPUs are the ones that serve");
      return;
    }
    std::vector<std::string> faults;
    if (!still_.empty())
      faults.push_back("power did not rise with the load, so this may be the wrong GPU: " + first_few(still_));
    if (!neighbours_.empty())
      faults.push_back("a neighbour that is not metered rose with the load: " + first_few(neighbours_));
    result_.require("metered_devices_serve", faults.empty(),
                    faults.empty() ? first_few(serving_) : joined(faults, ". And "),
                    "Pass --gpu with every UUID that the server uses and no other (see `tokwatt doctor`). "
                    "For a server on another host, use --sensor dcgm:URL.");
  }

 private:
  LevelResult& result_;
  const LevelData& data_;
  const Metering& metering_;
  const stats::Curve& tokens_;
  std::vector<std::string> serving_;
  std::vector<std::string> still_;
  std::vector<std::string> neighbours_;
};

void warn_of_slowdowns(LevelResult& result, const DeviceResult& device) {
  if (device.thermal_throttle_share > 0) {
    result.warn("thermal_throttle", formatted("{} was thermally throttled for {:.3g} % of the windows",
                                              device_name(device.device), 100 * *device.thermal_throttle_share));
  }
  if (device.hardware_slowdown_share > 0) {
    result.warn("hardware_slowdown",
                formatted("{} was under a hardware slowdown or power brake for {:.3g} % of the windows",
                          device_name(device.device), 100 * *device.hardware_slowdown_share));
  }
}

bool on_metered_device(const ProcessEvent& event, const LevelData& data) {
  return event.device >= 0 && event.device < std::ssize(data.devices) && data.devices[event.device].device.metered;
}

void judge_processes(LevelResult& result, const LevelData& data) {
  std::vector<std::string> present;
  for (const ProcessEvent& event : data.processes) {
    if (on_metered_device(event, data) && event.change == ProcessEvent::Change::present) {
      present.push_back(formatted("pid {}", event.pid));
    }
  }
  std::vector<std::string> changes;
  for (const ProcessEvent& change : process_changes(data, result.measured().to_s))
    changes.push_back(describe(change, data));
  if (present.empty() && changes.empty()) return;
  result.require(
      "no_co_tenant", changes.empty(),
      changes.empty() ? "no process joined or left; present from the start: " + first_few(present) : first_few(changes),
      "A board's power is that of all its processes. Keep others off these GPUs, and measure again.");
}

}  // namespace

std::string device_name(const Device& device) { return printable(device.uuid.empty() ? "the GPU" : device.uuid, 60); }

DeviceResult observe_device(const DeviceTrace& trace, Span span) {
  const std::span<const Sample> samples = samples_in(trace.samples, span);
  Average temperature_c;
  Average clock_mhz;
  std::optional<float> peak_c;
  for (const Sample& sample : samples) {
    temperature_c.add(sample.temperature_c);
    clock_mhz.add(sample.sm_clock_mhz);
    peak_c = std::max(peak_c, sample.temperature_c.optional());
  }
  return {.device = trace.device,
          .idle_power_w = idle_power_w(trace),
          .mean_temperature_c = temperature_c.value(),
          .peak_temperature_c = peak_c,
          .mean_sm_clock_mhz = clock_mhz.value(),
          .power_capped_share = share_with(samples, power_cap_bit),
          .thermal_throttle_share = share_with(samples, thermal_throttle_bits),
          .hardware_slowdown_share = share_with(samples, hardware_slowdown_bits)};
}

std::vector<ProcessEvent> process_changes(const LevelData& data, double until_s) {
  const Span watched{data.level.idle ? data.level.idle->to_s : data.level.start_s, until_s};
  std::vector<ProcessEvent> changes;
  for (const ProcessEvent& event : data.processes) {
    if (event.change != ProcessEvent::Change::present && watched.holds(event.time_s) &&
        on_metered_device(event, data)) {
      changes.push_back(event);
    }
  }
  return changes;
}

std::string describe(const ProcessEvent& change, const LevelData& data) {
  return formatted("process {} {} {} at {:.1f} s", change.pid,
                   change.change == ProcessEvent::Change::left ? "left" : "joined",
                   device_name(data.devices[change.device].device), change.time_s);
}

void judge_readings(LevelResult& result, const Metering& metering, const stats::Curve& tokens) {
  const Span span = result.measured();
  std::vector<std::string> details;
  bool spoilt = false;
  for (const DeviceEnergy& device : metering.devices) {
    const std::vector<ReadingFault> faults = reading_faults(device, span, {tokens, metering.devices.size() > 1});
    for (const ReadingFault& fault : faults) details.push_back(device_name(device.trace->device) + " " + fault.what);
    spoilt = spoilt || spoil_energy(faults, device, span);
  }
  if (!spoilt && !metering.covers()) return;
  const std::string detail =
      details.empty() ? "no reading was frozen, out of range or contradicted" : first_few(details);
  result.require("readings_plausible", !spoilt, detail,
                 "The sensor cannot be trusted here. Check it with `tokwatt doctor` or an outside meter, and measure "
                 "again.");
  if (!spoilt && !details.empty()) result.warn("readings_doubtful", detail + ", which moves the energy by under 1 %");
}

void add_devices(LevelResult& result, const LevelData& data, const Metering& metering, const stats::Curve& tokens) {
  const Span span = result.measured();
  Serving serving(result, data, metering, tokens);
  for (const DeviceTrace& trace : data.devices) {
    const auto summed = std::ranges::find(metering.devices, &trace, &DeviceEnergy::trace);
    const DeviceEnergy apart =
        summed == metering.devices.end() ? device_energy(trace, data.level, span) : DeviceEnergy{};
    const DeviceEnergy& energy = summed == metering.devices.end() ? apart : *summed;
    DeviceResult device = observe_device(trace, span);
    if (energy.covers()) device.mean_power_w = energy.joules.rate(span.from_s, span.to_s);
    if (energy.covers() && device.idle_power_w && trace.device.kind == main_kind(data))
      serving.weigh(energy, *device.idle_power_w);
    if (trace.device.metered) warn_of_slowdowns(result, device);
    result.devices.push_back(std::move(device));
  }
  if (metering.devices.empty()) return;
  serving.conclude();
  judge_processes(result, data);
}

}  // namespace tokwatt::analysis
