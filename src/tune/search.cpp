#include "tune/search.hpp"

#include <algorithm>
#include <cmath>

#include "tune/confirmation.hpp"

namespace tokwatt::tune {
namespace {

constexpr double most_budget_for_confirming = 0.6;
constexpr int most_refining_trials = 5;
/// These three count steps of the limit.
constexpr int near_steps = 2;
constexpr int bracket_steps = 6;
constexpr int flat_bracket_steps = 10;
/// These three are in the logarithm of J/token. Under a limit, chance alone lets a screen pass a step lower.
constexpr double cost_of_a_change = 0.005;
constexpr double cost_of_a_change_under_a_limit = 0.021;
constexpr double contending_within = 0.04;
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
        pace_(pace),
        forecast_(forecast),
        attempts_(attempts_in(space_, trials)) {
    const auto first_good =
        std::ranges::find_if(trials, [](const Trial& trial) { return trial.meets_targets && outlook_of(trial); });
    reference_ = first_good == trials.end() ? 0 : first_good->candidate.variant;
  }

  [[nodiscard]] std::optional<Step> next() const {
    if (trials_.empty()) return Step{space_.baseline()};
    if (!attempts_.empty()) return confirming_step();
    if (const std::optional<Candidate> candidate = count(Stage::refine) == 0 ? to_screen() : std::nullopt)
      return step_of(*candidate, Stage::screen);
    if (const std::optional<Candidate> candidate = to_refine()) return step_of(*candidate, Stage::refine);
    return new_attempt(0);
  }

 private:
  struct Ranked {
    double cost = 0;
    Candidate candidate;
  };

  [[nodiscard]] int count(Stage stage) const {
    return static_cast<int>(std::ranges::count(trials_, stage, &Trial::stage));
  }

  [[nodiscard]] int count_near(Candidate candidate, Stage stage, int steps = near_steps) const {
    return static_cast<int>(std::ranges::count_if(trials_, [&](const Trial& trial) {
      return trial.stage == stage && trial.candidate.variant == candidate.variant &&
             std::abs(trial.candidate.limit - candidate.limit) <= steps;
    }));
  }

  [[nodiscard]] Step step_of(Candidate candidate, Stage stage) const {
    return {candidate, stage, count_near(candidate, stage, 0)};
  }

  [[nodiscard]] Response response(int variant, Response::From from) const {
    Response response(space_, trials_, variant, reference_, from);
    for (const Attempt& attempt : attempts_) {
      // There is seldom time for many attempts, so the next is not made a hair above the last.
      const int limit = attempt.finalist.limit;
      if (attempt.finalist.variant == variant) response.rule_out(limit + 1 < space_.top_limit() ? limit + 1 : limit);
    }
    return response;
  }

  [[nodiscard]] double pair_s(bool restarts) const { return 2 * (pace_.warmed_s + (restarts ? pace_.start_s : 0)); }

  [[nodiscard]] double confirming_s() const {
    const double each_s = pair_s(space_.variants() > 1);
    return each_s *
           std::clamp<double>(std::floor(most_budget_for_confirming * rules_.budget_s / each_s), 1, rules_.repeats);
  }

  [[nodiscard]] int trials_left() const { return rules_.trials - count(Stage::screen) - count(Stage::refine); }

  /// With room kept for refining.
  [[nodiscard]] int screens_left(bool restarts) const {
    const double third = std::min<double>(rules_.trials, (rules_.budget_s - confirming_s()) / pace_.warmed_s) / 3;
    const int refining = space_.top_limit() == 0 ? 0 : std::clamp(static_cast<int>(third), 0, most_refining_trials);
    const double free_s = pace_.left_s - confirming_s() - refining * pace_.warmed_s;
    const double affordable = std::floor(free_s / (pace_.screen_s + (restarts ? pace_.start_s : 0)));
    return static_cast<int>(std::min<double>(trials_left() - refining, affordable));
  }

