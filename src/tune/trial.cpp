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
#include "base/json.hpp"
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

/// The error comes from the scatter between batches, since slow requests come in runs.
void add_strain(Trial& trial, std::span<const Request> requests, const Targets& targets) {
  constexpr std::size_t batches = 6;
  std::vector<double> strains;
  for (const Request& request : requests) strains.push_back(strain_of(request, targets));
  trial.strain = stats::percentile(strains, targets.attainment);
  if (strains.size() < batches) return;
  std::vector<double> logs;
  for (std::size_t batch = 0; batch < batches; ++batch) {
    const auto edge = [&](std::size_t at) { return strains.begin() + at * strains.size() / batches; };
    logs.push_back(std::log(*stats::percentile({edge(batch), edge(batch + 1)}, targets.attainment)));
  }
  trial.strain_error = std::sqrt(*stats::sample_variance(logs) / batches);
}

std::string failure_lead(const Space& space, int variant) {
  return formatted("The setting {} failed: ", space.changes(variant));
}

}  // namespace

std::string registration_json(const Registration& registration) {
  Json tuning = space_json(registration.space);
  const Rules& rules = registration.rules;
  tuning["rules"] = {{"budget_s", rules.budget_s}, {"trials", rules.trials}, {"repeats", rules.repeats}};
  return json_text({{"tuning", tuning}}, -1);
}

std::optional<Registration> registration_of(const RunInfo& info) {
  const Json stored = parse_json(info.protocol_json, "the run's protocol");
  if (!stored.contains("tuning")) return std::nullopt;
  try {
    const Json& rules = stored["tuning"].at("rules");
    return Registration{stored_space(stored["tuning"]),
                        {rules.at("budget_s"), std::min(rules.at("trials").get<int>(), most_trials),
                         std::min(rules.at("repeats").get<int>(), most_repeats)}};
  } catch (const Json::exception& error) {
    throw InputError(formatted("the run is damaged: its search cannot be read ({}).", printable(error.what())));
  }
}

const char* stage_name(Stage stage) { return stage_names.at(static_cast<std::size_t>(stage)); }

int number_of(const Step& step, const Space& space) {
  const int candidate = step.candidate.variant * (space.top_limit() + 1) + step.candidate.limit;
  return (candidate * stage_count + static_cast<int>(step.stage)) * rounds + step.round;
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
  if (targets.any()) add_strain(trial, analysis::requests_due(data, result.measured()), targets);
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

}  // namespace tokwatt::tune
