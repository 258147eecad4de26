#pragma once

#include <optional>
#include <vector>

#include "recording/types.hpp"

// How a die's temperature follows its power, and its power its temperature.
namespace tokwatt::analysis {

/// Where data-centre GPUs begin to slow themselves down.
inline constexpr double usual_throttle_c = 83;

/// How much more a device that draws `power_w` leaks for each degree that it warms.
double leakage_w_per_c(double power_w);

/// One die's mean power and temperature in each whole second of a span.
struct DieSeries {
  std::vector<double> power_w;
  std::vector<double> temperature_c;
  [[nodiscard]] int seconds() const { return static_cast<int>(power_w.size()); }
};

/// Unknown unless the device reports both within the span.
std::optional<DieSeries> die_series(const DeviceTrace& trace, const Level& level, Span span);

/// A die's temperature, taken apart into what the ups and downs of its own power explain and the rest.
struct LoadAdjusted {
  /// What each second would have read under an even load. Warming up and the host's own drift stay in it.
  std::vector<double> temperature_c;
  double swing_c = 0;       ///< the deviation of what was taken out
  double burst_rise_c = 0;  ///< what a minute at the highest power seen would add
};

/// Of the first `seconds` of the series. The power before `filled_s`, while the batch fills, is no up or down.
LoadAdjusted adjust_for_load(const DieSeries& die, int seconds, int filled_s);

/// The means of consecutive blocks of values, the last of which ends with them.
std::vector<double> block_means(const std::vector<double>& values, int from, int block);

}  // namespace tokwatt::analysis
