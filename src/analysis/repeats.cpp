#include "analysis/repeats.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/student.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

double scatter_squares(const MetricRuns& runs) {
  return stats::sample_variance(runs.logs).value_or(0) * (runs.count() - 1);
}

stats::StandardError scatter_error(const MetricRuns& runs) {
  return {std::sqrt(*stats::sample_variance(runs.logs) / runs.count()), runs.count() - 1};
}

}  // namespace

std::vector<PairedLoad> paired_loads(const DiffSide& a, const DiffSide& b) {
  std::map<std::pair<std::optional<double>, std::optional<int>>, PairedLoad> by_load;
  for (const auto& [side, repeats] : {std::pair{&a, &PairedLoad::a}, {&b, &PairedLoad::b}}) {
    for (int at = 0; at < std::ssize(side->levels); ++at) {
      const LevelResult& level = side->levels[at];
      if (level.windows.empty()) continue;
      const LevelOrigin origin = at < std::ssize(side->origins) ? side->origins[at] : LevelOrigin{.source = -1 - at};
      const Traffic& traffic = level.level.traffic;
      PairedLoad& load = by_load.try_emplace({traffic.rate, traffic.concurrency}, PairedLoad{traffic}).first->second;
      (load.*repeats)[{origin.source, level.level.segment}].push_back({&level, origin.settings_in_force_json});
    }
  }
  std::vector<PairedLoad> loads;
  for (auto& [key, load] : by_load) loads.push_back(std::move(load));
  return loads;
}

double MetricRuns::mean_log() const { return *stats::mean(logs); }

MetricRuns runs_of(const Repeats& repeats, const Metric& metric) {
  // A run's own interval rests on up to ten batches.
  constexpr double own_freedom = 9;
  MetricRuns runs;
  double squares = 0;
  bool all_have_intervals = true;
  for (const auto& [segment, levels] : repeats) {
    std::vector<double> logs;
    std::vector<double> errors;
    for (const MeasuredLevel& level : levels) {
      const std::optional<Figure> figure = metric.of(*level.result);
      if (!figure || figure->value <= 0) continue;
      logs.push_back(std::log(figure->value));
      all_have_intervals = all_have_intervals && figure->interval;
      if (figure->interval) errors.push_back(figure->interval->relative_half_width() / half_width({1, own_freedom}));
    }
    if (logs.empty()) continue;
    runs.logs.push_back(*stats::mean(logs));
    // Levels in a row share their drift, so their mean is taken to be no surer than one of them.
    squares += std::pow(stats::mean(errors).value_or(0), 2);
  }
  if (all_have_intervals && !runs.logs.empty())
    runs.own_error = {std::sqrt(squares) / runs.count(), own_freedom * runs.count()};
  return runs;
}

ErrorEstimates errors_of_mean(const MetricRuns& runs) {
  ErrorEstimates errors;
  if (runs.count() > 1) errors.push_back(scatter_error(runs));
  if (runs.own_error) errors.push_back(*runs.own_error);
  return errors;
}

ErrorEstimates errors_of_change(const MetricRuns& a, const MetricRuns& b) {
  ErrorEstimates errors;
  // Student's, from the scatter between runs. A side with one run is taken to scatter as the other does.
  if (const double freedom = a.count() + b.count() - 2; freedom >= 1) {
    const double variance = (scatter_squares(a) + scatter_squares(b)) / freedom;
    errors.push_back({std::sqrt(variance / a.count() + variance / b.count()), freedom});
  }
  // Pooling fails if the side with fewer runs scatters more, and Welch's margin if its few happen to agree.
  if (a.count() != b.count() && std::min(a.count(), b.count()) > 1)
    errors.push_back(combined(scatter_error(a), scatter_error(b)));
  // Runs that happen to agree closely, or share a seed, are no surer than their own intervals.
  if (a.own_error && b.own_error) errors.push_back(combined(*a.own_error, *b.own_error));
  return errors;
}

std::optional<double> widest_margin(const ErrorEstimates& errors, double level, double growth) {
  std::optional<double> widest;
  for (const stats::StandardError& error : errors)
    widest = std::max(widest.value_or(0), half_width({error.value / std::sqrt(growth), error.freedom * growth}, level));
  return widest;
}

}  // namespace tokwatt::analysis
