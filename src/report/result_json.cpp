#include "report/result_json.hpp"

#include <array>

#include "analysis/caveats.hpp"
#include "base/json.hpp"

namespace tokwatt::report {
namespace {

using namespace analysis;

/// How far the boards in Yang, Adamek and Armour's survey were from an outside meter.
constexpr double sensor_bias = 0.05;

template <typename Item, typename Convert>
Json list(const std::vector<Item>& items, Convert convert) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

template <typename Item, typename Convert>
Json or_null(const std::optional<Item>& item, Convert convert) {
  return item ? Json(convert(*item)) : Json();
}

Json value_of(const std::optional<Figure>& figure) { return figure ? Json(figure->value) : Json(); }

Json bounds_of(const std::optional<Interval>& interval) {
  return interval ? Json{{"low", interval->low}, {"high", interval->high}} : Json();
}

Json bounds_of(const std::optional<Figure>& figure) { return figure ? bounds_of(figure->interval) : Json(); }

/// The statistics keep their places when nothing succeeded, so that a script finds null and not a missing object.
Json latency_json(const std::optional<Latency>& latency) {
  Json json;
  Json intervals;
  for (const auto& [name, statistic] :
       {std::pair{"mean", &Latency::mean}, {"p50", &Latency::p50}, {"p90", &Latency::p90}, {"p99", &Latency::p99}}) {
    const std::optional<Figure> figure = latency ? std::optional((*latency).*statistic) : std::nullopt;
    json[name] = value_of(figure);
    intervals[name] = bounds_of(figure);
  }
  json["intervals"] = intervals;
  return json;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json projection_json(const Projection& projection) {
  return {{"measured_j_per_token_at_rate", interval_json(projection.measured)},
          {"warm_temperature_c", projection.warm_temperature_c},
          {"rise_c", projection.rise_c}};
}

Json energy_json(const Energy& energy) {
  Json json;
  json["source"] = energy.source;
  json["joules"] = energy.joules;
  json["mean_power_w"] = energy.mean_power_w;
  json["idle_power_w"] = energy.idle_power_w;
  json["j_per_token"] = value_of(energy.j_per_token);
  json["j_per_token_interval"] = bounds_of(energy.j_per_token);
  json["j_per_request"] = energy.j_per_request;
  json["j_per_token_at_rate"] = interval_json(energy.at_rate.j_per_token);
  json["j_per_request_at_rate"] = interval_json(energy.at_rate.j_per_request);
  json["j_per_input_token"] = energy.j_per_input_token;
  json["j_per_input_token_interval"] = bounds_of(energy.j_per_input_token_interval);
  json["j_per_input_token_at_rate"] = interval_json(energy.at_rate.j_per_input_token);
  json["projection"] = or_null(energy.projection, projection_json);
  if (energy.projection && !energy.at_rate.j_per_token) json["projection"]["measured_j_per_token_at_rate"] = nullptr;
  json["intervals_include_sensor_accuracy"] = false;
  json["at_rate_method"] = text_or_null(energy.at_rate.method);
  json["at_rate_reason"] = text_or_null(energy.at_rate.reason);
  json["j_per_total_token"] = energy.j_per_total_token;
  json["j_per_token_above_idle"] = energy.j_per_token_above_idle;
  json["j_per_good_token"] = energy.j_per_good_token;
  json["cost_per_million_tokens"] = energy.cost_per_million_tokens;
  json["cost_per_million_tokens_interval"] = bounds_of(energy.cost_per_million_tokens_interval);
  json["co2_g_per_million_tokens"] = energy.co2_g_per_million_tokens;
  json["co2_g_per_million_tokens_interval"] = bounds_of(energy.co2_g_per_million_tokens_interval);
  json["integrated_power_joules"] = energy.integrated_power_joules;
  json["update_period_s"] = energy.update_period_s;
  return json;
}

Json signal_json(const GateSignal& signal) {
  constexpr std::array states{"met", "not_met", "absent"};
  return {{"state", states.at(static_cast<std::size_t>(signal.state))},
          {"first_met_s", signal.first_met_s},
          {"detail", signal.detail}};
}

Json warmup_json(const LevelResult& result) {
  constexpr std::array outcomes{"converged", "timed_out", "fixed", "none", "projected"};
  const std::optional<Warmup>& warmup = result.level.warmup;
  Json json;
  json["outcome"] = warmup ? Json(outcomes.at(static_cast<std::size_t>(warmup->outcome))) : Json();
  json["seconds"] = warmup ? Json(warmup->seconds) : Json();
  json["equilibrium"] = result.equilibrium;
  constexpr std::array gates{"published", "load_adjusted"};
  json["gate"] = result.gate ? Json(gates.at(static_cast<std::size_t>(result.level.gate))) : Json();
  json["signals"] = or_null(result.gate, [](const GateReading& gate) {
    return Json{{"power", signal_json(gate.power)},
                {"temperature", signal_json(gate.temperature)},
                {"throttle", signal_json(gate.throttle)}};
  });
  return json;
}

Json window_json(const WindowResult& window) {
  return {{"from_s", window.span.from_s},          {"to_s", window.span.to_s},
          {"output_tokens", window.output_tokens}, {"joules", window.joules},
          {"j_per_token", window.j_per_token},     {"j_per_token_at_rate", window.j_per_token_at_rate}};
}

Json device_json(const Device& device) {
  Json json;
  json["uuid"] = text_or_null(device.uuid);
  json["name"] = text_or_null(device.name);
  json["kind"] = device.kind == DeviceKind::gpu ? "gpu" : "cpu";
  json["sensor"] = device.sensor;
  json["host"] = text_or_null(device.host);
  json["driver"] = device.driver;
  json["power_limit_w"] = device.power_limit_w;
  return json;
}

Json device_result_json(const DeviceResult& device) {
  Json json;
  json["uuid"] = text_or_null(device.device.uuid);
  json["metered"] = device.device.metered;
  json["mean_power_w"] = device.mean_power_w;
  json["idle_power_w"] = device.idle_power_w;
  json["mean_temperature_c"] = device.mean_temperature_c;
  json["peak_temperature_c"] = device.peak_temperature_c;
  json["mean_sm_clock_mhz"] = device.mean_sm_clock_mhz;
  json["power_capped_share"] = device.power_capped_share;
  json["thermal_throttle_share"] = device.thermal_throttle_share;
  return json;
}

void add_verdict(Json& json, const LevelResult& result) {
  json["valid"] = result.valid();
  json["conditions"] = list(result.conditions, [](const Condition& condition) {
    return Json{{"name", condition.name},
                {"met", condition.met},
                {"detail", condition.detail},
                {"remedy", text_or_null(condition.remedy)}};
  });
  json["unchecked"] =
      list(result.unchecked, [](const Unchecked& one) { return Json{{"name", one.name}, {"reason", one.reason}}; });
}

void add_timing(Json& json, const LevelResult& result) {
  constexpr std::array endings{"open", "windows", "precision", "ceiling", "requests", "interrupted", "error"};
  const Level& level = result.level;
  const bool ramped = level.warmup && !level.windows.empty();
  json["start_s"] = level.start_s;
  json["stop_s"] = level.stop_s;
  json["warmup"] = warmup_json(result);
  json["ramp_s"] = ramped ? Json(result.measured().from_s - level.start_s - level.warmup->seconds) : Json();
  json["windows"] = list(result.windows, window_json);
  for (Json& window : json["windows"]) {
    if (result.embeddings) window["output_tokens"] = nullptr;
  }
  json["ended_by"] = endings.at(static_cast<std::size_t>(level.ending));
  json["precision"] = level.precision;
}

void add_service(Json& json, const ServingFigures& service) {
  const RequestCounts& counts = service.requests;
  json["requests"] = {
      {"ok", counts.ok}, {"failed", counts.failed}, {"empty", counts.empty}, {"unfinished", counts.unfinished}};
  json["requests_per_s"] = service.requests_per_s;
  json["output_tokens"] = service.output_tokens_per_s ? Json(service.output_tokens) : Json();
  json["output_tokens_per_s"] = value_of(service.output_tokens_per_s);
  json["output_tokens_per_s_interval"] = bounds_of(service.output_tokens_per_s);
  json["output_tokens_per_request"] = service.output_tokens_per_request;
  json["input_tokens_per_request"] = service.input_tokens_per_request;
  json["tokens_per_chunk"] = service.tokens_per_chunk;
  json["input_tokens_per_s"] = service.input_tokens_per_s;
  json["cached_share"] = service.cached_share;
  json["cached_share_source"] = text_or_null(service.cached_share_source);
  json["mean_concurrency"] = service.mean_concurrency;
  json["peak_concurrency"] = service.peak_concurrency;
  json["client_lateness_p99_ms"] = service.client_lateness_p99_ms;
  json["ttft_ms"] = latency_json(service.latency.ttft);
  json["tpot_ms"] = latency_json(service.latency.tpot);
  json["itl_ms"] = latency_json(service.latency.itl);
  json["e2e_ms"] = latency_json(service.latency.e2e);
  json["first_answer_ms"] = service.latency.first_answer ? latency_json(service.latency.first_answer) : Json();
  json["goodput"] = or_null(service.goodput, [&](const Goodput& good) {
    return Json{{"requests_per_s", good.requests_per_s},
                {"attainment", good.attainment},
                {"met", good.met},
                {"good_token_share", service.output_tokens_per_s ? Json(good.good_token_share) : Json()}};
  });
}

Json turns_json(const TurnFigures& turns) {
  return {{"from_turn", turns.from_turn},       {"to_turn", turns.to_turn},
          {"requests", turns.requests},         {"input_tokens", turns.input_tokens},
          {"cached_share", turns.cached_share}, {"ttft_p50_ms", turns.ttft_p50_ms}};
}

Json conversations_json(const ConversationFigures& figures) {
  Json json;
  json["completed"] = figures.completed;
  json["outgrown"] = figures.outgrown;
  json["failed"] = figures.failed;
  json["turns"] = figures.turns;
  json["turns_per_conversation"] = figures.turns_per_conversation;
  json["build_up_s"] = figures.build_up_s;
  json["j_per_turn"] = figures.j_per_turn;
  json["j_per_turn_at_rate"] = interval_json(figures.j_per_turn_at_rate);
  json["j_per_conversation"] = figures.j_per_conversation;
  json["j_per_conversation_at_rate"] = interval_json(figures.j_per_conversation_at_rate);
  json["first_ttft_ms"] = latency_json(figures.first_ttft);
  json["later_ttft_ms"] = latency_json(figures.later_ttft);
  json["by_turn"] = list(figures.by_turn, turns_json);
  return json;
}

Json server_metrics_json(const std::vector<ServerMetricResult>& metrics) {
  Json json = Json::object();
  for (const ServerMetricResult& metric : metrics) {
    json[metric.name] = {{"mean", metric.mean}, {"max", metric.max}, {"increase", metric.increase}};
  }
  return json;
}

Json segment_json(const Segment& segment) {
  return {{"server", text_or_null(segment.server_name)},
          {"url", text_or_null(segment.url)},
          {"model", text_or_null(segment.model)},
          {"server_version", segment.server_version},
          {"tokwatt_version", text_or_null(segment.tokwatt_version)},
          {"host", text_or_null(segment.host)},
          {"devices", list(segment.devices, device_json)},
          {"deployment", parse_json(segment.deployment_json, "the run's --deployment")},
          {"settings", parse_json(segment.settings_in_force_json, "the run's settings")}};
}

Json run_json(const RunInfo& info) {
  Json json;
  json["tokwatt_version"] = text_or_null(info.tokwatt_version);
  json["started_unix_s"] = info.zero_unix_s;
  json["host"] = text_or_null(info.host);
  json["url"] = text_or_null(info.url);
  json["model"] = text_or_null(info.model);
  json["server_version"] = info.server_version;
  json["seed"] = info.seed;
  json["note"] = text_or_null(info.note);
  json["settings"] = parse_json(info.settings_in_force_json, "the run's settings");
  json["segments"] = list(info.segments, segment_json);
  json["price_per_kwh"] = info.price_per_kwh;
  json["co2_g_per_kwh"] = info.co2_g_per_kwh;
  const Targets& targets = info.targets;
  json["targets"] = nullptr;
  if (targets.any()) {
    json["targets"] = {{"ttft_ms", targets.ttft_ms},
                       {"tpot_ms", targets.tpot_ms},
                       {"e2e_ms", targets.e2e_ms},
                       {"attainment", targets.attainment}};
  }
  return json;
}

}  // namespace

Json interval_json(const std::optional<Interval>& interval) {
  return or_null(interval, [](const Interval& known) {
    return Json{{"value", known.value}, {"low", known.low}, {"high", known.high}};
  });
}

Json deviations_json(const std::vector<Deviation>& deviations) {
  return list(deviations, [](const Deviation& one) {
    return Json{{"time_s", one.time_s}, {"level", one.level}, {"code", one.code}, {"message", one.message}};
  });
}

const char* arm_name(Arm arm) { return std::array{"cold", "warm", "stress"}.at(static_cast<std::size_t>(arm)); }

Json level_identity_json(const Level& level) {
  return {{"rate", level.traffic.rate},
          {"concurrency", level.traffic.concurrency},
          {"index", level.index},
          {"label", text_or_null(level.label)},
          {"arm", arm_name(level.arm)}};
}

Json level_json(const LevelResult& level) {
  Json json = level_identity_json(level.level);
  json["segment"] = level.level.segment;
  if (level.sustained) json["sustained"] = *level.sustained;
  add_verdict(json, level);
  add_timing(json, level);
  add_service(json, level.service);
  json["conversations"] = or_null(level.conversations, conversations_json);
  const Stability& stability = level.stability;
  json["stability"] = {
      {"cov", stability.cov}, {"passed", stability.passed}, {"load_adjusted_cov", stability.load_adjusted_cov}};
  json["energy"] = or_null(level.energy, energy_json);
  json["cpu_energy"] = or_null(level.cpu_energy, energy_json);
  json["devices"] = list(level.devices, device_result_json);
  json["server_metrics"] = server_metrics_json(level.server_metrics);
  return json;
}

Json result_json(const RunResult& result) {
  Json metered = Json::array();
  Json neighbours = Json::array();
  for (const Device& device : result.info.devices)
    (device.metered ? metered : neighbours).push_back(device_json(device));
  Json json;
  json["simulated"] = result.info.simulated;
  json["projected"] = any_projected(result.levels);
  json["valid"] = result.valid();
  json["run"] = run_json(result.info);
  json["devices"] = metered;
  json["neighbours"] = neighbours;
  json["sensor_bias"] = metered.empty() || result.info.simulated ? Json() : Json(sensor_bias);
  json["levels"] = list(result.levels, level_json);
  json["search"] = list(result.search, level_json);
  json["highest_rate"] = result.highest_rate;
  json["deviations"] = deviations_json(result.deviations);
  return json;
}

}  // namespace tokwatt::report
