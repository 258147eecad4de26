#include "tune/tail.hpp"

#include <algorithm>
#include <cmath>

#include "stats/summary.hpp"

namespace tokwatt::tune {
namespace {

constexpr int batches_in_a_run = 6;
constexpr double margin_in_errors = 2.2;
constexpr double runs_in_a_fresh_measurement = 3;

}  // namespace

void Tail::add(std::span<const float> values, double offset) {
  for (const float value : values) values_.push_back(value - offset);
  ++runs_;
}

double Tail::exceeded_by(double share) const { return *stats::percentile(values_, std::max(1 - share, 0.0)); }

/// Slow requests come in bursts, so it is taken from the scatter between batches.
double Tail::relative_error_of_a_run(double threshold) const {
  std::vector<double> counts(static_cast<std::size_t>(runs_) * batches_in_a_run);
  for (std::size_t at = 0; at < values_.size(); ++at)
    counts[at * counts.size() / values_.size()] += values_[at] >= threshold ? 1 : 0;
  return std::sqrt(*stats::sample_variance(counts) / batches_in_a_run) / *stats::mean(counts);
}

Tail::Estimate Tail::estimate(double attainment) const {
  const auto at = [&](double times_allowed) { return exceeded_by(times_allowed * (1 - attainment)); };
  // Neighbouring percentiles steady both figures, which a single burst would otherwise move.
  const double likely = (at(0.5) + at(1) + at(2)) / 3;
  const double rise_for_each_e_fold = (at(0.5) - at(4) + at(1) - at(8)) / 2 / std::log(8);
  const double error = relative_error_of_a_run(at(3)) * std::sqrt(1.0 / runs_ + 1 / runs_in_a_fresh_measurement);
  return {likely, margin_in_errors * error * rise_for_each_e_fold};
}

}  // namespace tokwatt::tune
