#pragma once

#include <optional>
#include <vector>

#include "analysis/gate.hpp"
#include "analysis/study.hpp"
#include "recording/recording.hpp"

// Does temperature settle so long after power that the warm-up must wait for it? See docs/studies.md.
namespace tokwatt::analysis {

struct ThermalRules {
  GateRules gate;  ///< the thresholds of the three signals; its timeout is not used
  double observation_s = 600;
  double bias_tolerance = 0.05;
  double gap_s = 30;  ///< a longer lag of temperature behind power explains a bias
  std::vector<double> grid_s{15, 30, 60, 120, 240, 300, 600, 900};
  double timeout_factor = 3;
  double min_timeout_s = 300;
  double max_timeout_s = 900;
};

/// Times are from the level's start, and unknown for a signal that is absent or never settled.
struct ThermalCell {
  Level level;
  double observed_s = 0;
  std::optional<double> power_settle_s;
  std::optional<double> temperature_settle_s;
  std::optional<double> throttle_clear_s;  ///< 0 if it never fired
  std::optional<double> equilibration_s;
  std::optional<double> gap_s;
  std::optional<double> bias;  ///< J/token between the two settle times, relative to the tail
  std::optional<Interval> load_adjusted_bias;
  std::optional<double> mean_power_w;
  std::optional<double> start_temperature_c;
  std::optional<double> steady_temperature_c;
  std::optional<double> peak_temperature_c;
  std::optional<double> throttled_share;
  std::size_t source = 0;  ///< the place of its recording among the study's
};

struct ThermalStudy {
  ThermalRules rules;
  std::vector<ThermalCell> cells;
  std::optional<double> worst_bias;
  std::optional<bool> temperature_needed;  ///< by the published rule
  std::optional<bool> temperature_needed_load_adjusted;
  std::optional<bool> throttle_exercised;  ///< unknown if no sensor reported it
  std::optional<double> fixed_floor_s;
  std::optional<double> warm_floor_s;
  std::optional<double> stress_floor_s;
  std::optional<double> timeout_s;
  Disclosure disclosure;

  [[nodiscard]] Defaults defaults() const {
    return {.fixed_warmup_s = fixed_floor_s, .warm_fixed_warmup_s = warm_floor_s, .warmup_timeout_s = timeout_s};
  }
};

/// Unknown beyond the grid's end.
std::optional<double> round_up_to_grid(double seconds, const std::vector<double>& grid_s);

ThermalCell observe_cell(const LevelData& data, const ThermalRules& rules);

/// The verdict, the floors and the timeout, from the cells.
ThermalStudy conclude_thermal_study(std::vector<ThermalCell> cells, const ThermalRules& rules);

/// Throws InputError if the recordings hold no level to study.
ThermalStudy study_thermal(const std::vector<const recording::Recording*>& recordings, const ThermalRules& rules = {});

}  // namespace tokwatt::analysis
