#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tokwatt::run {

enum class Phase { cooling, idle, warmup, ramp, window, drain };

/// Where a run stands, for whoever is watching it.
struct Progress {
  double time_s = 0;
  std::string level;  ///< empty before its traffic
  Phase phase = Phase::idle;
  int window = 0;  ///< from 1, where the windows are fixed
  int windows = 0;
  std::string detail;  ///< what the gate waits for, or the interval so far
  std::optional<double> end_s;
  std::optional<double> latest_end_s;  ///< of a phase that may end sooner
  std::optional<double> power_w;
  std::optional<double> temperature_c;
  std::int64_t open_requests = 0;
  std::int64_t failed_requests = 0;
  bool simulated = false;
  bool virtual_time = false;  ///< too fast to watch
};

}  // namespace tokwatt::run
