#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/diff.hpp"
#include "analysis/metrics.hpp"
#include "analysis/workload_difference.hpp"
#include "stats/series.hpp"

// What several runs of one load say together.
namespace tokwatt::analysis {

/// The levels of one traffic, by the source and segment that they are of.
using Repeats = std::map<std::pair<int, int>, std::vector<MeasuredLevel>>;

/// A rate or concurrency on both sides of a diff. One side may lack it.
struct PairedLoad {
  Traffic traffic;
  Repeats a;
  Repeats b;
};

/// These point into the sides.
std::vector<PairedLoad> paired_loads(const DiffSide& a, const DiffSide& b);

/// One side's runs of one metric, as logarithms, so that a difference is a ratio.
struct MetricRuns {
  std::vector<double> logs;
  /// The error of their mean that each run's own interval implies. Unknown if one has none.
  std::optional<stats::StandardError> own_error;

  [[nodiscard]] double count() const { return static_cast<double>(logs.size()); }
  [[nodiscard]] double mean_log() const;
};

MetricRuns runs_of(const Repeats& repeats, const Metric& metric);

/// Estimates of one error, of which the one that gives the widest interval counts. With none there is no interval.
using ErrorEstimates = std::vector<stats::StandardError>;

ErrorEstimates errors_of_mean(const MetricRuns& runs);
ErrorEstimates errors_of_change(const MetricRuns& a, const MetricRuns& b);

/// Half the width of that interval, were there `growth` times as many runs.
std::optional<double> widest_margin(const ErrorEstimates& errors, double level, double growth = 1);

}  // namespace tokwatt::analysis
