#include "planner/api/recommend_json.hpp"

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/values.hpp"
#include "planner/api/documents.hpp"
#include "planner/search/commands.hpp"

namespace tokwatt::planner {
namespace {

/// A list's items are joined by commas.
std::string words_in(const Json& value) {
  std::vector<std::string> words;
  for (const Json& item : value) words.push_back(item.is_string() ? item.get<std::string>() : json_text(item, -1));
  return joined(words, ",");
}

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
  json.update(option.prefill ? Json{{"tp", nullptr}, {"pp", nullptr}, {"dp", nullptr}, {"ep", false}}
                             : layout_json(option.layout));
  json.update({{"engine", flags.engine},
               {"weights", flags.weights},
               {"kv", flags.kv},
               {"mtp", flags.mtp},
               {"power_limit", flags.power_limit},
               {"prefill", flags.prefill},
               {"decode", flags.decode}});
  return json;
}

Json pool_sizes_json(const Option& option) {
  if (!option.prefill) return nullptr;
  const auto pool = [](const PoolSize& size) {
    return Json{{"workers", size.workers}, {"layout", layout_json(size.layout)}};
  };
  return {{"prefill", pool(*option.prefill)}, {"decode", pool(*option.decode)}};
}

Json option_json(const Recommendation& result, const Option& option) {
  const auto latency = [&](std::optional<double> LatencyLimits::* limit) {
    return Json{{"mean", milliseconds(option.mean.*limit)}, {"tail", milliseconds(option.tail.*limit)}};
  };
  const auto& band = option.max_rate_band;
  const auto& boxes = option.boxes;
  const auto& facility = option.facility;
  return {{"gpu", option.gpu},
          {"gpu_name", option.gpu_name},
          {"total_gpus", option.gpus},
          {"replicas", option.replicas},
          {"layout", layout_json(option.layout)},
          {"engine", engine_of(option.engine).key},
          {"weights", catalog::name_of(option.weights)},
          {"kv", catalog::name_of(option.kv)},
          {"mtp", option.mtp},
          {"power_limit_w", option.power_limit_w},
          {"serving", option.prefill ? "disaggregated" : "aggregated"},
          {"pools", pool_sizes_json(option)},
          {"setup", setup_of(option)},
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
          {"facility_w", facility ? Json(facility->power_w) : Json()},
          {"peak_facility_w", facility ? Json(facility->peak_w) : Json()},
          {"facility_basis", facility ? Json(facility->counts_hosts ? "nodes" : "gpus") : Json()},
          {"output_tokens_per_s_per_gpu", result.output_tokens_per_s() / option.gpus},
          {"j_per_token", result.j_per_token(option.power_w)},
          {"cost_per_hour", option.cost_per_hour},
          {"cost_per_million_tokens", result.cost_per_million_tokens(option)},
          {"box", boxes ? Json{{"count", boxes->count},
                               {"rated_w", boxes->rated_w},
                               {"power_w", boxes->power_w},
                               {"j_per_token", result.j_per_token(boxes->power_w)}}
                        : Json()},
          {"outside_calibration", option.departures},
          {"lower_precision", option.lower_precision},
          {"evidence", evidence_json(option.evidence)},
          {"handicaps", option.handicaps},
          {"plan", replica_json(option)},
          {"launch", launch_json(option.launch)},
          {"commands",
           {{"serve", option.serve},
            {"vllm_serve", option.vllm_serve.empty() ? Json() : Json(option.vllm_serve)},
            {"power_limit", option.limit_command},
            {"plan", plan_command(option.flags)},
            {"measure", option.measure}}}};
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
  goal.pue = number("pue", 0).value_or(goal.pue);
  goal.host_power_w = number("host_power", 0);
  const auto text = [&](const char* key) { return words_in(object.value(key, Json())); };
  if (!text("power_budget").empty()) goal.power_budget_w = watts_for("--power-budget", text("power_budget"));
  goal.list_all = !text("all").empty() && switch_for("--all", text("all"));
  goal.exhaustive = !text("exhaustive").empty() && switch_for("--exhaustive", text("exhaustive"));
  const Json prices = object.value("prices", Json());
  if (!prices.is_null() && !prices.is_object())
    throw InputError("`prices` is an object with a price for each GPU's id.");
  for (const auto& item : prices.items()) {
    if (const auto price = number_in(item.value(), "the price of " + item.key(), 0))
      goal.price_per_gpu_hour[item.key()] = *price;
  }
  return goal;
}

Goal goal_from_json(const Json& object, Question& request) {
  Goal goal = goal_from_json(object);
  for (const Lever lever : all_levers) {
    const std::string text = words_in(object.value(std::string(flag_of(lever).key), Json()));
    if (!text.empty()) goal.levers.set(lever, text, request);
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
              {"headroom", goal.headroom},
              {"power_budget_w", goal.power_budget_w},
              {"pue", goal.pue}}},
            {"constants",
             {{"name", inputs.constants.name},
              {"engine", inputs.constants.engine},
              {"simulated", inputs.constants.simulated}}},
            {"command", recommend_command(inputs.request, goal)},
            {"answer", result.answer},
            {"picks", Json::object()},
            {"energy_basis", result.by_facility ? "facility" : "gpus"},
            {"alternatives",
             {{"checkpoint_precision", result.at_checkpoint_precision}, {"measured", result.with_measurements}}},
            {"search", {{"candidates", result.candidates}, {"simulated", result.simulated}}},
            {"not_tried", Json::array()},
            {"options", Json::array()},
            {"blocked", Json::array()}};
  for (std::size_t kind = 0; kind < pick_names.size(); ++kind)
    json["picks"][std::string(pick_names.at(kind))] = result.picks.at(kind);
  for (const Option& option : result.options) json["options"].push_back(option_json(result, option));
  for (const UntriedLever& untried : result.not_tried) {
    const Flag& flag = flag_of(untried.lever);
    json["not_tried"].push_back({{"key", flag.key}, {"flag", flag.name() + " any"}, {"message", untried.message}});
  }
  for (const Blocked& row : result.blocked) {
    const std::string_view status =
        row.status == Status::ok ? "too_slow" : status_names.at(static_cast<std::size_t>(row.status));
    json["blocked"].push_back(
        {{"gpu", row.gpu},
         {"status", status},
         {"reason", row.reason},
         {"narrower_weights", row.narrower_weights ? Json(catalog::name_of(*row.narrower_weights)) : Json()},
         {"set_key", row.status == Status::missing ? set_key_json(row.reason) : Json()}});
  }
  return json;
}

}  // namespace tokwatt::planner
