#include <algorithm>

#include "base/format.hpp"
#include "base/json.hpp"
#include "catalog/hf_config.hpp"
#include "planner/api/documents.hpp"
#include "planner/api/json_api.hpp"
#include "planner/api/recommend_json.hpp"

namespace tokwatt::planner {
namespace {

std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : json_text(value, -1); }

/// Empty if the field is absent or null.
std::string text_field(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? "" : text_of(*found);
}

Json document(const Json& result, const std::vector<Warning>& warnings) {
  Json json{{"schema", 1}};
  json.update(result);
  Json& list = json["warnings"] = Json::array();
  for (const Warning& warning : warnings) list.push_back({{"code", warning.code}, {"message", warning.message}});
  return json;
}

catalog::Entry description_of(const Json& json, const Inputs& inputs) {
  if (const std::string config = text_field(json, "model_config"); !config.empty()) {
    return catalog::read_model_file(config, "config.json");
  }
  if (!inputs.request.model) throw InputError("no model is chosen. Give `model` or `model_config`.");
  return inputs.catalog.description(*inputs.request.model);
}

/// All but the model, which the calibration table does without.
Inputs inputs_of(const Json& json, catalog::Catalog catalog, bool for_chosen_deployment) {
  std::vector<std::string_view> others{"op", "model_config", "catalog_file", "constants_file"};
  if (text_field(json, "op") == "recommend") {
    others.insert(others.end(), goal_keys.begin(), goal_keys.end());
    for (const Lever lever : all_levers) others.push_back(flag_of(lever).key);
  }
  Question request = request_from_json(json, others);
  if (!for_chosen_deployment) {
    std::erase_if(request.set, [](std::string_view setting) {
      return setting.starts_with("model.") || setting.starts_with("gpu.");
    });
  }
  // The printed command names the files in which the user would save these texts.
  if (!text_field(json, "model_config").empty()) request.model = "config.json";
  if (const std::string additions = text_field(json, "catalog_file"); !additions.empty()) {
    request.catalog = {"catalog.json"};
    catalog.merge(additions, request.catalog.front());
  }
  const std::string constants_file = text_field(json, "constants_file");
  if (!constants_file.empty()) request.constants = "constants.json";
  ConstantSet constants = constants_file.empty() ? shipped_constants(request.constants.value_or("default"))
                                                 : read_constants(constants_file, *request.constants);
  constants.apply(request.set);
  return {request, with_settings(std::move(catalog), request), {}, std::move(constants)};
}

Json respond(const Json& json, const catalog::Catalog& catalog, const ProgressObserver& progress) {
  const std::string op = json.is_object() ? text_field(json, "op") : "";
  if (op != "plan" && op != "curves" && op != "compare" && op != "recommend" && op != "calibration") {
    throw InputError("a request is a JSON object whose `op` is plan, curves, compare, recommend or calibration.");
  }
  Inputs inputs = inputs_of(json, catalog, op != "calibration");
  if (op == "calibration") {
    const Calibration calibration = calculator_calibration(inputs.catalog, inputs.constants, inputs.request.set,
                                                           inputs.constants.name == "reference");
    return document(calibration_json(calibration), calibration.warnings);
  }
  const Goal goal = op == "recommend" ? goal_from_json(json, inputs.request) : Goal();
  inputs.description = description_of(json, inputs);
  inputs.model = inputs.catalog.model(*inputs.description, weights_of(inputs.request));
  if (op == "compare") {
    const Comparison comparison = compare(inputs);
    return document(compare_json(inputs, comparison), comparison.warnings);
  }
  if (op == "recommend") {
    const Recommendation result = recommend(inputs, goal, progress);
    return document(recommend_json(inputs, goal, result), result.warnings);
  }
  const Plan planned = plan(inputs);
  return document(op == "plan" ? plan_json(inputs, planned) : curves_json(curves(inputs, planned)), planned.warnings);
}

}  // namespace

Question request_from_json(const Json& object, const std::vector<std::string_view>& others) {
  if (!object.is_object())
    throw InputError("a deployment is a JSON object with the flags of `tokwatt plan` as its keys.");
  Question request;
  for (const auto& field : object.items()) {
    const Json& value = field.value();
    if (value.is_null() || std::find(others.begin(), others.end(), field.key()) != others.end()) continue;
    // items() also goes over a list, and once over a plain value.
    for (const auto& item : value.items()) {
      set_field(request, field.key(), (value.is_object() ? item.key() + "=" : "") + text_of(item.value()));
    }
  }
  return request;
}

Question read_description(std::string_view json_text, std::vector<Warning>& warnings) {
  const Json description = parse_json(json_text, "the run's --deployment");
  Question request;
  for (const auto& field : description.items()) {
    try {
      set_field(request, field.key(), text_of(field.value()));
    } catch (const InputError& error) {
      warnings.push_back({"description_ignored", formatted("Ignored in the run's --deployment: {}", error.what())});
    }
  }
  return request;
}

std::string JsonApi::answer(std::string_view request_json) const {
  return answer(request_json, [](const SearchProgress&) {});
}

std::string JsonApi::answer(std::string_view request_json, const ProgressObserver& progress) const {
  try {
    return json_text(respond(parse_json(request_json, "the request"), catalog_, progress), -1);
  } catch (const std::exception& failure) {
    return json_text(document(failure_json(failure), {}), -1);
  }
}

}  // namespace tokwatt::planner
