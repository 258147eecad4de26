#include "tune/search.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "tune/confirmation.hpp"
#include "tune/correction.hpp"

namespace tokwatt::tune {
namespace {

constexpr int least_refinements = 3;
/// These three count steps of the limit.
constexpr int near_steps = 6;
constexpr int bracket_steps = 12;
constexpr int flat_bracket_steps = 20;
/// These three are in the logarithm of J/token, the first two for each flag. Under a limit, a hair less latency lets a
/// screen pass a step lower.
constexpr double cost_of_a_change = 0.005;
constexpr double cost_of_a_change_under_a_limit = 0.015;
constexpr double contending_within = 0.04;
/// There is seldom time for many attempts, so each that misses widens the margin of the next.
constexpr double margin_after_a_miss = 0.04;
/// With more slack than this, warming up cannot cost a screen its targets.
constexpr double ample_log_slack = 0.3;

class Search {
 public:
  Search(const Registration& registered, const Targets& targets, const std::vector<Trial>& trials, const Pace& pace,
         const Forecast& forecast)
      : space_(registered.space),
        rules_(registered.rules),
        targets_(targets),
        trials_(trials),
        budget_(registered, trials, pace),
        forecast_(forecast),
        attempts_(attempts_in(space_, trials)) {
    const auto first_good =
        std::ranges::find_if(trials, [](const Trial& trial) { return trial.meets_targets && outlook_of(trial); });
    reference_ = first_good == trials.end() ? 0 : first_good->candidate.variant;
    for (const Trial& trial : trials) {
      const int variant = trial.candidate.variant;
      screened_.try_emplace(variant, space_, trials, variant, reference_);
    }
    known_ = screened_;
    correct_by_warmed_trials(known_, space_, trials, targets.attainment);
    for (const Attempt& attempt : attempts_) {
      known_.at(attempt.finalist.variant).rule_out(attempt.finalist.limit);
      for (auto& [variant, response] : known_) response.widen_margin(margin_after_a_miss);
    }
  }

  [[nodiscard]] std::optional<Step> next() const {
    if (trials_.empty()) return Step{space_.baseline()};
    if (!attempts_.empty()) return confirming_step();
    if (const std::optional<Candidate> candidate = count_in(trials_, Stage::refine) == 0 ? to_screen() : std::nullopt)
      return step_of(*candidate, Stage::screen);
    if (const std::optional<Candidate> candidate = to_refine()) return step_of(*candidate, Stage::refine);
    return new_attempt(0);
  }

 private:
  struct Ranked {
    double cost = 0;
    Candidate candidate;
  };

  [[nodiscard]] int count_near(Candidate candidate, Stage stage, int steps = near_steps) const {
    return static_cast<int>(std::ranges::count_if(trials_, [&](const Trial& trial) {
      return trial.stage == stage && trial.candidate.variant == candidate.variant &&
             std::abs(trial.candidate.limit - candidate.limit) <= steps;
    }));
  }

  [[nodiscard]] Step step_of(Candidate candidate, Stage stage) const {
    return {candidate, stage, count_near(candidate, stage, stage == Stage::screen ? 0 : space_.top_limit())};
  }

  /// The variants that meet the targets at some limit, the best first.
  [[nodiscard]] std::vector<Ranked> ranking() const {
    const double change = space_.top_limit() > 0 ? cost_of_a_change_under_a_limit : cost_of_a_change;
    std::vector<Ranked> ranked;
    for (const auto& [variant, response] : known_) {
      if (const std::optional<int> limit = response.pick())
        ranked.push_back({response.at(*limit).energy + change * space_.flags_changed(variant), {variant, *limit}});
    }
    std::ranges::stable_sort(ranked, {}, &Ranked::cost);
    return ranked;
  }

  /// The next limit to screen for the reference, until its best one is bracketed.
  [[nodiscard]] std::optional<int> bisected_limit() const {
    std::set<int> tried;
    const Trial* lowest = nullptr;
    for (const Trial& trial : trials_) {
      if (trial.candidate.variant != reference_) continue;
      if (!trial.level) return std::nullopt;
      tried.insert(trial.candidate.limit);
      if (trial.candidate.limit == *tried.begin()) lowest = &trial;
    }
    if (lowest->meets_targets && lowest->candidate.limit > 0) {
      if (tried.size() > 1)
        return lowest->candidate.limit > 2 * flat_bracket_steps && forecast_ ? lowest->candidate.limit / 2 : 0;
      return most_promising_limit(*lowest, forecast_).value_or(lowest->candidate.limit / 2);
    }
    const Response& screened = screened_.at(reference_);
    const std::optional<int> pick = screened.pick();
    if (!pick || *pick > *tried.rbegin())
      return tried.contains(space_.top_limit()) ? std::nullopt : std::optional(space_.top_limit());
    const auto above = tried.lower_bound(*pick);
    if (above != tried.begin() && *above - *std::prev(above) > bracket_steps) {
      const int middle = (*above + *std::prev(above)) / 2;
      return *pick == *above ? middle : (middle + *pick) / 2;
    }
    // Energy can rise again at the lowest limits, and then the best may lie above the best so far.
    const auto next = tried.upper_bound(*pick);
    if (screened.bound_at(*pick) || next == tried.end() || *next - *pick <= flat_bracket_steps) return std::nullopt;
    return (*pick + *next) / 2;
  }

