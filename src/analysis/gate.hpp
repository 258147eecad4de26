#pragma once

#include <optional>
#include <string>

#include "recording/types.hpp"

namespace tokwatt::analysis {

/// The thermal study's thresholds, and the smoothing that real dies need to meet them.
struct GateRules {
  double temperature_smoothing_s = 20;
  double temperature_span_s = 60;
  double temperature_range_c = 2;
  double temperature_hold_s = 30;
  double power_span_s = 60;  ///< judged as four blocks
  double power_tolerance = 0.05;
  double throttle_clear_s = 30;
  double timeout_s = 900;
  GateKind kind = GateKind::published;
  // These two are the load-adjusted gate's alone.
  double adjusted_hold_s = 60;  ///< longer than the published hold, since the adjustment is itself a fit
  /// In place of `throttle_clear_s` where a burst of a lumpy load could throttle the die, as it then does only seldom.
  double burst_clear_s = 800;
};

struct GateSignal {
  enum class State { met, not_met, absent };
  State state = State::absent;
  std::optional<double> first_met_s;  ///< from the level's start
  std::string detail;                 ///< short enough for a progress line: "temperature range 3.1 C, over 2 C"
  std::optional<double> last_met_s;
};

/// The gate when it opened, or at the end of the data if it has not.
struct GateReading {
  GateSignal power;
  GateSignal temperature;
  GateSignal throttle;
  /// From the level's start: the first whole second at which every signal that exists was met on every metered device.
  /// With no sensor at all, that is after `power_span_s`.
  std::optional<double> opened_s;
  double judged_s = 0;    ///< the second that this reading is of
  bool too_soon = false;  ///< its signals still look back on conversations building up

  [[nodiscard]] bool open() const { return opened_s.has_value(); }
  /// The details of the signals that are not met; empty once open.
  [[nodiscard]] std::string waiting_for() const;
};

/// Judges the level from its start to `data.end_s`, or to the timeout. More data never shuts a gate that has opened.
GateReading read_gate(const LevelData& data, const GateRules& rules = {});

}  // namespace tokwatt::analysis
