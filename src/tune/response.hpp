#pragma once

#include <set>

#include "tune/trial.hpp"

namespace tokwatt::tune {

/// The logarithms of J/token and of Trial::strain.
struct Outlook {
  double energy = 0;
  double strain = 0;
};

/// Nothing for a trial that did not keep up, or has no J/token.
std::optional<Outlook> outlook_of(const Trial& trial);

/// How one variant answers to the power limit, smoothed over its trials. One that was tried at few limits takes its
/// shape from another, and its height from its own trials.
class Response {
 public:
  /// Warmed trials, where there are any, alone give the height: a cold GPU leaks less, and so runs faster under a
  /// limit.
  enum class From { screens, all };

  Response(const Space& space, const std::vector<Trial>& trials, int variant, int shape_variant, From from);

  [[nodiscard]] Outlook at(int limit) const;
  /// Whether it should meet the targets there when it is measured afresh.
  [[nodiscard]] bool safe_at(int limit) const;
  /// The safe limit with the least energy, or else any that barely meets the targets.
  [[nodiscard]] std::optional<int> pick() const;
  /// Whether a lower limit would save more, but for the targets.
  [[nodiscard]] bool bound_at(int limit) const { return limit > 0 && !safe_at(limit - 1); }
  /// Rules out this limit and those below.
  void rule_out(int limit) { floor_ = std::max(floor_, limit); }

 private:
  struct Point {
    int limit = 0;
    Outlook seen;
    double strain_error = 0;
  };

  [[nodiscard]] double distance(int from, int to) const;
  [[nodiscard]] double nearness(int from, int to) const;
  [[nodiscard]] Outlook shape_at(int limit) const;
  [[nodiscard]] double margin_at(int limit) const;

  const Space* space_;
  std::vector<Point> shape_;
  std::vector<Point> own_;
  bool warmed_ = false;
  bool any_warmed_ = false;  ///< of any variant
  int floor_ = -1;
};

}  // namespace tokwatt::tune
