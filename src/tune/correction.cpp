#include "tune/correction.hpp"

#include <algorithm>
#include <set>

#include "stats/summary.hpp"
#include "tune/tail.hpp"

namespace tokwatt::tune {
namespace {

/// These two count steps of the limit. Warmed runs are too dear to climb out of an overload one at a time.
constexpr int pooled_steps = 8;
constexpr int steps_out_of_an_overload = 4;
/// In the logarithm of the strain. One burst must not widen it further.
constexpr double widest_margin = 0.12;

bool are_pooled(const Trial& run, int limit) { return std::abs(run.candidate.limit - limit) <= pooled_steps; }

Tail tail_beyond(const Response& screened, const Runs& runs) {
  Tail tail;
  for (const Trial* run : runs) tail.add(run->log_strains, screened.at(run->candidate.limit).strain);
  return tail;
}

Correction correction_from(const Response& screened, const Runs& runs, double attainment) {
  std::set<int> limits;
  for (const Trial* run : runs) limits.insert(run->candidate.limit);
  Correction correction;
  for (const int limit : limits) {
    Runs near;
    std::ranges::copy_if(runs, std::back_inserter(near), [&](const Trial* run) { return are_pooled(*run, limit); });
    const Tail::Estimate tail = tail_beyond(screened, near).estimate(attainment);
    // Bursts too rare for these runs to have met weigh most where latency climbs fastest, so half a step is added.
    const double climb = std::max(screened.at(std::max(limit - 1, 0)).strain - screened.at(limit).strain, 0.0);
    correction.likely.add(limit, tail.likely);
    correction.margin.add(limit, std::min(tail.margin + climb / 2, widest_margin));
  }
  return correction;
}

}  // namespace

void correct_by_warmed_trials(std::map<int, Response>& by_variant, const Space& space, const std::vector<Trial>& trials,
                              double attainment) {
  std::map<int, Runs> warmed;
  for (const Trial& trial : trials) {
    if (trial.stage == Stage::screen) continue;
    const auto [variant, limit] = trial.candidate;
    if (!outlook_of(trial)) {
      by_variant.at(variant).rule_out(
          std::max(limit, std::min(limit + steps_out_of_an_overload, space.top_limit() - 1)));
    } else if (!trial.log_strains.empty() && by_variant.at(variant).known()) {
      warmed[variant].push_back(&trial);
    }
  }
  if (warmed.empty()) return;

  const std::map<int, Response> screened = by_variant;
  const auto beyond_screens = [&](const Trial* run) {
    return tail_beyond(screened.at(run->candidate.variant), {run}).estimate(attainment).likely;
  };
  const auto& [most_warmed, its_runs] =
      *std::ranges::max_element(warmed, {}, [](const auto& one) { return one.second.size(); });
  const Correction shared = correction_from(screened.at(most_warmed), its_runs, attainment);
  for (auto& [variant, response] : by_variant) {
    std::vector<double> differences;
    for (const Trial* run : variant != most_warmed && warmed.contains(variant) ? warmed.at(variant) : Runs()) {
      for (const Trial* twin : its_runs) {
        if (draws_of(*run) && draws_of(*run) == draws_of(*twin))
          differences.push_back(beyond_screens(run) - beyond_screens(twin));
      }
    }
    Correction own = shared;
    own.offset = stats::mean(differences).value_or(0);
    response.correct(std::move(own));
  }
}

}  // namespace tokwatt::tune
