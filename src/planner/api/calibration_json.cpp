#include <algorithm>

#include "base/format.hpp"
#include "base/json.hpp"
#include "planner/api/documents.hpp"

namespace tokwatt::planner {
namespace {

Json values_json(const Constants& constants) {
  Json json;
  for (const ConstantInfo& info : constant_infos()) json[info.name] = info.in(constants);
  return json;
}

Json accuracy_json(const Accuracy& accuracy) {
  const auto rounded = [](double value) { return *parse_number(formatted("{:.4g}", value)); };
  Json json = Json::object();
  for (const Quantity quantity : all_quantities) {
    if (const std::optional<Errors>& errors = accuracy[quantity]) {
      json[std::string(name_of(quantity))] = {{"points", errors->points},          {"mean", rounded(errors->mean)},
                                              {"median", rounded(errors->median)}, {"p90", rounded(errors->p90)},
                                              {"low", rounded(errors->low)},       {"high", rounded(errors->high)}};
    }
  }
  return json;
}

Accuracy accuracy_from(const Json& json) {
  Accuracy accuracy;
  for (const Quantity quantity : all_quantities) {
    if (const auto found = json.find(std::string(name_of(quantity))); found != json.end()) {
      accuracy[quantity] = Errors{found->at("points"), found->at("mean"), found->at("median"),
                                  found->at("p90"),    found->at("low"),  found->at("high")};
    }
  }
  return accuracy;
}

Coverage coverage_from(const Json& json) {
  const auto names = [&](const char* key) { return json.at(key).get<std::set<std::string>>(); };
  Coverage coverage;
  coverage.gpus = names("gpus");
  coverage.models = names("models");
  coverage.traits = names("traits");
  coverage.max_batch = json.at("max_batch");
  coverage.max_context = json.at("max_context");
  coverage.min_active_parameters = json.at("min_active_parameters");
  for (const Json& each : json.value("cases", Json::array())) {
    const auto text = [&](const char* key) { return each.at(key).get<std::string>(); };
    const Case measured{text("engine"), text("gpu"), text("kind"), text("weights"), each.at("mtp")};
    coverage.cases[measured] = {each.at("rows"), each.at("with_power")};
  }
  return coverage;
}

Json cases_json(const Coverage& coverage) {
  Json json = Json::array();
  for (const auto& [measured, runs] : coverage.cases) {
    json.push_back({{"engine", measured.engine},
                    {"gpu", measured.gpu},
                    {"kind", measured.kind},
                    {"weights", measured.weights},
                    {"mtp", measured.mtp},
                    {"rows", runs.rows},
                    {"with_power", runs.with_power}});
  }
  return json;
}

Json software_json(const ConstantSet& set) {
  Json json = Json::object();
  for (const auto& [software, own] : set.by_software)
    json[software] = {{"accuracy", accuracy_json(own.accuracy)}, {"accuracy_elsewhere", accuracy_json(own.elsewhere)}};
  return json;
}

/// Also reads what `calibrate --json` prints, so that it may be saved as it is.
ConstantSet set_from(const Json& json, std::string_view origin) {
  if (!json.is_object() || json.value("format", "") != constants_file_format) {
    throw InputError(formatted("{} is not a constants file. `tokwatt calibrate RUN --out FILE` writes one.", origin));
  }
  if (json.at("version") != constants_file_version) {
    throw InputError(formatted(
        "{} has version {} of the constants format, and this tokwatt reads version {}. Upgrade, or calibrate again.",
        origin, printable(json_text(json.at("version"), -1), 20), constants_file_version));
  }
  ConstantSet set{.name = printable(json.at("name").get<std::string>()),
                  .engine = printable(json.at("engine").get<std::string>()),
                  .simulated = json.at("simulated"),
                  .coverage = coverage_from(json.at("coverage")),
                  .accuracy = accuracy_from(json.at("accuracy")),
                  .accuracy_elsewhere = accuracy_from(json.at("accuracy_elsewhere"))};
  const Json by_software = json.value("by_software", Json::object());
  for (const auto& own : by_software.items()) {
    set.by_software[own.key()] = {accuracy_from(own.value().at("accuracy")),
                                  accuracy_from(own.value().at("accuracy_elsewhere"))};
  }
  for (const auto& constant : json.at("constants").items()) set_constant(set.values, constant.key(), constant.value());
  if (!json.at("constants").contains("host_penalty"))
    set.values.host_penalty = set.values.ridge_penalty;  // once one constant
  for (const ConstantInfo& info : constant_infos()) {
    if (info.in_first_release && !json.at("constants").contains(info.name)) {
      throw InputError(formatted("{} lacks the constant {}. Put it back, or calibrate again.", origin, info.name));
    }
  }
  return set;
}

Json set_json(const ConstantSet& set) {
  const Coverage& coverage = set.coverage;
  return {{"format", constants_file_format},
          {"version", constants_file_version},
          {"name", set.name},
          {"engine", set.engine},
          {"simulated", set.simulated},
          {"constants", values_json(set.values)},
          {"coverage",
           {{"gpus", coverage.gpus},
            {"models", coverage.models},
            {"traits", coverage.traits},
            {"max_batch", coverage.max_batch},
            {"max_context", coverage.max_context},
            {"min_active_parameters", coverage.min_active_parameters},
            {"cases", cases_json(coverage)}}},
          {"accuracy", accuracy_json(set.accuracy)},
          {"accuracy_elsewhere", accuracy_json(set.accuracy_elsewhere)},
          {"by_software", software_json(set)}};
}

Json point_json(const Point& point) {
  Json json{{"name", point.name},
            {"measured", point.measured},
            {"modelled", point.at(Stage::modelled)},
            {"error", point.error(Stage::modelled)},
            {"quantity", name_of(point.quantity)},
            {"source", point.source},
            {"group", point.group},
            {"fitted", point.fitted}};
  for (const Stage stage : {Stage::before, Stage::left_out, Stage::gpu_left_out}) {
    const std::string name(stage_names[static_cast<std::size_t>(stage)]);
    json[name] = point.at(stage);
    json[name + "_error"] = point.error(stage);
  }
  return json;
}

/// {errors, points}
Json points_json(const std::vector<Point>& points) {
  Json json;
  for (std::size_t stage = 0; stage < stage_names.size(); ++stage)
    json["errors"][std::string(stage_names[stage])] = accuracy_json(accuracy_of(points, static_cast<Stage>(stage)));
  Json& list = json["points"] = Json::array();
  for (const Point& point : points) list.push_back(point_json(point));
  return json;
}

}  // namespace

ConstantSet read_constants(std::string_view text, std::string_view origin) {
  try {
    return set_from(parse_json(text, origin), origin);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError(formatted("{} is a damaged constants file: {}. Calibrate again.", origin,
                               printable(cause.substr(cause.find(' ') + 1))));
  }
}

std::string constants_text(const ConstantSet& set) { return json_text(set_json(set)) + "\n"; }

Json calibration_json(const Calibration& calibration) {
  Json json = set_json(calibration.constants);
  for (const ConstantInfo& info : constant_infos()) {
    const bool fitted =
        std::find(calibration.fitted.begin(), calibration.fitted.end(), info.name) != calibration.fitted.end();
    json["constant_notes"].push_back({{"name", info.name},
                                      {"value", info.in(calibration.constants.values)},
                                      {"unit", info.unit},
                                      {"description", info.description},
                                      {"fitted", fitted}});
  }
  json.update(points_json(calibration.points));
  for (const auto& [software, points] : calibration.software_points) json["software"][software] = points_json(points);
  for (const auto& [group, fold] : calibration.software_folds) {
    for (const ConstantInfo& info : constant_infos()) {
      if (info.in(fold) != info.in(calibration.constants.values))
        json["left_out_constants"][group][info.name] = info.in(fold);
    }
  }
  return json;
}

}  // namespace tokwatt::planner
