#include "run/resume.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"
#include "recording/segments.hpp"
#include "run/settings.hpp"

namespace tokwatt::run {
namespace {

Json settings_of(const Segment& segment) { return parse_json(segment.settings_in_force_json, "the run's settings"); }

Json recorded_method(const Segment& segment) { return settings_of(segment).value("method", Json::object()); }

bool says_gate(const Json& method) { return JsonNode(method)["warmup"].text() == "gate"; }

Json circumstances_of(const Segment& segment) {
  const Json settings = settings_of(segment);
  Json json = {{"model", segment.model},
               {"server_version", segment.server_version},
               {"url", segment.url},
               {"client_host", segment.host},
               {"tokwatt_version", segment.tokwatt_version},
               {"deployment", parse_json(segment.deployment_json, "the run's --deployment")},
               {"max_model_len", settings.value("max_model_len", Json())},
               {"prompts_sized_by", settings.value("prompts_sized_by", Json())}};
  for (const Device& device : segment.devices) {
    json[device.uuid] = {{"power_limit_w", device.power_limit_w}, {"driver", device.driver}, {"sensor", device.sensor}};
  }
  return json;
}

/// The prompts' scale is an estimate, so only a clear change shows another tokenizer or chat template.
bool counts_prompts_alike(const JsonNode& before, const JsonNode& now) {
  const auto gap = [&](const char* name) {
    return std::abs(before[name].number().value_or(0) - now[name].number().value_or(0));
  };
  return gap("prompt_tokens_per_word") <= 0.05 && gap("prompt_fixed_tokens") <= 8;
}

}  // namespace

bool gate_means_published(const RunInfo& info, const std::vector<Level>& levels) {
  return std::ranges::any_of(levels, [&](const Level& level) {
    if (level.gate != GateKind::published) return false;
    // Format 1 has no settings for a study's later servers.
    const Json method = recorded_method(recording::segment_for(info, level));
    return method.empty() || says_gate(method);
  });
}

void use_published_gate(RunSpec& spec) {
  Json method = parse_json(spec.method_json, "the settings");
  if (!says_gate(method)) return;
  method["warmup"] = "published";
  spec.method_json = json_text(method, -1);
  spec.method.pattern.warmup.gate.kind = GateKind::published;
  for (LevelSpec& level : spec.method.levels) level.warmup.gate.kind = GateKind::published;
}

std::vector<std::string> changed_method(const Segment& recorded, const RunSpec& spec, bool published_gate) {
  Json before = recorded_method(recorded);
  if (published_gate && says_gate(before)) before["warmup"] = "published";
  return differences(before, parse_json(spec.method_json, "the settings"));
}

bool asked_alike(const Segment& before, const Segment& now) {
  const Json earlier = recorded_method(before).value("load", Json());
  const Json later = recorded_method(now).value("load", Json());
  if (earlier.is_null() || later.is_null()) return true;
  return before.model == now.model && differences(earlier, later).empty() && changed_requests(before, now).empty();
}

std::string changed_requests(const Segment& before, const Segment& now) {
  const Json earlier = settings_of(before);
  const Json later = settings_of(now);
  const JsonNode path = JsonNode(later)["method"]["load"].first_of({"dataset_path", "trace"});
  if (!path) return "";
  // A run of format 1 has no hash, so its counts and means are all that can show a change.
  const bool hashed = static_cast<bool>(JsonNode(earlier)["workload"]["requests_sha256"]);
  const std::vector<std::string> names =
      hashed ? std::vector<std::string>{"requests_sha256"}
             : std::vector<std::string>{"dataset_prompts", "trace_requests", "mean_input_tokens", "mean_output_tokens"};
  for (const std::string& name : names) {
    const Json::json_pointer place("/workload/" + name);
    if (earlier.contains(place) && earlier.at(place) != later.at(place))
      return formatted("the requests in {} are not those that the run began with", printable(path.text()));
  }
  return "";
}

std::vector<std::string> changed_circumstances(const Segment& before, const Segment& now) {
  std::vector<std::string> changes = differences(circumstances_of(before), circumstances_of(now));
  const Json earlier = settings_of(before);
  const Json later = settings_of(now);
  if (before.deployment_json == now.deployment_json && before.deployment_files_json != "{}" &&
      before.deployment_files_json != now.deployment_files_json)
    changes.emplace_back("a file that --deployment names has changed");
  if (!counts_prompts_alike(JsonNode(earlier)["workload"], JsonNode(later)["workload"]))
    changes.emplace_back("the server counts prompts differently, as with another tokenizer or chat template");
  return changes;
}

}  // namespace tokwatt::run
