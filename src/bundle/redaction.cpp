#include "bundle/redaction.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/values.hpp"
#include "bundle/private_text.hpp"
#include "tune/trial.hpp"

// Text is dropped unless it is known to be harmless, so a setting that is added later stays private until it is listed.
namespace tokwatt::bundle {
namespace {

bool is_harmless_setting(std::string key) {
  static const std::vector<std::string> harmless = comma_separated(
      "api, attainment, burstiness, concurrencies, concurrency, context_len, dataset_name, demo_gpu, goodput, "
      "image_size, input_len, output_len, precision, prefix_len, prefix_lengths, prompts_sized_by, rate, rates, "
      "requests_sha256, think_time, trace_lengths, trace_time_unit, turns, warmup");
  key.erase(0, key.find_first_not_of('-'));
  std::ranges::replace(key, '-', '_');
  return std::ranges::count(harmless, key) > 0;
}

/// A number, or a word such as fp8_e4m3. Anything more may be a file, an address or a prompt.
bool is_plain_value(const std::string& text) {
  const auto plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_' || letter == '-'; };
  return parse_number(text) || std::ranges::all_of(text, plain);
}

class Redactor {
 public:
  explicit Redactor(const RunInfo& info) : private_(info) {}

  /// For a RunInfo or a Segment.
  void redact_server(auto& server) {
    server.url.clear();
    server.host.clear();
    server.model = model(server.model);
    server.tokwatt_version = name(server.tokwatt_version);
    if (server.server_version) server.server_version = name(*server.server_version);
    for (Device& device : server.devices) {
      const char* kind = device.kind == DeviceKind::gpu ? "gpu" : "cpu";
      device.uuid = formatted("{}-{}", kind, &device - server.devices.data());
      device.host = device.host.empty() ? "" : alias("host", device.host);
      device.name = name(device.name);
      if (device.driver) device.driver = name(*device.driver);
    }
    server.settings_in_force_json = settings(server.settings_in_force_json);
    server.deployment_json = deployment(server.deployment_json);
  }

  /// Servers must stay apart.
  std::string label(const std::string& text) {
    return text == "search" || text == "probe" || !private_.in_name(text) ? text : alias("server", text);
  }

  [[nodiscard]] std::string settings(const std::string& text) const {
    Json json = parse_json(text, "the run's settings");
    if (json.is_object()) {
      for (const char* flag : {"--note", "--deployment"}) json.erase(flag);
    }
    return json_text(setting("", json), -1);
  }

  /// Of the server's command, only the flags that were varied remain.
  tune::Space search_space(tune::Space space) {
    const auto value = [&](const std::string& text) {
      if (is_plain_value(text) && !private_.in_name(text)) return text;
      private_.add(text);  // each trial's label repeats it
      return alias("value", text);
    };
    const tune::Words serve = std::exchange(space.serve, {redacted_text});
    for (tune::Varied& varied : space.varied) {
      if (varied.values.empty() && tune::has_flag(serve, varied.flag)) space.serve.push_back(varied.flag);
      if (const auto first = tune::value_of(serve, varied.flag); first && !varied.values.empty())
        space.serve.insert(space.serve.end(), {varied.flag, value(*first)});
      std::ranges::transform(varied.values, varied.values.begin(), value);
    }
    return space;
  }

 private:
  std::string alias(const char* kind, const std::string& text) {
    std::map<std::string, std::size_t>& numbers = aliases_[kind];
    return formatted("{}-{}", kind, numbers.try_emplace(text, numbers.size() + 1).first->second);
  }

  [[nodiscard]] std::string name(const std::string& text) const {
    return private_.in_name(text) ? redacted_text : text;
  }

  [[nodiscard]] std::string model(const std::string& text) const {
    return private_.in_model(text) ? redacted_text : text;
  }

  [[nodiscard]] std::string setting_text(const std::string& key, const std::string& text) const {
    if (key.ends_with("model") || key == "--served-model-name") return model(text);
    if (key == "--sensor")
      return text.find(':') == std::string::npos ? text : text.substr(0, text.find(':') + 1) + redacted_text;
    return is_harmless_setting(key) || parse_number(text) || text == "false" ? text : redacted_text;
  }

  [[nodiscard]] Json setting(const std::string& key, Json value) const {
    if (value.is_string()) return setting_text(key, value.get<std::string>());
    if (!value.is_structured()) return value;
    for (const auto& item : value.items()) {
      if (key != "extra_body") {
        item.value() = setting(value.is_array() ? key : item.key(), item.value());
      } else if (item.value().is_string() || item.value().is_structured()) {
        item.value() = redacted_text;
      }
    }
    return value;
  }

  /// What is left must still be the planner's input, so a private value is left out.
  [[nodiscard]] std::string deployment(const std::string& text) const {
    const Json whole = parse_json(text, "the run's --deployment");
    Json kept = Json::object();
    for (const auto& [key, value] : whole.items()) {
      const bool file = key == "catalog" || key == "constants" || key == "trace";
      if (!file && value.is_primitive() && (!value.is_string() || !private_.in_model(value))) kept[key] = value;
    }
    return json_text(kept, -1);
  }

  PrivateText private_;
  std::map<std::string, std::map<std::string, std::size_t>> aliases_;
};

}  // namespace

recording::Outline redacted(recording::Outline outline) {
  RunInfo& info = outline.info;
  Redactor redactor(info);
  redactor.redact_server(info);
  info.note.clear();
  const std::optional<tune::Registration> search = tune::registration_of(info);
  const tune::Space space = search ? redactor.search_space(search->space) : tune::Space();
  // Without its protocol, a study's flags repeat nothing.
  info.settings_asked_json = search || info.protocol_json == "{}" ? redactor.settings(info.settings_asked_json) : "{}";
  info.protocol_json = search ? tune::registration_json({space, search->rules}) : "{}";
  for (Segment& segment : info.segments) {
    redactor.redact_server(segment);
    segment.server_name = redactor.label(segment.server_name);
    segment.deployment_files_json = "{}";
  }
  for (Level& level : outline.levels) level.label = redactor.label(level.label);
  for (Event& event : outline.events) {
    const std::string said = std::exchange(event.message, formatted("{} {}", event.code, redacted_text));
    // A search knows a setting that failed by the start of its message.
    for (int variant = 1; search && variant < space.variants(); ++variant) {
      if (said.starts_with(tune::failure_event(search->space, variant, "").message))
        event.message = tune::failure_event(space, variant, redacted_text).message;
    }
  }
  return outline;
}

void redact(Request& request) {
  if (!request.error.empty()) request.error = redacted_text;
}

}  // namespace tokwatt::bundle
