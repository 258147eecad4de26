#include "report/tune_json.hpp"

#include "base/json.hpp"
#include "base/shell.hpp"
#include "report/result_json.hpp"

namespace tokwatt::report {
namespace {

/// Each varied flag by the name that it was typed with: its value, null if the server's default holds, or for a switch
/// whether it is there.
Json varied_json(const tune::Space& space, int variant) {
  const tune::Words command = space.applied(space.serve, variant);
  const std::vector<int> choices = space.choices_of(variant);
  Json settings = Json::object();
  for (std::size_t at = 0; at < choices.size(); ++at) {
    const tune::Varied& varied = space.varied[at];
    settings[varied.name] = varied.values.empty() ? Json(tune::has_flag(command, varied.flag))
                            : choices[at] > 0     ? Json(varied.values[choices[at] - 1])
                                                  : Json(tune::value_of(command, varied.flag));
  }
  return settings;
}

Json tuned_energy_json(const std::optional<analysis::Figure>& figure) {
  if (!figure) return nullptr;
  return figure->interval ? interval_json(figure->interval)
                          : Json{{"value", figure->value}, {"low", nullptr}, {"high", nullptr}};
}

Json measured_json(const std::optional<tune::Measured>& measured, const tune::Space& space) {
  if (!measured) return nullptr;
  return {{"settings", varied_json(space, measured->candidate.variant)},
          {"power_limit_w", measured->power_limit_w},
          {"meets_targets", measured->meets_targets},
          {"attainment", measured->attainment},
          {"j_per_token", tuned_energy_json(measured->j_per_token)},
          {"ttft_p99_ms", measured->ttft_p99_ms},
          {"tpot_p99_ms", measured->tpot_p99_ms},
          {"tokens_per_s", measured->tokens_per_s},
          {"confirming_runs", measured->confirming_runs}};
}

Json tuning_trial_json(const tune::Trial& trial, const tune::Conclusion& conclusion) {
  return {{"stage", tune::stage_name(trial.stage)},
          {"settings", varied_json(conclusion.space, trial.candidate.variant)},
          {"power_limit_w", conclusion.limit_w_of(trial)},
          {"failure", trial.level ? Json() : Json(trial.failure)},
          {"meets_targets", trial.meets_targets},
          {"latency_over_target", trial.strain},
          {"j_per_token", tuned_energy_json(trial.j_per_token)},
          {"level", trial.level ? level_json(*trial.level) : Json()}};
}

Json command_json(const tune::Words& words) { return words.empty() ? Json() : Json(command_line(words)); }

}  // namespace

Json tuning_json(const tune::Conclusion& conclusion) {
  Json trials = Json::array();
  Json confirmation = Json::array();
  for (const tune::Trial& trial : conclusion.trials)
    (trial.stage == tune::Stage::confirm ? confirmation : trials).push_back(tuning_trial_json(trial, conclusion));
  Json yearly;
  if (const std::optional<tune::Yearly>& year = conclusion.yearly)
    yearly = {{"kwh", interval_json(year->kwh)},
              {"money", interval_json(year->money)},
              {"co2_kg", interval_json(year->co2_kg)}};
  return {{"verdict", tune::verdict_name(conclusion.verdict)},
          {"summary", conclusion.summary()},
          {"simulated", conclusion.info.simulated},
          {"baseline", measured_json(conclusion.baseline, conclusion.space)},
          {"best", measured_json(conclusion.best(), conclusion.space)},
          {"finalist", measured_json(conclusion.finalist, conclusion.space)},
          {"saving", interval_json(conclusion.saving)},
          {"saving_per_year", yearly},
          {"commands",
           {{"serve", command_json(conclusion.serve_command())},
            {"power_limit", command_json(conclusion.limit_command())}}},
          {"spent_s", conclusion.spent_s},
          {"seed", conclusion.info.seed},
          {"trials", trials},
          {"confirmation", confirmation},
          {"deviations", deviations_json(conclusion.deviations)}};
}

}  // namespace tokwatt::report
