#include "report/prediction.hpp"

#include "base/json.hpp"
#include "report/cells.hpp"

namespace tokwatt::report {
namespace {

std::optional<double> mean_ms(const std::optional<analysis::Latency>& latency) {
  return latency ? std::optional(latency->mean.value) : std::nullopt;
}

}  // namespace

std::array<Pair, 5> pairs_of(const analysis::LevelResult& level, const calibrate::PredictedLevel& predicted) {
  const analysis::ServingFigures& service = level.service;
  return {{{"tpot_ms", mean_ms(service.latency.tpot), predicted.tpot_ms},
           {"ttft_ms", mean_ms(service.latency.ttft), predicted.ttft_ms},
           {"output_tokens_per_s", figure_cell(service.output_tokens_per_s).value, predicted.output_tokens_per_s},
           {"power_w", level.energy ? std::optional(level.energy->mean_power_w) : std::nullopt, predicted.power_w},
           {"j_per_token", j_per_token_cell(level).value, predicted.j_per_token}}};
}

std::optional<double> share_of_limit(const analysis::LevelResult& level, const calibrate::PredictedLevel& predicted) {
  const std::optional<double> tpot_ms = mean_ms(level.service.latency.tpot);
  if (!predicted.hardware_limit_tpot_ms || !(tpot_ms > 0)) return std::nullopt;
  return *predicted.hardware_limit_tpot_ms / *tpot_ms;
}

Json prediction_json(const analysis::RunResult& result, const calibrate::Prediction& prediction) {
  Json levels = Json::array();
  for (std::size_t at = 0; at < prediction.levels.size(); ++at) {
    Json& json = levels.emplace_back();
    const std::optional<calibrate::PredictedLevel>& predicted = prediction.levels[at];
    if (!predicted) continue;
    for (const Pair& pair : pairs_of(result.levels[at], *predicted)) {
      json[pair.name] = {{"measured", pair.measured}, {"predicted", pair.predicted}, {"error", pair.error()}};
    }
    json["hardware_limit_tpot_ms"] = predicted->hardware_limit_tpot_ms;
    json["share_of_hardware_limit"] = share_of_limit(result.levels[at], *predicted);
    json["deployment"] = predicted->deployment;
    json["bound"] = predicted->bound.empty() ? Json() : Json(predicted->bound);
  }
  return {{"deployment", prediction.deployment.empty() ? Json() : Json(prediction.deployment)},
          {"levels", levels},
          {"remarks", prediction.remarks}};
}

}  // namespace tokwatt::report
