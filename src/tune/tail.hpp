#pragma once

#include <span>
#include <vector>

namespace tokwatt::tune {

/// The slowest requests of several warmed runs, pooled. A run's own percentile would flatter: most runs miss the rare
/// bursts that decide it.
class Tail {
 public:
  /// One run's values, in order, each less `offset`.
  void add(std::span<const float> values, double offset);

  struct Estimate {
    double likely = 0;
    double margin = 0;  ///< for its own error, and for the luck of a fresh measurement
  };
  /// What a share `attainment` of the values stay within. There must be some.
  [[nodiscard]] Estimate estimate(double attainment) const;

 private:
  [[nodiscard]] double exceeded_by(double share) const;
  /// Of how many values reach the threshold.
  [[nodiscard]] double relative_error_of_a_run(double threshold) const;

  std::vector<double> values_;
  int runs_ = 0;
};

}  // namespace tokwatt::tune
