#include "study/protocol.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "run/fields.hpp"
#include "run/sha256.hpp"
#include "study/measure_section.hpp"
#include "study/registration.hpp"
#include "study/yaml_file.hpp"

namespace tokwatt::study {
namespace {

constexpr int protocol_version = 1;
constexpr Range protocol_duration{0.1, 7 * 86400};
constexpr Range share{1e-4, 1};
constexpr Range counts{1, 1e6};

/// Each item by `parse`, and none twice.
template <typename Parse, typename Rule>
auto distinct_in(const JsonNode& list, Parse parse, const Rule& rule) {
  std::vector<decltype(parse("", "", rule))> values;
  for (const JsonNode& item : list.items()) {
    const auto value = item.as(parse, rule);
    if (std::ranges::count(values, value) > 0) list.refuse(formatted("{} is listed twice.", printable(item.word())));
    values.push_back(value);
  }
  return values;
}

/// Positions in `allowed`, in any letter case.
std::vector<std::size_t> choices_in(const JsonNode& list, const std::vector<std::string>& allowed) {
  const auto choose = [](const std::string& name, const std::string& word, const std::vector<std::string>& among) {
    return choice_for(name, lower_case(word), among);
  };
  return distinct_in(list, choose, allowed);
}

std::string name_in(const JsonNode& name) {
  if (name.word().empty()) name.refuse("it needs one value.");
  return name.word();
}

run::RunPatch published_timing(Kind kind) {
  if (kind == Kind::compare) return {};
  const bool window = kind == Kind::window;
  return {.warmup = window ? "60" : "none", .ramp_s = 0, .window_s = window ? 540 : 600, .windows = 1};
}

void read_grid(const JsonNode& node, Protocol& protocol) {
  StrictObject grid(node);
  protocol.rates = distinct_in(grid["rates"], number_for, Range{0.001, 1e6});
  protocol.concurrencies = distinct_in(grid["concurrencies"], whole_number_for, counts);
  for (const std::size_t arm : choices_in(grid["arms"], {"cold", "warm", "stress"})) {
    protocol.arms.push_back(static_cast<Arm>(arm));
  }
  if (protocol.arms.empty() && protocol.kind == Kind::thermal) protocol.arms.push_back(Arm::cold);
  if (protocol.arms.empty() || !grid["arms"]) protocol.arms.push_back(Arm::warm);
  grid.read("repeats", protocol.repeats, whole_number_for, Range{1, 100});
  grid.read("shuffle", protocol.shuffle, switch_for);
  grid.refuse_other_keys();
  if (protocol.rates.empty() && protocol.concurrencies.empty() && protocol.arms != std::vector{Arm::stress}) {
    node.refuse("it needs rates or concurrencies.");
  }
}

std::vector<double> rising(std::vector<double> given, const std::vector<double>& fallback) {
  std::ranges::sort(given);
  return given.empty() ? fallback : given;
}

void read_thresholds(const JsonNode& thresholds, Protocol& protocol) {
  StrictObject section(thresholds);
  if (protocol.kind == Kind::window) {
    analysis::WindowRules& rules = protocol.window;
    rules.durations_s = rising(distinct_in(section["durations_s"], number_for, protocol_duration), rules.durations_s);
    section.read("sub_windows", rules.sub_windows, whole_number_for, Range{2, 100});
    section.read("consecutive_windows", rules.consecutive_windows, whole_number_for, Range{2, 100});
    section.read("tolerance", rules.tolerance, fraction_for, share);
  } else if (protocol.kind == Kind::thermal) {
    analysis::ThermalRules& rules = protocol.thermal;
    rules.grid_s = rising(distinct_in(section["grid_s"], number_for, protocol_duration), rules.grid_s);
    section.read("temperature_smoothing_s", rules.gate.temperature_smoothing_s, number_for, protocol_duration);
    section.read("temperature_span_s", rules.gate.temperature_span_s, number_for, protocol_duration);
    section.read("temperature_range_c", rules.gate.temperature_range_c, number_for, Range{0.1, 50});
    section.read("temperature_hold_s", rules.gate.temperature_hold_s, number_for, protocol_duration);
    section.read("power_tolerance", rules.gate.power_tolerance, fraction_for, share);
    section.read("bias_tolerance", rules.bias_tolerance, fraction_for, share);
    section.read("gap_s", rules.gap_s, number_for, protocol_duration);
    section.read("timeout_factor", rules.timeout_factor, number_for, Range{1, 100});
    section.read("min_timeout_s", rules.min_timeout_s, number_for, protocol_duration);
    section.read("max_timeout_s", rules.max_timeout_s, number_for, Range{rules.min_timeout_s, protocol_duration.high});
    if (rules.min_timeout_s > rules.max_timeout_s) section["min_timeout_s"].refuse("it is over max_timeout_s.");
  } else {
    section.read("min_effect", protocol.diff.min_effect, fraction_for, Range{0, 1});
    const std::vector<std::string> names = analysis::diff_metric_names();
    const std::vector<std::size_t> chosen = choices_in(section["metrics"], names);
    if (!chosen.empty()) protocol.diff.metrics.clear();
    for (const std::size_t metric : chosen) protocol.diff.metrics.push_back(names[metric]);
  }
  section.refuse_other_keys();
}

void read_stress(StrictObject section, StressLoad& stress) {
  section.read("concurrency", stress.concurrency, whole_number_for, counts);
  section.read("input_len", stress.input_tokens, whole_number_for, counts);
  section.read("output_len", stress.output_tokens, whole_number_for, counts);
  section.refuse_other_keys();
}

/// A list is the program and its arguments; one string is for the shell.
std::vector<std::string> command_words(const JsonNode& command) {
  return command.is_list() || !command ? command.words() : std::vector<std::string>{"/bin/sh", "-c", command.word()};
}

Server read_server(StrictObject section) {
  Server server{.name = name_in(section["name"]), .measure = read_server_measure(section["measure"])};
  server.places = places_in(section["measure"]);
  if (server.name == "search" || server.name == "probe") section["name"].refuse("that name is reserved.");
  ServerCommands commands{.start = command_words(section["command"]), .stop = command_words(section["stop"])};
  section.read("ready_timeout_s", commands.ready_timeout_s, number_for, protocol_duration);
  section.read("stop_timeout_s", commands.stop_timeout_s, number_for, protocol_duration);
  section.refuse_other_keys();
  if (!commands.start.empty()) server.commands = commands;
  if (commands.start.empty() && !commands.stop.empty()) section["stop"].refuse("it needs a command beside it.");
  return server;
}

void read_servers(const JsonNode& list, Protocol& protocol) {
  if (list && !list.is_list()) list.refuse("it must be a list.");
  for (const JsonNode& item : list.children()) {
    const Server server = read_server(StrictObject(item));
    if (std::ranges::count(protocol.servers, server.name, &Server::name) > 0)
      item["name"].refuse("two servers have this name.");
    protocol.servers.push_back(server);
  }
  if (protocol.kind == Kind::compare && protocol.servers.size() < 2) {
    list.refuse("a comparison needs two or more; the first is the baseline.");
  }
  if (protocol.servers.empty()) protocol.servers.emplace_back();
}

Protocol protocol_from(StrictObject root) {
  int version = protocol_version;
  root.read("version", version, whole_number_for, Range{1, 1e9});
  if (version > protocol_version) root["version"].refuse("this protocol is for a newer tokwatt.");

  Protocol protocol{.name = name_in(root["name"])};
  const std::vector<std::size_t> kind = choices_in(root["study"], {"window", "thermal", "compare"});
  if (kind.size() != 1) root["study"].refuse("it must be one of window, thermal, compare.");
  protocol.kind = static_cast<Kind>(kind.front());
  protocol.hypotheses = root["hypotheses"].words();
  if (protocol.hypotheses.empty()) root["hypotheses"].refuse("a study is registered with at least one.");
  protocol.decision_rules = root["decision_rules"].words();
  protocol.deviations = root["deviations"].words();
  read_grid(root["grid"], protocol);
  read_thresholds(root["thresholds"], protocol);
  read_stress(StrictObject(root["stress"]), protocol.stress);
  protocol.measure = run::overlaid(published_timing(protocol.kind), read_study_measure(root["measure"]));
  protocol.places = places_in(root["measure"]);
  read_servers(root["servers"], protocol);
  root.refuse_other_keys();
  return protocol;
}

}  // namespace

Protocol read_protocol(const std::filesystem::path& path) {
  const YamlFile file(path);
  Protocol protocol = protocol_from(StrictObject(file.root()));
  protocol.registered_json = registered_form(*file.root().json());
  protocol.sha256 = run::sha256_hex(protocol.registered_json);
  return protocol;
}

std::optional<Protocol> registered_protocol(const RunInfo& info) {
  const Json stored = parse_json(info.protocol_json, "the run's protocol");
  const JsonSource source{"the run's protocol", &stored};
  const JsonNode root = JsonNode::root_of(source);
  if (!root["protocol"]) return std::nullopt;
  Protocol protocol = protocol_from(StrictObject(root["protocol"]));
  protocol.registered_json = json_text(*root["protocol"].json(), -1);
  protocol.sha256 = root["sha256"].text();
  return protocol;
}

}  // namespace tokwatt::study
