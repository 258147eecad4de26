#pragma once

#include <cstddef>
#include <vector>

namespace tokwatt::stats {

/// A running total over time, such as joules or tokens: straight between its points, and level beyond them.
class Curve {
 public:
  void reserve(std::size_t points);
  /// A point that is no later than the last one replaces that one's total.
  void add(double time_s, double total);
  /// Carries the first and the last rate outward, so that the curve covers these times.
  void extend(double from_s, double to_s);

  [[nodiscard]] double at(double time_s) const;
  [[nodiscard]] double gain(double from_s, double to_s) const { return at(to_s) - at(from_s); }
  [[nodiscard]] double rate(double from_s, double to_s) const { return gain(from_s, to_s) / (to_s - from_s); }
  /// The rate in each of `count` equal blocks.
  [[nodiscard]] std::vector<double> rates(double from_s, double to_s, int count) const;

  /// Whether it has two points. The rest need that.
  [[nodiscard]] bool known() const { return times_s_.size() > 1; }
  [[nodiscard]] double first_s() const { return times_s_.front(); }
  [[nodiscard]] double last_s() const { return times_s_.back(); }
  [[nodiscard]] double median_step_s() const;
  /// The longest step between two points, of those that reach into these times.
  [[nodiscard]] double longest_step_s(double from_s, double to_s) const;

 private:
  std::vector<double> times_s_;
  std::vector<double> totals_;
};

}  // namespace tokwatt::stats
