#include "cli/run_prediction.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "cli/run_deployment.hpp"
#include "planner/search/plan.hpp"
#include "text/plan_text.hpp"

namespace tokwatt::cli {
namespace {

using analysis::LevelResult;
using planner::Quantity;

planner::Question flags_of(const PredictionOptions& options) {
  planner::Question flags{.constants = options.constants};
  if (options.deployment.empty()) return flags;
  for (const std::string& pair : comma_separated(joined(options.deployment, ","))) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) {
      throw InputError(
          formatted("--deployment takes NAME=VALUE pairs, as in gpu=h100-sxm, not '{}'.", printable(pair)));
    }
    planner::set_field(flags, pair.substr(0, equals), pair.substr(equals + 1));
  }
  return flags;
}

void remark(report::Prediction& prediction, const std::string& text) {
  if (std::ranges::find(prediction.remarks, text) == prediction.remarks.end()) prediction.remarks.push_back(text);
}

/// The limit is that of the batch that really ran, which is not the one predicted if the speeds differ.
void add_limit(report::PredictedLevel& predicted, const LevelResult& level, const ServedDeployment& served,
               const planner::MeanLoad& workload) {
  const analysis::ServingFigures& service = level.service;
  if (!service.latency.tpot) return;
  const double tpot_s = service.latency.tpot->mean.value / 1e3;
  const double decoding = service.output_tokens_per_s->value * tpot_s / served.deployment.layout.dp;
  // Under Poisson arrivals a request finds the mean batch there, besides itself.
  const double batch = workload.rate ? decoding + 1 : std::max(decoding, 1.0);
  const planner::Headroom headroom =
      planner::headroom(served.deployment, served.constants.values, workload, batch, tpot_s);
  predicted.hardware_limit_tpot_ms = headroom.limit_tpot_s * 1e3;
  if (headroom.bound) predicted.bound = name_of(*headroom.bound);
}

std::optional<report::PredictedLevel> predict_level(report::Prediction& prediction, const LevelResult& level,
                                                    const ServedDeployment& served) {
  const std::string name = analysis::level_name(level.level);
  const std::optional<planner::MeanLoad> workload = workload_of_level(level, served.request);
  if (const auto reason = why_not_modelled(level); reason || !workload) {
    remark(prediction, formatted("{} has no prediction: {}.", name, reason.value_or("it served no request")));
    return std::nullopt;
  }
  if (input_len_assumed(level, served.request)) {
    remark(prediction, formatted("The prompts' length was not recorded, so {:.0f} tokens are assumed. --deployment "
                                 "input_len=N says otherwise.",
                                 workload->input_len));
  }
  const planner::Serving serving = planner::serve(served.deployment, served.constants.values, *workload);
  if (serving.overloaded)
    remark(prediction, formatted("{} is more than the planner expects it to keep up with.", name));
  if (workload->concurrency > 1 && level.level.label != "probe") {
    remark(prediction,
           "The planner takes a closed loop's requests to be out of step. Answers of one length keep them in step, "
           "which moves time from TPOT into TTFT: then compare tok/s.");
  }
  const auto values = planner::quantities_of(serving);
  report::PredictedLevel predicted{values[Quantity::tpot], values[Quantity::ttft], values[Quantity::output_rate]};
  if (!level.energy || trusted_power_w(level, served.deployment)) {
    predicted.power_w = values[Quantity::power];
    predicted.j_per_token = values[Quantity::j_per_token];
  } else {
    remark(prediction, "Power is not compared where the reading is not a sound one of the deployment's GPUs.");
  }
  add_limit(predicted, level, served, *workload);
  if (predicted.hardware_limit_tpot_ms && predicted.bound.empty()) {
    remark(prediction, "The server beat the hardware's limit, so it is not the deployment that was modelled.");
  }
  return predicted;
}

report::Prediction predict_levels(const analysis::RunResult& result, const planner::Question& flags) {
  const ServedDeployment served = served_deployment(result.info, flags, Spelling::deployment_pairs);
  report::Prediction prediction{
      .deployment =
          formatted("{}, with the {} constants", text::deployment_text(served.deployment), served.constants.name)};
  for (const LevelResult& level : result.levels) prediction.levels.push_back(predict_level(prediction, level, served));
  for (const Warning& warning : served.warnings) remark(prediction, warning.message);
  for (const Warning& warning : planner::constants_warnings(served.constants)) remark(prediction, warning.message);
  return prediction;
}

}  // namespace

void PredictionOptions::add_to(Command& command) {
  command.repeated("--deployment", deployment, "What served, to show a prediction beside it: model=ID,gpu=ID,tp=2")
      .option("--constants", constants, "Predict with these: default, reference, or a file that `calibrate` wrote");
}

report::Prediction predict_run(const analysis::RunResult& result, const PredictionOptions& options) {
  if (options.given()) return predict_levels(result, flags_of(options));
  const bool described = result.info.deployment_json != "{}";
  if (result.info.simulated && !described) return {};
  try {
    return predict_levels(result, {});
  } catch (const InputError& error) {
    return {.remarks = {formatted("No prediction: {}", error.what())}};
  }
}

}  // namespace tokwatt::cli
