#include "sensors/dcgm_fields.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace tokwatt::sensors {
namespace {

/// The exporter's own, in both spellings; then those that Prometheus and Kubernetes add.
constexpr std::array origin_labels{"hostname",        "Hostname",          "host",    "node", "nodename",
                                   "kubernetes_node", "exported_instance", "instance"};

std::string origin_of(const Series& series) {
  std::vector<std::string> labels;
  for (const char* key : origin_labels) {
    if (!series.label(key).empty()) labels.push_back(formatted("{}=\"{}\"", key, printable(series.label(key))));
  }
  return joined(labels, ",");
}

std::string place_of(const Device& device) { return formatted("{}:{}", device.host, device.index.value_or(-1)); }

/// Its `uuid` is empty if nothing tells it from other GPUs.
Device device_of(const Series& series) {
  Device device{.uuid = printable(series.label("UUID")), .name = printable(series.label("modelName"))};
  for (const char* key : origin_labels) {
    // An exporter that is given its engine's address calls every host localhost.
    if (device.host.empty() && series.label(key) != "localhost") device.host = printable(series.label(key));
  }
  if (const auto index = parse_number(series.label("gpu")); index >= 0 && index < 1e6) device.index = *index;
  if (const auto driver = series.label("DCGM_FI_DRIVER_VERSION"); !driver.empty()) device.driver = printable(driver);
  if (device.uuid.empty() && !device.host.empty() && device.index) device.uuid = place_of(device);
  return device;
}

void set_field(Sample& sample, std::string_view name, double value) {
  if (name.ends_with("ENERGY_CONSUMPTION")) sample.energy_j = value / 1e3;
  if (value >= 1e6) return;
  if (name.ends_with("POWER_USAGE")) sample.power_w = value;
  if (name.ends_with("POWER_USAGE_INSTANT")) sample.instant_power_w = value;
  if (name.ends_with("GPU_TEMP")) sample.temperature_c = value;
  if (name.ends_with("SM_CLOCK")) sample.sm_clock_mhz = value;
  if (name.ends_with("_REASONS")) sample.clock_event_reasons = value;
}

bool is_update(const Sample& before, const Sample& now) {
  if (before.energy_j && now.energy_j) return before.energy_j != now.energy_j;
  return std::tie(before.power_w, before.temperature_c, before.sm_clock_mhz) !=
         std::tie(now.power_w, now.temperature_c, now.sm_clock_mhz);
}

}  // namespace

bool is_named_by_place(const Device& device) { return device.uuid == place_of(device); }

void DcgmReadings::add(const Series& series, double time_s, double value) {
  // DCGM marks a missing value with a number near the top of its type.
  if (value < 0 || value > 1e18) return;
  Device device = device_of(series);
  if (device.uuid.empty()) return;
  const auto [entry, is_new] = gpus_.try_emplace(device.uuid);
  if (is_new) entry->second.device = std::move(device);
  entry->second.origins.insert(origin_of(series));
  Sample& sample = entry->second.at_time[time_s];
  sample.time_s = time_s;
  set_field(sample, series.name, value);
}

ExportedGpus::ExportedGpus(const DcgmReadings& readings, const char* sensor, const std::string& fallback_host) {
  for (const auto& [uuid, gpu] : readings.by_uuid()) {
    if (gpu.origins.size() > 1) {
      throw InputError(formatted(
          "GPU {} is reported both with {{{}}} and with {{{}}}, so it may be one GPU or two. Read only one of them: "
          "after the URL of a Prometheus, add # and its labels.",
          uuid, *gpu.origins.begin(), *gpu.origins.rbegin()));
    }
    Device& device = found_.emplace_back(Found{.device = gpu.device, .reading = gpu.at_time.rbegin()->second}).device;
    device.sensor = sensor;
    if (device.host.empty()) device.host = fallback_host;
  }
  std::ranges::sort(found_, {}, [](const Found& gpu) { return std::tie(gpu.device.host, gpu.device.index); });
  last_seen_.resize(found_.size());
}

std::vector<DeviceSample> ExportedGpus::updates_in(const DcgmReadings& readings, double from_s) {
  std::vector<DeviceSample> updates;
  for (int gpu = 0; gpu < std::ssize(found_); ++gpu) {
    const auto entry = readings.by_uuid().find(found_[gpu].device.uuid);
    if (entry == readings.by_uuid().end()) continue;
    std::optional<Sample>& last = last_seen_[gpu];
    for (const auto& [time_s, sample] : entry->second.at_time) {
      if (!measures_energy(sample) || (last && time_s <= last->time_s)) continue;
      if (last && !is_update(*last, sample)) {
        longest_repeat_s_ = std::max(longest_repeat_s_, time_s - last->time_s);
      } else if (last && time_s >= from_s) {
        updates.push_back({gpu, sample});
      } else if (time_s >= from_s && sample.power_w) {
        // The first values are of unknown age: good for the idle power, but no edge for the counter.
        updates.emplace_back(DeviceSample{gpu, sample}).sample.energy_j.reset();
      }
      last = sample;
    }
  }
  return updates;
}

}  // namespace tokwatt::sensors
