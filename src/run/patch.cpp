#include "run/patch.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"
#include "net/url.hpp"
#include "run/fields.hpp"

namespace tokwatt::run {
namespace {

std::string without_url_secrets(const Field& field, const std::string& value) {
  if (field.flag() == "--url") return net::parse_url(value).shown();
  return field.flag() == "--sensor" ? sensor_without_secrets(value) : value;
}

}  // namespace

std::string sensor_without_secrets(const std::string& value) {
  const std::size_t colon = value.find(':');
  if (colon == std::string::npos || value.starts_with("rapl:")) return value;
  // A resumed run needs the labels that choose Prometheus's hosts.
  const std::size_t labels = std::min(value.find('#', colon), value.size());
  const net::Url url = net::parse_url(value.substr(colon + 1, labels - colon - 1), "--sensor");
  return value.substr(0, colon + 1) + url.shown() + value.substr(labels);
}

RunPatch overlaid(RunPatch under, const RunPatch& over) {
  for (const Field& field : fields()) {
    if (field.given(over) || std::ranges::count(over.cleared, field.flag()) > 0)
      std::visit([&](auto member) { under.*member = over.*member; }, field.member);
  }
  return under;
}

RunPatch overlaid(std::span<const RunPatch> layers) {
  RunPatch patch;
  for (const RunPatch& layer : layers) patch = overlaid(std::move(patch), layer);
  return patch;
}

std::string stored_patch(const RunPatch& patch) {
  Json stored = Json::object();
  for (const Field* field : given_fields(patch)) {
    Json& list = stored[field->flag()];
    if (field->is(Trait::secret)) continue;
    list = Json::array();
    for (const std::string& word : field->words(patch)) list.push_back(without_url_secrets(*field, word));
  }
  return json_text(stored, -1);
}

RunPatch resumed_patch(const std::string& stored_json, const RunPatch& typed) {
  const Json stored = parse_json(stored_json, "the run's flags");
  const JsonSource source{"the run's flags", &stored};
  RunPatch recorded;
  for (const JsonNode& entry : JsonNode::root_of(source).children()) {
    const Field* field = field_named(entry.key());
    if (field == nullptr) entry.refuse("this tokwatt has no such flag. Resume the run with the one that began it.");
    if (entry) {
      field->set(recorded, entry.words());
    } else if (!field->given(typed)) {
      throw InputError(formatted(
          "this run used {0}, which can hold a secret and so is not stored as it was typed. Give {0} again to resume.",
          field->flag()));
    }
  }
  return overlaid(std::move(recorded), typed);
}

}  // namespace tokwatt::run
