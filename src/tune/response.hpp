#pragma once

#include "stats/curve.hpp"
#include "tune/trial.hpp"

namespace tokwatt::tune {

/// The logarithms of J/token and of Trial::strain.
struct Outlook {
  double energy = 0;
  double strain = 0;
};

/// Nothing for a trial that did not keep up, or has no J/token.
std::optional<Outlook> outlook_of(const Trial& trial);

/// What to add to the logarithm of the screens' strain, by the position of the limit.
struct Correction {
  stats::Curve likely;
  stats::Curve margin;
  double offset = 0;
};

/// How one variant answers to the power limit, smoothed over its screens. One that was screened at few limits takes its
/// shape from another, and its height from its own screens.
class Response {
 public:
  Response(const Space& space, const std::vector<Trial>& trials, int variant, int shape_variant);

  void correct(Correction correction) { correction_ = std::move(correction); }
  void widen_margin(double by) { extra_margin_ += by; }
  /// Rules out this limit and those below.
  void rule_out(int limit) { floor_ = std::max(floor_, limit); }

  [[nodiscard]] bool known() const { return !own_.empty(); }
  [[nodiscard]] Outlook at(int limit) const;
  /// Whether it should meet the targets there when it is measured afresh.
  [[nodiscard]] bool safe_at(int limit) const;
  /// The safe limit with the least energy, or else any that barely meets the targets.
  [[nodiscard]] std::optional<int> pick() const;
  /// Of the limits at which it was screened and kept up. It must be known.
  [[nodiscard]] int screened_limit_nearest(int limit) const;
  /// Whether a lower limit would save more, but for the targets.
  [[nodiscard]] bool bound_at(int limit) const { return limit > 0 && !safe_at(limit - 1); }
  /// Whether the margin holds the limit higher, so that more runs may lower it.
  [[nodiscard]] bool margin_costs_at(int limit) const { return limit - 1 > floor_ && at(limit - 1).strain <= 0; }

 private:
  struct Point {
    int limit = 0;
    Outlook seen;
  };

  [[nodiscard]] double distance(int from, int to) const;
  [[nodiscard]] double nearness(int from, int to) const;
  [[nodiscard]] Outlook shape_at(int limit) const;
  [[nodiscard]] Outlook shape_beside(const Point& point) const;

  const Space* space_;
  std::vector<Point> shape_;
  std::vector<Point> own_;
  Correction correction_;
  double extra_margin_ = 0;
  int floor_ = -1;
};

}  // namespace tokwatt::tune