  /// A contender whose best limit is only inferred, or has been screened only once.
  [[nodiscard]] std::optional<Candidate> least_known_contender(const std::vector<Ranked>& ranked) const {
    std::optional<Candidate> chosen;
    // Under a limit the trials are better spent on refining.
    const bool close = ranked.size() > 1 && ranked[1].cost <= ranked[0].cost + contending_within;
    int fewest = close && space_.top_limit() == 0 ? 2 : 1;
    for (const Ranked& one : ranked) {
      const int screens = count_near(one.candidate, Stage::screen);
      if (one.cost > ranked[0].cost + contending_within || screens >= fewest) continue;
      chosen = one.candidate;
      fewest = screens;
    }
    return chosen;
  }

  /// Beside a screen of the reference, so that only the flags differ.
  [[nodiscard]] int limit_for_variants(const std::vector<Ranked>& ranked) const {
    if (ranked.empty()) return space_.top_limit();
    const Response& reference = screened_.at(reference_);
    const std::optional<int> pick = reference.pick();
    return pick ? reference.screened_limit_nearest(*pick) : ranked.front().candidate.limit;
  }

  [[nodiscard]] std::optional<Candidate> to_screen() const {
    const bool varies = space_.variants() > 1;
    // The limit leaves the flags at least half of the screens.
    const int kept_for_flags = varies ? std::min(space_.variants() - 1, count_in(trials_, Stage::screen)) : 0;
    const bool on_reference = trials_.back().candidate.variant == reference_;
    if (budget_.screens_left(!on_reference) > kept_for_flags) {
      if (const std::optional<int> limit = bisected_limit()) return Candidate{reference_, *limit};
    }
    if (budget_.screens_left(varies) <= 0) return std::nullopt;
    const std::vector<Ranked> ranked = ranking();
    const int limit = limit_for_variants(ranked);
    const std::optional<Candidate> contender = least_known_contender(ranked);
    const bool last_few = budget_.screens_left(varies) <= count_in(trials_, Stage::screen) / 5;
    if (const auto variant =
            contender && last_few ? std::nullopt : most_promising_variant(space_, trials_, limit, forecast_))
      return Candidate{*variant, limit};
    return contender;
  }

  [[nodiscard]] std::optional<Candidate> leader() const {
    const std::vector<Ranked> ranked = ranking();
    return ranked.empty() ? std::nullopt : std::optional(ranked.front().candidate);
  }

  /// One minute can favour a flag that the rarer bursts do not. So the reference is warmed too, unless the leader is
  /// ahead by more than warming has shown a screen to be out.
  [[nodiscard]] std::optional<Candidate> unwarmed_rival(const std::vector<Ranked>& ranked) const {
    const auto rival = std::ranges::find(ranked, reference_, [](const Ranked& one) { return one.candidate.variant; });
    if (rival == ranked.end() || step_of(rival->candidate, Stage::refine).round > 0) return std::nullopt;
    const auto [variant, limit] = ranked.front().candidate;
    const double surprise = known_.at(variant).at(limit).strain - screened_.at(variant).at(limit).strain;
    const bool contends = rival->cost <= ranked.front().cost + contending_within + std::max(surprise, 0.0) / 2;
    return contends ? std::optional(rival->candidate) : std::nullopt;
  }

  [[nodiscard]] std::optional<Candidate> to_refine() const {
    const std::vector<Ranked> ranked = ranking();
    if (ranked.empty()) return std::nullopt;
    const Candidate best = ranked.front().candidate;
    const int left = budget_.refinements_left(trials_.back().candidate.variant != best.variant);
    if (left <= 0) return std::nullopt;
    const Response& known = known_.at(best.variant);
    const int runs = count_near(best, Stage::refine);
    if (!known.bound_at(best.limit))
      return runs == 0 && known.at(best.limit).strain > -ample_log_slack ? std::optional(best) : std::nullopt;
    if (runs >= least_refinements && !known.margin_costs_at(best.limit)) return std::nullopt;
    return left > least_refinements ? unwarmed_rival(ranked).value_or(best) : best;
  }

  [[nodiscard]] std::optional<Step> new_attempt(int number) const {
    const std::optional<Candidate> finalist = leader();
    if (!finalist || *finalist == space_.baseline() || number == most_attempts) return std::nullopt;
    // The first had its time set aside.
    if (number > 0 && !budget_.affords_a_pair(finalist->variant != 0)) return std::nullopt;
    return Attempt{number, *finalist}.next_step(space_.baseline());
  }

  [[nodiscard]] std::optional<Step> confirming_step() const {
    const Attempt& attempt = attempts_.back();
    const bool unpaired = attempt.of_finalist.size() != attempt.of_baseline.size();
    const bool goes_on =
        unpaired || (attempt.pairs() < rules_.repeats && budget_.affords_a_pair(attempt.finalist.variant != 0));
    if (attempt.server_failed || !can_meet_targets(attempt.of_finalist, targets_, goes_on ? rules_.repeats : 0))
      return new_attempt(attempt.number + 1);
    return goes_on ? std::optional(attempt.next_step(space_.baseline())) : std::nullopt;
  }

  const Space& space_;
  const Rules& rules_;
  const Targets& targets_;
  const std::vector<Trial>& trials_;
  Budget budget_;
  const Forecast& forecast_;
  std::vector<Attempt> attempts_;
  int reference_ = 0;                 ///< the first variant that met the targets, on which the limit is bisected
  std::map<int, Response> screened_;  ///< these two are by variant
  std::map<int, Response> known_;
};

}  // namespace

std::optional<Step> next_step(const Registration& registered, const Targets& targets, const std::vector<Trial>& trials,
                              const Pace& pace, const Forecast& forecast) {
  return Search(registered, targets, trials, pace, forecast).next();
}

}  // namespace tokwatt::tune
