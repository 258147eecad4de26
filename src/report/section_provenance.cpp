#include <array>
#include <ctime>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/version.hpp"
#include "recording/segments.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

constexpr std::size_t max_value_bytes = 2000;

void add(Facts& facts, const std::string& name, const std::string& value) {
  if (!value.empty()) facts.entries.emplace_back(name, printable(value, max_value_bytes));
}

std::string utc_text(double unix_s) {
  const auto time = static_cast<std::time_t>(unix_s);
  std::tm parts{};
  std::array<char, 64> text{};
  if (gmtime_r(&time, &parts) == nullptr) return "";
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M:%S UTC", &parts)};
}

std::string device_text(const Device& device) {
  std::vector<std::string> parts{device.name, device.uuid, device.host, "read by " + device.sensor};
  if (device.driver) parts.push_back("driver " + *device.driver);
  if (device.power_limit_w) parts.push_back(formatted("limit {:g} W", *device.power_limit_w));
  std::erase(parts, "");
  return joined(parts, ", ");
}

void add_server(Facts& facts, const Segment& server) {
  add(facts, "Model", server.model);
  add(facts, "Server", server.url);
  add(facts, "Server version", server.server_version.value_or(""));
}

Facts run_facts(const ReportedRun& run) {
  const RunInfo& info = run.result.info;
  Facts facts{run.name};
  add(facts, "Started", info.zero_unix_s ? utc_text(*info.zero_unix_s) : "");
  if (const std::vector<Segment> servers = recording::distinct_servers(info); servers.size() == 1)
    add_server(facts, servers.front());
  add(facts, "Client host", info.host);
  for (const Device& device : info.devices) add(facts, device.metered ? "Metered" : "Neighbour", device_text(device));
  add(facts, "Seed", info.seed ? std::to_string(*info.seed) : "");
  add(facts, "Note", info.note);
  add(facts, "Recorded by", info.tokwatt_version.empty() ? "" : "tokwatt " + info.tokwatt_version);
  add(facts, "Analysed by", formatted("tokwatt {}", version()));
  return facts;
}

std::string value_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return formatted("{}", value.get<double>());
  if (!value.is_array()) return json_text(value, -1);
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(value_text(item));
  return joined(items, "; ");
}

void add_fields(Facts& facts, const std::string& prefix, const Json& object) {
  for (const auto& [name, value] : object.items()) {
    if (value.is_object()) {
      add_fields(facts, prefix + name + ".", value);
    } else if (!value.empty()) {
      add(facts, prefix + name, value_text(value));
    }
  }
}

}  // namespace

Facts registration_facts(const ReportedRun& run) {
  const Json registered = parse_json(run.result.info.protocol_json, run.name);
  Facts facts{"Registered before the first sample"};
  if (!registered.contains("protocol")) return facts;
  for (const auto& [key, name] : {std::pair{"hypotheses", "Hypothesis"}, {"decision_rules", "Decision rule"}}) {
    for (const Json& line : registered["protocol"].value(key, Json())) add(facts, name, value_text(line));
  }
  add(facts, "SHA-256", registered.value("sha256", ""));
  return facts;
}

Section provenance_section(const Runs& runs) {
  Section section{"Provenance"};
  for (const ReportedRun& run : runs) {
    section.blocks.emplace_back(run_facts(run));
    const auto add_document = [&](const std::string& title, const std::string& text, bool folded) {
      Facts facts{.title = runs.size() > 1 ? title + ", " + run.name : title, .folded = folded};
      add_fields(facts, "", parse_json(text, run.name));
      if (!facts.entries.empty()) section.blocks.emplace_back(std::move(facts));
    };
    const std::vector<Segment> servers = recording::distinct_servers(run.result.info);
    for (const Segment& server : servers) {
      const std::string name =
          server.server_name.empty() ? std::to_string(&server - servers.data() + 1) : printable(server.server_name, 40);
      const std::string whose = servers.size() > 1 ? ", server " + name : "";
      if (servers.size() > 1) {
        Facts facts{"Server " + name + (runs.size() > 1 ? ", " + run.name : "")};
        add_server(facts, server);
        section.blocks.emplace_back(std::move(facts));
      }
      add_document("Deployment, as described" + whose, server.deployment_json, false);
      add_document("Settings in force" + whose, server.settings_in_force_json, true);
    }
    add_document("Registered protocol", run.result.info.protocol_json, true);
  }
  return section;
}

}  // namespace tokwatt::report
