#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/gate.hpp"
#include "analysis/precision.hpp"
#include "load/load.hpp"

namespace tokwatt::run {

struct WarmupSpec {
  std::optional<double> fixed_s;       ///< in place of the gate; 0 is no warm-up
  std::optional<double> warm_fixed_s;  ///< in place of `fixed_s`, for a level that follows another
  analysis::GateRules gate{.kind = GateKind::load_adjusted};
  bool projected = false;  ///< --quick: `fixed_s` is only left out, and the warm figure is projected

  /// Of a fixed warm-up.
  [[nodiscard]] double seconds_for(Arm arm) const {
    return arm == Arm::warm ? warm_fixed_s.value_or(*fixed_s) : *fixed_s;
  }
};

/// How to measure one level. The defaults are the published ones.
struct LevelSpec {
  workload::LevelLoad load;  ///< its `level` and `start_s` are set when it runs
  Arm arm = Arm::warm;       ///< any other waits for the die to cool, and takes a new idle baseline
  std::string label;
  WarmupSpec warmup;
  double ramp_s = 30;
  double window_s = 240;
  int windows = 3;
  std::optional<analysis::PrecisionRules> precision;  ///< in place of fixed windows
  std::optional<double> drain_s;                      ///< in place of a limit that follows the latencies

  /// Whether it ends when its requests run out, as a fixed count or a trace does.
  [[nodiscard]] bool finite() const { return load.request_count || (!load.rate && !load.concurrency); }
};

/// How long levels take, without their drains. Unknown if one ends when its requests run out.
struct TimeNeeded {
  double least_s = 0;
  double most_s = 0;
};
std::optional<TimeNeeded> time_needed(const std::vector<LevelSpec>& plans);

/// "12 min", or "41 min to 1 h 22 min"; empty where it cannot be known.
std::string time_needed_text(const std::vector<LevelSpec>& plans, double extra_s);

/// The few short closed-loop levels that pin the planner's constants best, in under three minutes after one warm-up.
std::vector<LevelSpec> probe_levels(const WarmupSpec& warmup);

}  // namespace tokwatt::run
