#include "run/rate_search.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/level.hpp"

namespace tokwatt::run {
namespace {

constexpr double lowest_rate = 0.02;
constexpr double highest_rate = 1e6;
constexpr std::size_t most_trials = 40;
constexpr double least_requests = 20;
constexpr double unloaded_latency_ratio = 1.15;

double three_digits(double rate) {
  const double scale = std::pow(10, 2 - std::floor(std::log10(rate)));
  return std::round(rate * scale) / scale;
}

/// Long strides only while latency shows no load yet: a deep overload takes long to drain.
double stride(const std::vector<RateTrial>& trials) {
  const std::optional<double>& first_s = trials.front().median_latency_s;
  const std::optional<double>& last_s = trials.back().median_latency_s;
  return trials.size() > 1 && first_s && last_s && *last_s < unloaded_latency_ratio * *first_s ? 4 : 2;
}

LevelSpec trial_plan(const RateTrial& trial, const std::vector<RateTrial>& earlier, const LevelSpec& plan,
                     const SearchRules& rules) {
  double latency_s = 0;
  for (const RateTrial& before : earlier) {
    if (before.sustained || latency_s == 0) latency_s = before.median_latency_s.value_or(latency_s);
  }
  const double window_s = std::max({rules.window_s, least_requests / trial.rate, 3 * std::min(latency_s, 120.0)});
  return {.load = {.step = static_cast<int>(earlier.size()), .rate = trial.rate, .concurrency = plan.load.concurrency},
          .label = "search",
          .warmup = {.fixed_s = 0},
          .ramp_s = std::ceil(std::clamp(2 * latency_s, rules.window_s / 4, std::max(120.0, rules.window_s))),
          .window_s = std::ceil(window_s) * (trial.confirming ? rules.confirming_windows : 1),
          .windows = 1,
          .drain_s = plan.drain_s};
}

RateTrial judged(RateTrial trial, const LevelData& data, const Targets& targets) {
  const Span window = data.level.windows.front();
  const analysis::LevelTrial verdict = analysis::judge_trial(data, window, targets);
  std::vector<double> latencies_s;
  double served = 0;
  for (const Request& request : data.requests) {
    if (request.outcome != Outcome::ok) continue;
    served += window.holds(*request.done_s);
    if (window.holds(request.due_s)) latencies_s.push_back(*request.done_s - request.due_s);
  }
  trial.sustained = verdict.sustained();
  // An overloaded server gets through first turns, which may cost far more than the mean.
  if (!verdict.keeps_up && served >= least_requests && !data.level.traffic.conversations)
    trial.served_rate = served / window.seconds();
  if (!latencies_s.empty()) {
    std::ranges::sort(latencies_s);
    trial.median_latency_s = latencies_s[latencies_s.size() / 2];
  }
  return trial;
}

}  // namespace

std::optional<RateTrial> next_trial(const std::vector<RateTrial>& trials, const SearchRules& rules) {
  if (trials.empty()) return RateTrial{.rate = rules.first_rate};
  const RateTrial& last = trials.back();
  if ((last.confirming && last.sustained) || trials.size() >= most_trials) return std::nullopt;

  std::optional<double> passes;
  std::optional<double> fails;
  for (const RateTrial& trial : trials) {
    if (trial.sustained) {
      passes = std::max(passes.value_or(0), trial.rate);
    } else {
      // A short window undercounts what was served, so that figure only narrows the range with room to spare.
      fails = std::min({fails.value_or(trial.rate), trial.rate, 1.15 * trial.served_rate.value_or(trial.rate)});
    }
  }
  RateTrial next;
  if (last.confirming) {
    next = {.rate = last.rate / (1 + rules.resolution), .confirming = true};
  } else if (!passes) {
    next.rate = *fails / 2;
  } else if (!fails) {
    next.rate = *passes * stride(trials);
  } else if (*fails > *passes * (1 + rules.resolution)) {
    next.rate = std::sqrt(*passes * *fails);
  } else {
    next = {.rate = *passes, .confirming = true};
  }
  next.rate = three_digits(next.rate);
  return next.rate >= lowest_rate && next.rate <= highest_rate ? std::optional(next) : std::nullopt;
}

std::optional<double> sweep_to_highest_rate(Sweep& sweep, LevelRunner& runner, const LevelSpec& plan,
                                            const Targets& targets, const SearchRules& rules) {
  std::vector<RateTrial> trials;
  while (const std::optional<RateTrial> trial = next_trial(trials, rules)) {
    const Level level = sweep.take(runner, trial_plan(*trial, trials, plan, rules));
    trials.push_back(judged(*trial, sweep.read(level), targets));
  }
  if (!trials.back().confirming || !trials.back().sustained) return std::nullopt;

  const double found = trials.back().rate;
  for (int position = 1; position <= rules.sweep_levels; ++position) {
    LevelSpec level = plan;
    level.load.step = static_cast<int>(trials.size()) + position - 1;
    level.load.rate = three_digits(found * position / rules.sweep_levels);
    sweep.take(runner, level);
  }
  return found;
}

}  // namespace tokwatt::run
