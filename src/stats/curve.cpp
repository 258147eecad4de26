#include "stats/curve.hpp"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <utility>

#include "stats/summary.hpp"

namespace tokwatt::stats {

void Curve::reserve(std::size_t points) {
  constexpr std::size_t ends = 2;  // that `extend` may add
  times_s_.reserve(points + ends);
  totals_.reserve(points + ends);
}

void Curve::add(double time_s, double total) {
  if (!times_s_.empty() && time_s <= last_s()) {
    totals_.back() = total;
    return;
  }
  times_s_.push_back(time_s);
  totals_.push_back(total);
}

void Curve::extend(double from_s, double to_s) {
  // The rate is taken over as long as it is carried, since a single short step is noisy.
  if (to_s > last_s()) {
    const double reach_s = to_s - last_s();
    add(to_s, totals_.back() + reach_s * rate(std::max(first_s(), last_s() - std::max(reach_s, 1e-3)), last_s()));
  }
  if (from_s < first_s()) {
    const double reach_s = first_s() - from_s;
    const double gained = reach_s * rate(first_s(), std::min(last_s(), first_s() + std::max(reach_s, 1e-3)));
    totals_.insert(totals_.begin(), totals_.front() - gained);
    times_s_.insert(times_s_.begin(), from_s);
  }
}

double Curve::at(double time_s) const {
  if (times_s_.empty()) return 0;
  if (time_s <= first_s()) return totals_.front();
  if (time_s >= last_s()) return totals_.back();
  const auto next =
      static_cast<std::size_t>(std::upper_bound(times_s_.begin(), times_s_.end(), time_s) - times_s_.begin());
  const double share = (time_s - times_s_[next - 1]) / (times_s_[next] - times_s_[next - 1]);
  return totals_[next - 1] + share * (totals_[next] - totals_[next - 1]);
}

std::vector<double> Curve::rates(double from_s, double to_s, int count) const {
  const double block_s = (to_s - from_s) / count;
  std::vector<double> blocks;
  blocks.reserve(count);
  double before = at(from_s);
  for (int block = 1; block <= count; ++block) {
    const double after = at(from_s + block * block_s);
    blocks.push_back((after - before) / block_s);
    before = after;
  }
  return blocks;
}

double Curve::median_step_s() const {
  std::vector<double> steps(times_s_.size());
  std::adjacent_difference(times_s_.begin(), times_s_.end(), steps.begin());
  steps.erase(steps.begin());
  return *percentile(std::move(steps), 0.5);
}

double Curve::longest_step_s(double from_s, double to_s) const {
  double longest = 0;
  for (std::size_t next = 1; next < times_s_.size(); ++next) {
    if (times_s_[next] > from_s && times_s_[next - 1] < to_s) {
      longest = std::max(longest, times_s_[next] - times_s_[next - 1]);
    }
  }
  return longest;
}

}  // namespace tokwatt::stats
