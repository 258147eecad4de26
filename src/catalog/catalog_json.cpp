#include "catalog/catalog_json.hpp"

#include <cstdint>

#include "base/json.hpp"
#include "catalog/entry_reader.hpp"
#include "catalog/fields.hpp"

namespace tokwatt::catalog {

Json entry_json(const Entry& entry) {
  Json json{{"id", entry.id}};
  Json reasons = Json::object();
  for (const std::span<const Field> fields : {common_fields(), fields_of(entry.kind)}) {
    for (const Field& field : fields) {
      const auto found = entry.fields.find(field.name);
      if (found == entry.fields.end()) continue;
      const Value& value = found->second;
      Json& written = json[found->first];
      if (const auto* unknown = std::get_if<Unknown>(&value)) reasons[found->first] = unknown->reason;
      if (const auto* flag = std::get_if<bool>(&value)) written = *flag;
      if (const auto* text = std::get_if<std::string>(&value)) written = *text;
      if (const auto* number = std::get_if<double>(&value)) {
        const auto whole = static_cast<std::int64_t>(*number);
        written = static_cast<double>(whole) == *number ? Json(whole) : Json(*number);
      }
    }
  }
  if (!reasons.empty()) json["unknown"] = std::move(reasons);
  return json;
}

Json catalog_json(const Catalog& catalog) {
  Json json{{"version", catalog_version}};
  for (const Kind kind : all_kinds) json[std::string(plural_of(kind))] = Json::array();
  for (const Entry& entry : catalog.entries()) json[std::string(plural_of(entry.kind))].push_back(entry_json(entry));
  return json;
}

Json fields_json() {
  constexpr std::array type_names{"number", "count", "flag", "text"};
  Json json = Json::object();
  for (const Kind kind : all_kinds) {
    Json& list = json[std::string(plural_of(kind))];
    for (const Field& field : fields_of(kind)) {
      list.push_back({{"name", std::string(field.name)},
                      {"type", type_names[static_cast<std::size_t>(field.type)]},
                      {"help", std::string(field.help)}});
    }
  }
  return json;
}

Json model_json(const Model& model) {
  constexpr double gibibyte = 1 << 30;
  Json layers = Json::array();
  for (const LayerGroup& layer : model.layers) {
    layers.push_back({{"count", layer.count},
                      {"attention", std::string(name_of(layer.attention.kind))},
                      {"experts", layer.experts.count},
                      {"parameters", layer.count * layer.parameters()},
                      {"weights_gib", layer.count * layer.bytes() / gibibyte}});
  }
  double mtp_parameters = 0;
  for (const LayerGroup& layer : model.mtp) mtp_parameters += layer.count * layer.parameters();
  return {{"parameters", model.parameters()},
          {"active_parameters", model.active_parameters()},
          {"vision_parameters", model.vision.parameters},
          {"audio_parameters", model.audio.parameters},
          {"mtp_parameters", mtp_parameters},
          {"format", std::string(name_of(model.format))},
          {"weights_gib", model.bytes() / gibibyte},
          {"layers", layers}};
}

}  // namespace tokwatt::catalog
