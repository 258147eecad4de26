#pragma once

#include "analysis/result.hpp"
#include "stats/series.hpp"

namespace tokwatt::analysis {

inline constexpr double confidence = 0.95;
/// The degrees of freedom of an error that comes from theory, and not from the data.
inline constexpr double known_freedom = 1e6;

/// Half the width of Student's two-sided interval.
double half_width(stats::StandardError error, double level = confidence);

/// The error of a sum of two independent estimates, with Welch and Satterthwaite's degrees of freedom.
stats::StandardError combined(stats::StandardError a, stats::StandardError b);

/// The interval of a quantity that cannot be negative.
Interval around(double value, double half_width);

}  // namespace tokwatt::analysis
