#include "planner/api/recommend_json.hpp"

#include "base/format.hpp"
#include "base/json.hpp"
#include "planner/api/documents.hpp"
#include "planner/search/commands.hpp"

namespace tokwatt::planner {
namespace {

/// A page's fields hold numbers as text.
std::optional<double> number_in(const Json& value, std::string_view name, double low) {
  constexpr double high = 1e9;
  if (value.is_null()) return std::nullopt;
  const std::string text = value.is_string() ? value.get<std::string>() : json_text(value, -1);
  const std::optional<double> number = parse_number(text);
  if (!number || *number < low || *number > high) {
    throw InputError(
        formatted("{} takes a number from {:g} to {:g}, not '{}'.", printable(name), low, high, printable(text)));
  }
  return number;
}

Json milliseconds(std::optional<double> seconds) { return seconds ? Json(*seconds * 1e3) : Json(); }

Json replica_json(const Option& option) {
  const Question& flags = option.flags;
  Json json{{"preset", flags.preset}, {"box", flags.box},     {"gpu", flags.gpu},
            {"gpus", flags.gpus},     {"boxes", flags.boxes}, {"rate", flags.rate}};
  json.update(layout_json(option.layout));
  return json;
}

Json option_json(const Recommendation& result, const Option& option) {
  const auto latency = [&](std::optional<double> LatencyLimits::* limit) {
    return Json{{"mean", milliseconds(option.mean.*limit)}, {"tail", milliseconds(option.tail.*limit)}};
  };
  const auto& band = option.max_rate_band;
  const auto& boxes = option.boxes;
  return {{"gpu", option.gpu},
          {"gpu_name", option.gpu_name},
          {"total_gpus", option.gpus},
          {"replicas", option.replicas},
          {"layout", layout_json(option.layout)},
          {"frontier", option.frontier},
          {"best", option.best},
          {"max_rate", option.max_rate},
          {"max_rate_per_replica", option.max_rate / option.replicas},
          {"max_rate_band", band ? Json{{"low", band->low}, {"high", band->high}} : Json()},
          {"limited_by", option.limited_by},
          {"attainment", option.attainment},
          {"screened", option.screened},
          {"cached_share", option.cached_share},
          {"ttft_ms", latency(&LatencyLimits::ttft_s)},
          {"tpot_ms", latency(&LatencyLimits::tpot_s)},
          {"e2e_ms", latency(&LatencyLimits::e2e_s)},
          {"power_w", option.power_w},
          {"j_per_token", result.j_per_token(option.power_w)},
          {"cost_per_hour", option.cost_per_hour},
          {"cost_per_million_tokens", result.cost_per_million_tokens(option)},
          {"box", boxes ? Json{{"count", boxes->count},
                               {"rated_w", boxes->rated_w},
                               {"power_w", boxes->power_w},
                               {"j_per_token", result.j_per_token(boxes->power_w)}}
                        : Json()},
          {"outside_calibration", option.departures},
          {"plan", replica_json(option)},
          {"launch", launch_json(option.launch)},
          {"commands",
           {{"vllm_serve", option.vllm_serve}, {"plan", plan_command(option.flags)}, {"measure", option.measure}}}};
}

}  // namespace

Goal goal_from_json(const Json& object) {
  const auto number = [&](const char* key, double low) { return number_in(object.value(key, Json()), key, low); };
  constexpr double least_ms = 0.001;
  Goal goal{
      .limits =
          LatencyLimits{number("ttft_ms", least_ms), number("tpot_ms", least_ms), number("e2e_ms", least_ms)}.scaled(
              1e-3)};
  goal.attainment = number("attainment", 0).value_or(goal.attainment);
  goal.headroom = number("headroom", 0).value_or(goal.headroom);
  const Json prices = object.value("prices", Json());
  if (!prices.is_null() && !prices.is_object())
    throw InputError("`prices` is an object with a price for each GPU's id.");
  for (const auto& item : prices.items()) {
    if (const auto price = number_in(item.value(), "the price of " + item.key(), 0))
      goal.price_per_gpu_hour[item.key()] = *price;
  }
  return goal;
}

Json recommend_json(const Inputs& inputs, const Goal& goal, const Recommendation& result) {
  Json json{{"model", model_json(inputs.model)},
            {"workload", workload_json(result.workload)},
            {"targets",
             {{"ttft_ms", milliseconds(goal.limits.ttft_s)},
              {"tpot_ms", milliseconds(goal.limits.tpot_s)},
              {"e2e_ms", milliseconds(goal.limits.e2e_s)},
              {"attainment", goal.attainment},
              {"headroom", goal.headroom}}},
            {"constants",
             {{"name", inputs.constants.name},
              {"engine", inputs.constants.engine},
              {"simulated", inputs.constants.simulated}}},
            {"command", recommend_command(inputs.request, goal)},
            {"picks", Json::object()},
            {"options", Json::array()},
            {"blocked", Json::array()}};
  for (std::size_t kind = 0; kind < pick_names.size(); ++kind)
    json["picks"][std::string(pick_names.at(kind))] = result.picks.at(kind);
  for (const Option& option : result.options) json["options"].push_back(option_json(result, option));
  for (const Blocked& row : result.blocked) {
    const std::string_view status =
        row.status == Status::ok ? "too_slow" : status_names.at(static_cast<std::size_t>(row.status));
    json["blocked"].push_back({{"gpu", row.gpu},
                               {"status", status},
                               {"reason", row.reason},
                               {"set_key", row.status == Status::missing ? set_key_json(row.reason) : Json()}});
  }
  return json;
}

}  // namespace tokwatt::planner