  /// The variants that meet the targets at some limit, the best first.
  [[nodiscard]] std::vector<Ranked> ranking() const {
    const double change = space_.top_limit() > 0 ? cost_of_a_change_under_a_limit : cost_of_a_change;
    std::set<int> variants;
    for (const Trial& trial : trials_) variants.insert(trial.candidate.variant);
    std::vector<Ranked> ranked;
    for (const int variant : variants) {
      // Only screens are alike enough to compare energy, so warmed runs just move the limit.
      if (const std::optional<int> limit = response(variant, Response::From::all).pick()) {
        const double energy = response(variant, Response::From::screens).at(*limit).energy;
        ranked.push_back({energy + (variant == 0 ? 0 : change), {variant, *limit}});
      }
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
    const Response screened = response(reference_, Response::From::screens);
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
    int fewest = ranked.size() > 1 && ranked[1].cost <= ranked[0].cost + contending_within ? 2 : 1;
    for (const Ranked& one : ranked) {
      const int screens = count_near(one.candidate, Stage::screen);
      if (one.cost > ranked[0].cost + contending_within || screens >= fewest) continue;
      chosen = one.candidate;
      fewest = screens;
    }
    return chosen;
  }

  [[nodiscard]] std::optional<Candidate> to_screen() const {
    const bool varies = space_.variants() > 1;
    // The limit leaves the flags at least half of the screens.
    const int kept_for_flags = varies ? std::min(space_.variants() - 1, count(Stage::screen)) : 0;
    const bool on_reference = trials_.back().candidate.variant == reference_;
    if (screens_left(!on_reference) > kept_for_flags) {
      if (const std::optional<int> limit = bisected_limit()) return Candidate{reference_, *limit};
    }
    if (screens_left(varies) <= 0) return std::nullopt;
    const std::vector<Ranked> ranked = ranking();
    const int limit = ranked.empty()
                          ? space_.top_limit()
                          : response(reference_, Response::From::screens).pick().value_or(ranked[0].candidate.limit);
    const std::optional<Candidate> contender = least_known_contender(ranked);
    const bool last_few = screens_left(varies) <= count(Stage::screen) / 5;
    if (const auto variant =
            contender && last_few ? std::nullopt : most_promising_variant(space_, trials_, limit, forecast_))
      return Candidate{*variant, limit};
    return contender;
  }

  [[nodiscard]] std::optional<Candidate> leader() const {
    const std::vector<Ranked> ranked = ranking();
    return ranked.empty() ? std::nullopt : std::optional(ranked.front().candidate);
  }

  [[nodiscard]] std::optional<Candidate> to_refine() const {
    const std::optional<Candidate> candidate = leader();
    if (!candidate || space_.top_limit() == 0 || trials_left() <= 0) return std::nullopt;
    const bool restarts = trials_.back().candidate.variant != candidate->variant;
    if (pace_.left_s - confirming_s() < pace_.warmed_s + (restarts ? pace_.start_s : 0)) return std::nullopt;
    const Response known = response(candidate->variant, Response::From::all);
    const int runs = count_near(*candidate, Stage::refine);
    const bool in_doubt = known.bound_at(candidate->limit)
                              ? runs < most_refining_trials
                              : runs == 0 && known.at(candidate->limit).strain > -ample_log_slack;
    return in_doubt ? candidate : std::nullopt;
  }

  [[nodiscard]] std::optional<Step> new_attempt(int number) const {
    const std::optional<Candidate> finalist = leader();
    if (!finalist || *finalist == space_.baseline() || number == most_attempts) return std::nullopt;
    // The first had its time set aside.
    if (number > 0 && pace_.left_s < pair_s(finalist->variant != 0)) return std::nullopt;
    return Attempt{number, *finalist}.next_step(space_.baseline());
  }

  [[nodiscard]] std::optional<Step> confirming_step() const {
    const Attempt& attempt = attempts_.back();
    const bool unpaired = attempt.of_finalist.size() != attempt.of_baseline.size();
    const bool goes_on =
        unpaired || (attempt.pairs() < rules_.repeats && pace_.left_s >= pair_s(attempt.finalist.variant != 0));
    if (attempt.server_failed || !can_meet_targets(attempt.of_finalist, targets_, goes_on ? rules_.repeats : 0))
      return new_attempt(attempt.number + 1);
    return goes_on ? std::optional(attempt.next_step(space_.baseline())) : std::nullopt;
  }

  const Space& space_;
  const Rules& rules_;
  const Targets& targets_;
  const std::vector<Trial>& trials_;
  const Pace& pace_;
  const Forecast& forecast_;
  std::vector<Attempt> attempts_;
  int reference_ = 0;  ///< the first variant that met the targets, on which the limit is bisected
};

}  // namespace

std::optional<Step> next_step(const Registration& registered, const Targets& targets, const std::vector<Trial>& trials,
                              const Pace& pace, const Forecast& forecast) {
  return Search(registered, targets, trials, pace, forecast).next();
}

}  // namespace tokwatt::tune
