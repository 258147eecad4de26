#include "tune/trial.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "analysis/latency.hpp"
#include "analysis/level.hpp"
#include "analysis/run.hpp"
#include "analysis/traffic.hpp"
#include "base/format.hpp"
#include "stats/summary.hpp"

namespace tokwatt::tune {
namespace {

constexpr std::array stage_names{"screen", "refine", "confirm"};
constexpr int stage_count = stage_names.size();
constexpr int rounds = 128;
constexpr const char* failure_code = "setting_failed";
constexpr double strain_of_a_failure = 100;

Step step_numbered(int number, const Space& space) {
  const int limits = space.top_limit() + 1;
  const int candidate = number / rounds / stage_count;
  if (number < 0 || candidate / limits >= space.variants())
    throw InputError("the run is damaged: a level is of no setting that it searched.");
  return {{candidate / limits, candidate % limits}, static_cast<Stage>(number / rounds % stage_count), number % rounds};
}

double strain_of(const Request& request, const Targets& targets) {
  if (request.outcome != Outcome::ok) return strain_of_a_failure;
  double strain = 1e-6;
  for (const auto& [taken_ms, target_ms] : {std::pair{analysis::ttft_ms(request), targets.ttft_ms},
                                            {analysis::tpot_ms(request), targets.tpot_ms},
                                            {analysis::e2e_ms(request), targets.e2e_ms}}) {
    if (taken_ms && target_ms) strain = std::max(strain, *taken_ms / *target_ms);
  }
  return strain;
}

/// The windows, and the later half of a warm-up that converged: latency has settled by then.
Span heated_span(const analysis::LevelResult& result) {
  Span span = result.measured();
  const Level& level = result.level;
  if (level.warmup && level.warmup->outcome == WarmupOutcome::converged)
    span.from_s = std::max(level.start_s + level.warmup->seconds / 2, level.built_up_s.value_or(-HUGE_VAL));
  return span;
}

void add_strains(Trial& trial, const LevelData& data, const Targets& targets) {
  std::vector<double> strains;
  for (const Request& request : analysis::requests_due(data, trial.level->measured()))
    strains.push_back(strain_of(request, targets));
  trial.strain = stats::percentile(strains, targets.attainment);
  if (trial.stage == Stage::screen) return;
  for (const Request& request : analysis::requests_due(data, heated_span(*trial.level)))
    trial.log_strains.push_back(static_cast<float>(std::log(strain_of(request, targets))));
}

std::string failure_lead(const Space& space, int variant) {
  return formatted("The setting {} failed: ", space.changes(variant));
}

}  // namespace

const char* stage_name(Stage stage) { return stage_names.at(static_cast<std::size_t>(stage)); }

int number_of(const Step& step, const Space& space) {
  const int candidate = step.candidate.variant * (space.top_limit() + 1) + step.candidate.limit;
  return (candidate * stage_count + static_cast<int>(step.stage)) * rounds + step.round;
}

std::optional<int> draws_of(const Step& step) {
  if (step.stage == Stage::confirm) return std::nullopt;
  // Under zero, where no level's own step lies.
  return step.stage == Stage::screen ? -1 : -2 - step.round;
}

int count_in(const std::vector<Trial>& trials, Stage stage) {
  return static_cast<int>(std::ranges::count(trials, stage, &Trial::stage));
}

int count_measured(const std::vector<Trial>& trials) {
  return static_cast<int>(std::ranges::count_if(trials, [](const Trial& trial) { return trial.level.has_value(); }));
}

Trial read_trial(const recording::Recording& recording, const Level& level, const Space& space) {
  const LevelData data = recording.read(level);
  const Targets& targets = recording.info().targets;
  Trial trial{step_numbered(level.step, space), analysis::analyze_level(data, recording.info())};
  const analysis::LevelResult& result = *trial.level;
  if (result.windows.empty()) return trial;
  if (result.energy)
    trial.j_per_token = result.embeddings ? result.energy->published_per_input_token() : result.energy->published();
  const analysis::LevelTrial judged = analysis::judge_trial(data, result.measured(), targets);
  trial.keeps_up = judged.keeps_up;
  trial.meets_targets = judged.sustained();
  trial.detail = judged.detail;
  if (targets.any()) add_strains(trial, data, targets);
  return trial;
}

Event failure_event(const Space& space, int variant, const std::string& cause) {
  return {.code = failure_code, .message = failure_lead(space, variant) + cause};
}

Trial failed_trial(const Space& space, int variant, const std::string& cause) {
  return {{{variant, space.found_limit}}, std::nullopt, cause};
}

std::vector<Trial> read_trials(const recording::Recording& recording, const Space& space) {
  std::multimap<double, Trial> by_time;
  for (const Level& level : analysis::final_levels(recording.levels())) {
    if (!cut_short(level)) by_time.emplace(level.start_s, read_trial(recording, level, space));
  }
  for (const Event& event : recording.events()) {
    for (int variant = 1; event.code == failure_code && variant < space.variants(); ++variant) {
      if (const std::string lead = failure_lead(space, variant); event.message.starts_with(lead))
        by_time.emplace(event.time_s, failed_trial(space, variant, event.message.substr(lead.size())));
    }
  }
  std::vector<Trial> trials;
  for (auto& [time_s, trial] : by_time) trials.push_back(std::move(trial));
  return trials;
}

bool is_finished(const RunInfo& info, const std::vector<Trial>& trials) {
  return info.planned_levels == count_measured(trials);
}

double seconds_spent(const recording::Recording& recording) {
  const std::vector<Event> events = recording.events();
  double spent_s = 0;
  std::optional<double> before_s;
  for (const Level& level : recording.levels()) {
    const double end_s = level.drained_s.value_or(level.start_s);
    const auto resumed_between = [&](const Event& event) {
      return event.code == "resumed" && event.time_s >= before_s && event.time_s <= level.start_s;
    };
    const bool follows = before_s && std::ranges::none_of(events, resumed_between);
    spent_s += end_s - (follows ? *before_s : level.idle ? level.idle->from_s : level.start_s);
    before_s = end_s;
  }
  return spent_s;
}

}  // namespace tokwatt::tune
