#include "recording/segments.hpp"

#include <algorithm>
#include <tuple>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"
#include "base/values.hpp"

namespace tokwatt::recording {
namespace {

constexpr int most_segments = 100'000;

Segment first_segment(const RunInfo& info) {
  return {"",
          info.url,
          info.model,
          info.server_version,
          info.tokwatt_version,
          info.host,
          info.devices,
          info.settings_in_force_json,
          info.deployment_json};
}

Segment registered_segment(const RunInfo& info, const std::string& server_name) {
  const Json flags = parse_json(info.settings_asked_json, "the run's flags");
  const Json registered = parse_json(info.protocol_json, "the run's protocol");
  const JsonNode protocol = JsonNode(registered)["protocol"];
  JsonNode server;
  for (const JsonNode& listed : protocol["servers"].children()) {
    if (listed["name"].word() == server_name) server = listed;
  }
  const auto given = [&](const std::string& key) {
    for (const JsonNode& layer : {JsonNode(flags)["--" + key], server["measure"][key], protocol["measure"][key]}) {
      if (layer) return layer.words();
    }
    return std::vector<std::string>();
  };
  return {.server_name = server_name,
          .url = joined(given("url"), ""),
          .model = info.simulated ? info.model : joined(given("model"), ""),
          .tokwatt_version = info.tokwatt_version,
          .host = info.host,
          .devices = info.devices,
          .deployment_json = deployment_document(given("deployment"))};
}

}  // namespace

std::string deployment_document(const std::vector<std::string>& pairs) {
  Json deployment = Json::object();
  for (const auto& [name, text] : pairs_for("--deployment", pairs)) {
    const Json value = Json::parse(text, nullptr, false);
    deployment[name] = value.is_number() || value.is_boolean() ? value : Json(text);
  }
  return json_text(deployment, -1);
}

Segment segment_for(const RunInfo& info, const Level& level) {
  return level.segment < std::ssize(info.segments) ? info.segments[level.segment] : first_segment(info);
}

std::vector<Segment> distinct_servers(const RunInfo& info) {
  const auto identity = [](const Segment& one) {
    return std::tie(one.server_name, one.url, one.model, one.server_version, one.deployment_json);
  };
  std::vector<Segment> servers;
  for (const Segment& segment : info.segments) {
    if (std::ranges::count(servers, identity(segment), identity) == 0) servers.push_back(segment);
  }
  return servers.empty() ? std::vector{first_segment(info)} : servers;
}

void complete_segments(Outline& outline) {
  RunInfo& info = outline.info;
  const bool recorded = !info.segments.empty();
  const bool study = info.protocol_json != "{}";
  for (const Level& level : outline.levels) {
    if (level.segment < std::ssize(info.segments)) continue;
    if (recorded || level.segment > most_segments)
      throw InputError("the run is damaged: a level is of a segment that is not listed.");
    const bool first_server = !study || level.label == outline.levels.front().label;
    info.segments.resize(level.segment + 1, first_server ? first_segment(info) : registered_segment(info, level.label));
    if (study) info.segments.back().server_name = level.label;
  }
}

}  // namespace tokwatt::recording
