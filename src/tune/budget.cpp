#include "tune/budget.hpp"

#include <algorithm>
#include <cmath>

namespace tokwatt::tune {
namespace {

constexpr double most_share_for_confirming = 0.6;
constexpr int most_refinements_set_aside = 5;
/// Past those, time for a second attempt to confirm is worth more than another refinement.
constexpr int spare_pairs = 2;

int fitting(double left_s, double each_s) {
  return static_cast<int>(std::clamp<double>(std::floor(left_s / each_s), 0, most_trials));
}

}  // namespace

Budget::Budget(const Registration& registered, const std::vector<Trial>& trials, const Pace& pace)
    : rules_(registered.rules),
      pace_(pace),
      varies_flags_(registered.space.variants() > 1),
      varies_limit_(registered.space.top_limit() > 0),
      refinements_(count_in(trials, Stage::refine)),
      trials_left_(rules_.trials - count_in(trials, Stage::screen) - refinements_) {}

double Budget::confirming_s() const {
  const double each_s = pair_s(varies_flags_);
  return each_s * std::clamp(fitting(most_share_for_confirming * rules_.budget_s, each_s), 1, rules_.repeats);
}

int Budget::screens_left(bool restarts) const {
  const int third = std::min(rules_.trials, fitting(rules_.budget_s - confirming_s(), pace_.warmed_s)) / 3;
  const int set_aside = varies_limit_ ? std::min(third, most_refinements_set_aside) : 0;
  const double each_s = pace_.screen_s + (restarts ? pace_.start_s : 0);
  return std::min(trials_left_ - set_aside, fitting(searching_s() - set_aside * pace_.warmed_s, each_s));
}

int Budget::refinements_left(bool restarts) const {
  const double free_s = searching_s() - (restarts ? pace_.start_s : 0);
  const int first_few = std::min(most_refinements_set_aside - refinements_, fitting(free_s, pace_.warmed_s));
  const int with_spare = fitting(free_s - spare_pairs * pair_s(varies_flags_), pace_.warmed_s);
  return varies_limit_ ? std::min(trials_left_, std::max(first_few, with_spare)) : 0;
}

}  // namespace tokwatt::tune
