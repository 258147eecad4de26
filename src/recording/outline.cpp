#include "recording/outline.hpp"

#include <array>
#include <limits>
#include <type_traits>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"
#include "base/values.hpp"

namespace tokwatt::recording {
namespace {

constexpr int outline_format = 1;

constexpr std::array<std::string_view, 2> names(DeviceKind) { return {"gpu", "cpu"}; }
constexpr std::array<std::string_view, 3> names(ProcessEvent::Change) { return {"present", "joined", "left"}; }
constexpr std::array<std::string_view, 3> names(Arm) { return {"cold", "warm", "stress"}; }
constexpr std::array<std::string_view, 5> names(WarmupOutcome) {
  return {"converged", "timed_out", "fixed", "none", "projected"};
}
constexpr std::array<std::string_view, 2> names(GateKind) { return {"published", "load_adjusted"}; }
constexpr std::array<std::string_view, 7> names(Ending) {
  return {"open", "windows", "precision", "ceiling", "requests", "interrupted", "error"};
}

/// A string that itself holds JSON.
struct Document {
  std::string& text;
};

#define FIELD(name) field(#name, part.name)

void list_fields(const auto& field, Span& part) { FIELD(from_s), FIELD(to_s); }
void list_fields(const auto& field, Warmup& part) { FIELD(outcome), FIELD(seconds); }
void list_fields(const auto& field, Resume& part) { FIELD(after_s), FIELD(first_level); }
void list_fields(const auto& field, Targets& part) { FIELD(ttft_ms), FIELD(tpot_ms), FIELD(e2e_ms), FIELD(attainment); }
void list_fields(const auto& field, ProcessEvent& part) { FIELD(time_s), FIELD(device), FIELD(pid), FIELD(change); }

void list_fields(const auto& field, Event& part) {
  FIELD(time_s), FIELD(level), FIELD(code), FIELD(message), FIELD(invalidates);
}

void list_fields(const auto& field, Device& part) {
  FIELD(uuid), FIELD(name), FIELD(kind), FIELD(sensor), FIELD(host), FIELD(metered), FIELD(index), FIELD(driver);
  FIELD(power_limit_w), FIELD(clock_offset_s);
}

void list_fields(const auto& field, ConversationTraffic& part) {
  FIELD(mean_turns), FIELD(mean_think_s), FIELD(build_up_turns), FIELD(build_up_think_s);
}

void list_fields(const auto& field, Traffic& part) {
  FIELD(rate), FIELD(concurrency), FIELD(burstiness), FIELD(mean_input_tokens), FIELD(mean_output_tokens);
  FIELD(conversations);
}

void list_fields(const auto& field, Level& part) {
  FIELD(index), FIELD(step), FIELD(segment), FIELD(traffic), FIELD(arm), FIELD(label), FIELD(idle), FIELD(start_s);
  FIELD(warmup), FIELD(windows), FIELD(precision), FIELD(ending), FIELD(stop_s), FIELD(drained_s), FIELD(gate);
  FIELD(built_up_s);
}

void list_fields(const auto& field, Segment& part) {
  FIELD(server_name), FIELD(url), FIELD(model), FIELD(server_version), FIELD(tokwatt_version), FIELD(host),
      FIELD(devices);
  field("settings_in_force", Document{part.settings_in_force_json});
  field("deployment", Document{part.deployment_json});
  field("deployment_files", Document{part.deployment_files_json});
}

void list_fields(const auto& field, RunInfo& part) {
  FIELD(simulated), FIELD(seed), FIELD(zero_unix_s), FIELD(tokwatt_version), FIELD(host), FIELD(url), FIELD(model);
  FIELD(server_version), FIELD(note), FIELD(devices), FIELD(targets), FIELD(cov_tolerance), FIELD(price_per_kwh);
  FIELD(co2_g_per_kwh), FIELD(planned_levels), FIELD(segments);
  field("settings_asked", Document{part.settings_asked_json});
  field("settings_in_force", Document{part.settings_in_force_json});
  field("deployment", Document{part.deployment_json});
  field("protocol", Document{part.protocol_json});
}

void list_fields(const auto& field, Outline& part) {
  FIELD(info), FIELD(levels), FIELD(resumes), FIELD(events), FIELD(processes), FIELD(tokens_recorded);
}

#undef FIELD

template <typename Value>
concept Optional = requires(Value value) { value.has_value(); };

template <typename Value>
concept List = std::is_same_v<Value, std::vector<typename Value::value_type>>;

template <typename Value>
Json written(Value& value) {
  Json json;
  if constexpr (std::is_same_v<Value, Document>) {
    json = parse_json(value.text, "a run's settings");
  } else if constexpr (Optional<Value>) {
    if (value) json = written(*value);
  } else if constexpr (List<Value>) {
    json = Json::array();
    for (auto& item : value) json.push_back(written(item));
  } else if constexpr (std::is_enum_v<Value>) {
    json = names(value).at(static_cast<std::size_t>(value));
  } else if constexpr (std::is_aggregate_v<Value>) {
    if constexpr (std::is_same_v<Value, Outline>) json["format"] = outline_format;
    list_fields([&json](const char* name, auto&& field) { json[name] = written(field); }, value);
  } else {
    json = value;
  }
  return json;
}

template <typename Value>
bool fits(const JsonNode& node) {
  if constexpr (List<Value>) return node.is_list();
  if constexpr (std::is_aggregate_v<Value>) return node.is_object();
  if constexpr (std::is_same_v<Value, std::string> || std::is_enum_v<Value>) return node.json()->is_string();
  if constexpr (std::is_same_v<Value, bool>) return node.flag().has_value();
  if constexpr (std::is_integral_v<Value>) {
    return node.json()->is_number_unsigned() && node.json()->get<std::uint64_t>() <= std::numeric_limits<Value>::max();
  }
  return node.number() && (!node.key().ends_with("_s") || std::abs(*node.number()) <= max_time_s);
}

template <typename Value>
void read_into(const JsonNode& node, Value& value) {
  if constexpr (std::is_same_v<Value, Document>) {
    value.text = json_text(*node.json(), -1);
  } else if constexpr (Optional<Value>) {
    if (node) read_into(node, value.emplace());
  } else if (!fits<Value>(node)) {
    node.refuse("it has a value that it cannot take.");
  } else if constexpr (List<Value>) {
    for (const JsonNode& item : node.children()) read_into(item, value.emplace_back());
  } else if constexpr (std::is_enum_v<Value>) {
    const auto known = names(value);
    value = static_cast<Value>(node.as(choice_for, std::vector<std::string>(known.begin(), known.end())));
  } else if constexpr (std::is_aggregate_v<Value>) {
    const auto read_field = [&node](const char* name, auto&& field) {
      if (const JsonNode member = node[name]; member.json() != nullptr) read_into(member, field);
    };
    list_fields(read_field, value);
  } else {
    node.json()->get_to(value);
  }
}

}  // namespace

template <typename Part>
std::string to_document(const Part& part, int indent) {
  Part copy = part;
  return json_text(written(copy), indent);
}

template <typename Part>
Part from_document(std::string_view text, const std::string& origin) {
  const Json json = parse_json(text, origin);
  const JsonSource source{"cannot read " + origin, &json};
  const JsonNode root = JsonNode::root_of(source);
  if (const std::optional<double> format = root["format"].number(); format > outline_format) {
    root.refuse(formatted("its format {} needs a newer tokwatt.", *format));
  }
  Part part;
  read_into(root, part);
  return part;
}

#define DOCUMENT(Part)                                \
  template std::string to_document(const Part&, int); \
  template Part from_document<Part>(std::string_view, const std::string&)
DOCUMENT(Outline);
DOCUMENT(RunInfo);
DOCUMENT(Level);
DOCUMENT(Resume);
DOCUMENT(Event);
DOCUMENT(ProcessEvent);
#undef DOCUMENT

}  // namespace tokwatt::recording
