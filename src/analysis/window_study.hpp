#pragma once

#include <optional>
#include <vector>

#include "analysis/study.hpp"
#include "recording/recording.hpp"

// How long must a window be for its J/token to be stable? See docs/studies.md.
namespace tokwatt::analysis {

struct WindowRules {
  std::vector<double> durations_s{15, 30, 60, 120, 240, 480};
  int sub_windows = 4;
  double tolerance = 0.05;
  int consecutive_windows = 3;
  double warmup_s = 60;  ///< discarded from a level that recorded no warm-up of its own
};

/// The CoV across a window's sub-windows, over all placements of the window.
struct Variability {
  double seconds = 0;
  int placements = 0;              ///< 0 when the capture is too short for it
  std::optional<double> mean_cov;  ///< unknown, too, when some sub-window saw no request complete
  std::optional<double> max_cov;
  std::optional<double> share_passing;
  std::optional<double> consecutive_cov;  ///< the worst across consecutive whole windows of this length
};

struct OperatingPoint {
  double achieved_rate = 0;
  double output_tokens_per_s = 0;
  std::optional<double> p50_latency_s;
  std::optional<double> mean_power_w;
  std::optional<double> j_per_token;
};

struct WindowRate {
  Level level;
  Span span;
  std::vector<Variability> durations;
  std::optional<double> floor_s;
  std::optional<double> robust_floor_s;  ///< from here on every placement passes
  std::optional<double> rise_s;
  OperatingPoint point;
  std::size_t source = 0;  ///< the place of its recording among the study's
};

struct WindowStudy {
  WindowRules rules;
  std::vector<WindowRate> rates;
  std::optional<double> window_s;  ///< unknown if any rate has no floor
  std::optional<double> ramp_s;
  bool borderline = false;  ///< at `window_s` some placement fails, or a mean is within a tenth of the tolerance
  std::optional<bool> consecutive_passed;  ///< at `window_s`; unknown when no capture holds that many windows
  Disclosure disclosure;

  [[nodiscard]] Defaults defaults() const { return {.window_s = window_s, .ramp_s = ramp_s}; }
};

/// The shortest duration that is stable and stays stable for every longer one that was measured.
std::optional<double> window_floor(const std::vector<Variability>& by_duration, double tolerance);

WindowRate slice_level(const LevelData& data, const WindowRules& rules, std::optional<Span> span = std::nullopt);

/// The floors and the defaults, from each rate's table.
WindowStudy conclude_window_study(std::vector<WindowRate> rates, const WindowRules& rules);

/// Throws InputError if the recordings hold no level to study.
WindowStudy study_window(const std::vector<const recording::Recording*>& recordings, const WindowRules& rules = {},
                         std::optional<Span> span = std::nullopt);

}  // namespace tokwatt::analysis
