#pragma once

#include <array>
#include <map>
#include <set>

#include "sensors/exposition.hpp"
#include "sensors/sensor.hpp"

// dcgm-exporter's metrics, whether they come straight from it or through Prometheus.
namespace tokwatt::sensors {

inline constexpr std::array<std::string_view, 7> dcgm_fields{"DCGM_FI_DEV_POWER_USAGE",
                                                             "DCGM_FI_DEV_POWER_USAGE_INSTANT",
                                                             "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION",
                                                             "DCGM_FI_DEV_GPU_TEMP",
                                                             "DCGM_FI_DEV_SM_CLOCK",
                                                             "DCGM_FI_DEV_CLOCKS_EVENT_REASONS",
                                                             "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS"};

/// An exporter collects every 30 s by default, and Prometheus may scrape it only once a minute.
inline constexpr double most_exporter_silence_s = 150;

/// Whether its exporter gave no UUID, so that it is known only as HOST:INDEX.
bool is_named_by_place(const Device& device);

/// Values gathered by GPU and time. A board's values repeat for each MIG instance and pod, and count once.
class DcgmReadings {
 public:
  struct Gpu {
    Device device;
    std::map<double, Sample> at_time;
    std::set<std::string> origins;  ///< the labels that say where its series came from
  };

  void add(const Series& series, double time_s, double value);
  [[nodiscard]] const std::map<std::string, Gpu, std::less<>>& by_uuid() const { return gpus_; }

 private:
  std::map<std::string, Gpu, std::less<>> gpus_;
};

/// An exporter repeats its last values until it collects again. This passes on each update once, stamped with the
/// scrape that first showed it, so the samples' spacing is the true update period.
class ExportedGpus {
 public:
  /// Those in `readings`. Throws InputError for series that may be of one GPU or of two.
  ExportedGpus(const DcgmReadings& readings, const char* sensor, const std::string& fallback_host);

  [[nodiscard]] const std::vector<Found>& found() const { return found_; }
  /// Numbered by their place in `found`. Updates from before `from_s` only show what is old.
  std::vector<DeviceSample> updates_in(const DcgmReadings& readings, double from_s);
  /// The longest pause between two scrapes that gave the same values.
  [[nodiscard]] double longest_repeat_s() const { return longest_repeat_s_; }

 private:
  std::vector<Found> found_;
  std::vector<std::optional<Sample>> last_seen_;
  double longest_repeat_s_ = 0;
};

}  // namespace tokwatt::sensors
