#include "calibrate/prediction.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/values.hpp"
#include "calibrate/level_workload.hpp"
#include "planner/search/plan.hpp"
#include "recording/segments.hpp"

namespace tokwatt::calibrate {
namespace {

using analysis::LevelResult;
using planner::Quantity;

planner::Question flags_of(const PredictionOptions& options) {
  planner::Question flags{.constants = options.constants};
  for (const auto& [name, value] : pairs_for("--deployment", options.deployment))
    planner::set_field(flags, name, value);
  return flags;
}

void remark(Prediction& prediction, const std::string& text) {
  if (std::ranges::find(prediction.remarks, text) == prediction.remarks.end()) prediction.remarks.push_back(text);
}

/// The limit is that of the batch that really ran, which is not the one predicted if the speeds differ.
void add_limit(PredictedLevel& predicted, const LevelResult& level, const ServedDeployment& served,
               const planner::MeanLoad& workload) {
  const analysis::ServingFigures& service = level.service;
  if (!service.latency.tpot) return;
  const double tpot_s = service.latency.tpot->mean.value / 1e3;
  const planner::Headroom headroom = planner::headroom(served.deployment, served.constants.values, workload, tpot_s);
  predicted.hardware_limit_tpot_ms = headroom.limit_tpot_s * 1e3;
  if (headroom.bound) predicted.bound = name_of(*headroom.bound);
}

std::optional<PredictedLevel> predict_level(Prediction& prediction, const LevelResult& level,
                                            const ServedDeployment& served) {
  const std::string name = analysis::level_name(level.level);
  const std::optional<planner::MeanLoad> workload = workload_of_level(level, served);
  if (const auto reason = why_not_modelled(level, served); reason || !workload) {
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
  if (const auto reason = cache_mismatch(level, serving)) remark(prediction, formatted("At {}, {}.", name, *reason));
  const auto values = planner::quantities_of(serving);
  PredictedLevel predicted{values[Quantity::tpot], values[Quantity::ttft], values[Quantity::output_rate]};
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

/// Null for a server that cannot be modelled, and for a simulated one or one of embeddings that nobody described.
const ServedDeployment* deployment_for(Prediction& prediction, ServedDeployments& deployments, const RunInfo& info,
                                       const Level& level, const PredictionOptions& options) {
  if (options.given()) return &deployments.of(level);
  if (level.traffic.mean_output_tokens == 0) return nullptr;
  if (info.simulated && recording::segment_for(info, level).deployment_json == "{}") return nullptr;
  try {
    return &deployments.of(level);
  } catch (const InputError& error) {
    remark(prediction, formatted("No prediction: {}", error.what()));
    return nullptr;
  }
}

}  // namespace

Prediction predict_run(const analysis::RunResult& result, const PredictionOptions& options) {
  ServedDeployments deployments(result.info, flags_of(options), Spelling::deployment_pairs);
  Prediction prediction;
  std::vector<std::string> modelled;
  std::vector<Warning> of_constants;
  for (const LevelResult& level : result.levels) {
    std::optional<PredictedLevel>& predicted = prediction.levels.emplace_back();
    const ServedDeployment* served = deployment_for(prediction, deployments, result.info, level.level, options);
    if (served == nullptr) continue;
    const std::string words =
        formatted("{}, with the {} constants", describe(served->deployment), served->constants.name);
    if (std::ranges::count(modelled, words) == 0) modelled.push_back(words);
    std::ranges::copy(planner::constants_warnings(served->constants), std::back_inserter(of_constants));
    predicted = predict_level(prediction, level, *served);
    if (predicted) predicted->deployment = words;
  }
  if (modelled.empty()) prediction.levels.clear();
  prediction.deployment = joined(modelled, "; ");
  for (const Warning& warning : deployments.warnings()) remark(prediction, warning.message);
  for (const Warning& warning : of_constants) remark(prediction, warning.message);
  return prediction;
}

}  // namespace tokwatt::calibrate
