// tune_figures [CASES [RUNS_IN_VAIN [FIRST_SEED]]]. All of it is simulated. The search was developed on seeds under
// 1000.
#include <cstdlib>
#include <iostream>

#include "tune/seeded_case.hpp"

namespace {

using namespace tokwatt;
using namespace tokwatt::tune;

void against_the_grid(int count, int first_seed) {
  int near = 0, near_steady = 0, best_meeting = 0, meeting = 0, intervals = 0, covering = 0, most_trials_taken = 0;
  std::vector<double> excesses;
  const auto shown = [](const cases::Setting& one) {
    return formatted("{:g} W {}/{}", one.limit_w, one.max_num_seqs, one.max_batched_tokens);
  };
  constexpr const char* row = "{:>4}  {:<10}  {:<15}  {:<17}  {:>6}  {:>7}  {:>7}  {:>6}  {:>6}  {}\n";
  std::cout << formatted(row, "seed", "load", "pick", "grid's best", "trials", "excess", "steady", "afresh", "saving",
                         "claimed");
  for (int seed = first_seed; seed < first_seed + count; ++seed) {
    const cases::Case one = cases::seeded_case(seed);
    const cases::Score score = cases::score(one, 1200);
    near += score.excess <= 0.03 ? 1 : 0;
    near_steady += score.steady_excess <= 0.03 ? 1 : 0;
    best_meeting += score.best_meets_afresh ? 1 : 0;
    meeting += score.meets_afresh ? 1 : 0;
    intervals += score.saving ? 1 : 0;
    covering += score.covers() ? 1 : 0;
    most_trials_taken = std::max(most_trials_taken, score.trials);
    excesses.push_back(100 * score.excess);
    std::cout << formatted(row, seed,
                           one.load.concurrency ? formatted("{} clients", *one.load.concurrency)
                                                : formatted("{} req/s", one.load.rate),
                           shown(score.pick), shown(score.best) + (score.best_meets_afresh ? "" : " *"), score.trials,
                           formatted("{:+.1f}%", 100 * score.excess), formatted("{:+.1f}%", 100 * score.steady_excess),
                           score.meets_afresh ? "meets" : "MISSES", formatted("{:.1f}%", 100 * score.true_saving),
                           score.saving
                               ? formatted("{:.1f} to {:.1f}", 100 * score.saving->low, 100 * score.saving->high)
                               : "none")
              << std::flush;
  }
  std::cout << formatted(
      "\nWithin 3 % of the grid's best: {} of {} (median {:+.1f} %, worst {:+.1f} %), in at most {} trials\n"
      "The same, with the grid judged by two hours of traffic and not by 20 minutes: {} of {}\n"
      "The grid's best itself meets the targets afresh (* where not): {} of {}\n"
      "The pick meets the targets afresh: {} of {}\nThe interval contains the true saving: {} of {}\n",
      near, count, *stats::percentile(excesses, 0.5), std::ranges::max(excesses), most_trials_taken, near_steady, count,
      best_meeting, count, meeting, count, covering, intervals);
}

void in_vain(int count, int first_seed) {
  int confirmed = 0, claimed = 0;
  for (int seed = first_seed; seed < first_seed + count; ++seed) {
    const Conclusion conclusion = cases::tuned(cases::asked_in_vain(seed));
    confirmed += conclusion.saving && conclusion.verdict != Verdict::not_valid ? 1 : 0;
    claimed += conclusion.verdict == Verdict::saving ? 1 : 0;
  }
  std::cout << formatted(
      "Where no setting differs: {} of {} runs had a finalist and valid confirming runs, and {} claimed a saving\n",
      confirmed, count, claimed);
}

}  // namespace

int main(int count, char** words) {
  const auto argument = [&](int at, int usual) { return at < count ? std::stoi(words[at]) : usual; };
  if (argument(1, 20) > 0) against_the_grid(argument(1, 20), argument(3, 1001));
  if (argument(2, 100) > 0) in_vain(argument(2, 100), argument(3, 1001));
}
