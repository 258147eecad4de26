#pragma once

#include <optional>

#include "analysis/metering.hpp"
#include "stats/curve.hpp"

namespace tokwatt::analysis {

/// A stretch in which the same work took more or less energy than in the rest of a span.
struct Shift {
  Span span;
  double size = 0;       ///< relative to the mean; negative for less
  bool abrupt = false;   ///< a step, which no warming or wandering of the die would give
  bool lasting = false;  ///< it goes on to the end of the span
};

/// The plainest such stretch, if it is far beyond the noise and moves the span's J/token by 1.5 % or more.
std::optional<Shift> find_shift(const LevelData& data, const Metering& metering, const stats::Curve& tokens, Span span);

}  // namespace tokwatt::analysis
