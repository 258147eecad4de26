#pragma once

#include <algorithm>
#include <cmath>

#include "analysis/diff.hpp"
#include "analysis/quick.hpp"

// What every form of a result says beside its figures, and how many of their digits it shows.
namespace tokwatt::analysis {

inline constexpr const char* sensor_caveat =
    "The sensor's own accuracy, about 5 % either way for a GPU, is not in any interval.";

inline constexpr const char* projection_caveat =
    "J/token is projected from each level's first minute, and was not measured on a fully warm GPU. Its "
    "interval includes the projection's error.";

inline bool has_projected_energy(const LevelResult& level) { return level.energy && is_projected(level.level); }

inline bool any_projected(const std::vector<LevelResult>& levels) {
  return std::ranges::any_of(levels, has_projected_energy);
}

inline bool rests_on_projection(const Diff& diff) {
  return std::ranges::count(diff.disclosure.warnings, "projected", &Warning::code) > 0;
}

/// The significant digits of the value that its interval supports, up to `most`: down to the half-width's leading
/// digit, or to the next where that is a 1.
inline int supported_digits(const Interval& interval, int most) {
  const double half_width = (interval.high - interval.low) / 2;
  if (!std::isnormal(half_width) || !std::isnormal(interval.value)) return most;
  const double digits = std::floor(std::log10(std::abs(interval.value))) - std::floor(std::log10(half_width / 2)) + 1;
  return std::clamp(static_cast<int>(digits), 1, most);
}

}  // namespace tokwatt::analysis
