#include "report/study_json.hpp"

#include "analysis/caveats.hpp"
#include "base/json.hpp"
#include "report/result_json.hpp"

namespace tokwatt::report {
namespace {

using namespace analysis;

Json begin_study(const Disclosure& disclosure) {
  return {{"simulated", disclosure.simulated}, {"valid", disclosure.valid}};
}

Json variability_json(const Variability& variability) {
  Json json;
  json["seconds"] = variability.seconds;
  json["mean_cov"] = variability.mean_cov;
  json["max_cov"] = variability.max_cov;
  json["share_passing"] = variability.share_passing;
  json["placements"] = variability.placements;
  json["consecutive_cov"] = variability.consecutive_cov;
  return json;
}

Json rate_json(const WindowRate& rate) {
  Json json = level_identity_json(rate.level);
  json["from_s"] = rate.span.from_s;
  json["to_s"] = rate.span.to_s;
  json["floor_s"] = rate.floor_s;
  json["robust_floor_s"] = rate.robust_floor_s;
  json["rise_s"] = rate.rise_s;
  json["durations"] = Json::array();
  for (const Variability& variability : rate.durations) json["durations"].push_back(variability_json(variability));
  json["operating_point"] = nullptr;
  if (rate.span.seconds() <= 0) return json;
  Json& point = json["operating_point"];
  point["achieved_rate"] = rate.point.achieved_rate;
  point["output_tokens_per_s"] = rate.point.output_tokens_per_s;
  point["p50_latency_s"] = rate.point.p50_latency_s;
  point["mean_power_w"] = rate.point.mean_power_w;
  point["j_per_token"] = rate.point.j_per_token;
  return json;
}

Json cell_json(const ThermalCell& cell) {
  Json json = level_identity_json(cell.level);
  json["observed_s"] = cell.observed_s;
  json["power_settle_s"] = cell.power_settle_s;
  json["temperature_settle_s"] = cell.temperature_settle_s;
  json["throttle_clear_s"] = cell.throttle_clear_s;
  json["equilibration_s"] = cell.equilibration_s;
  json["gap_s"] = cell.gap_s;
  json["bias"] = cell.bias;
  json["load_adjusted_bias"] = interval_json(cell.load_adjusted_bias);
  json["mean_power_w"] = cell.mean_power_w;
  json["start_temperature_c"] = cell.start_temperature_c;
  json["steady_temperature_c"] = cell.steady_temperature_c;
  json["peak_temperature_c"] = cell.peak_temperature_c;
  json["throttled_share"] = cell.throttled_share;
  return json;
}

Json thermal_rules_json(const ThermalRules& rules) {
  Json json;
  json["observation_s"] = rules.observation_s;
  json["temperature_smoothing_s"] = rules.gate.temperature_smoothing_s;
  json["temperature_span_s"] = rules.gate.temperature_span_s;
  json["temperature_range_c"] = rules.gate.temperature_range_c;
  json["temperature_hold_s"] = rules.gate.temperature_hold_s;
  json["power_tolerance"] = rules.gate.power_tolerance;
  json["bias_tolerance"] = rules.bias_tolerance;
  json["gap_s"] = rules.gap_s;
  json["grid_s"] = rules.grid_s;
  return json;
}

Json comparison_json(const Comparison& comparison) {
  Json json;
  json["rate"] = comparison.traffic.rate;
  json["concurrency"] = comparison.traffic.concurrency;
  json["metric"] = comparison.metric;
  json["runs_a"] = comparison.runs_a;
  json["runs_b"] = comparison.runs_b;
  json["a"] = comparison.a;
  json["b"] = comparison.b;
  json["change"] = interval_json(comparison.change);
  json["run_to_run_known"] = comparison.run_to_run_known;
  json["finding"] = finding_name(comparison.finding);
  json["workload_differences"] = comparison.workload_differences;
  return json;
}

}  // namespace

Json window_study_json(const WindowStudy& study) {
  Json json = begin_study(study.disclosure);
  json["rules"] = {{"tolerance", study.rules.tolerance},
                   {"sub_windows", study.rules.sub_windows},
                   {"consecutive_windows", study.rules.consecutive_windows}};
  json["rates"] = Json::array();
  for (const WindowRate& rate : study.rates) json["rates"].push_back(rate_json(rate));
  json["window_s"] = study.window_s;
  json["ramp_s"] = study.ramp_s;
  json["borderline"] = study.borderline;
  json["consecutive_passed"] = study.consecutive_passed;
  json["deviations"] = deviations_json(study.disclosure.deviations);
  return json;
}

Json thermal_study_json(const ThermalStudy& study) {
  Json json = begin_study(study.disclosure);
  json["rules"] = thermal_rules_json(study.rules);
  json["cells"] = Json::array();
  for (const ThermalCell& cell : study.cells) json["cells"].push_back(cell_json(cell));
  json["worst_bias"] = study.worst_bias;
  json["temperature_needed"] = study.temperature_needed;
  json["temperature_needed_load_adjusted"] = study.temperature_needed_load_adjusted;
  json["throttle_exercised"] = study.throttle_exercised;
  json["fixed_floor_s"] = study.fixed_floor_s;
  json["warm_floor_s"] = study.warm_floor_s;
  json["stress_floor_s"] = study.stress_floor_s;
  json["timeout_s"] = study.timeout_s;
  json["deviations"] = deviations_json(study.disclosure.deviations);
  return json;
}

Json diff_json(const Diff& diff) {
  Json json = begin_study(diff.disclosure);
  json["a"] = diff.name_a;
  json["b"] = diff.name_b;
  json["min_effect"] = diff.rules.min_effect;
  json["different"] = diff.different();
  json["projected"] = rests_on_projection(diff);
  json["comparisons"] = Json::array();
  for (const Comparison& comparison : diff.comparisons) json["comparisons"].push_back(comparison_json(comparison));
  json["deviations"] = deviations_json(diff.disclosure.deviations);
  return json;
}

}  // namespace tokwatt::report
