#pragma once

#include <optional>
#include <vector>

#include "analysis/metering.hpp"

// At a low rate, much of a short span's noise is how long the server happened to stand idle. The true share is known
// where Poisson arrivals hardly slow each other: exp(-rate x latency), as in an M/G/infinity queue.
namespace tokwatt::analysis {

struct EvenlyIdle {
  std::vector<double> power_w;  ///< in each block, had it been idle for the true share of its time
  double error_w = 0;           ///< that the correction itself adds to their mean
};

/// Unknown where that share is not known or is negligible, or the sensor is too slow to see it.
std::optional<EvenlyIdle> with_true_idle_share(const LevelData& data, const Metering& metering,
                                               const stats::Curve& tokens, Span span, int count);

}  // namespace tokwatt::analysis
