#include "analysis/workload_difference.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"

namespace tokwatt::analysis {
namespace {

std::string arrivals_name(const Traffic& traffic) {
  if (!traffic.burstiness) return "constant";
  return traffic.burstiness == 1 ? "Poisson" : formatted("burstiness {:g}", *traffic.burstiness);
}

/// The settings that shape the requests, spelt so that equal workloads have equal texts. Empty for a plain capture.
std::map<std::string, std::string> shaping_settings(const std::string& settings_json) {
  const Json settings = parse_json(settings_json, "the run's settings");
  const JsonNode load = JsonNode(settings)["method"]["load"];
  const JsonNode workload = JsonNode(settings)["workload"];
  if (!load) return {};
  std::map<std::string, std::string> shaping;
  const bool from_file = load["dataset_path"] || load["trace"];
  for (const char* name : {"input_len", "output_len"}) {
    std::string shape = load[name] ? load[name].word() : from_file ? "the file's" : "256";
    if (shape.starts_with("fixed:")) shape.erase(0, shape.find(':') + 1);
    shaping[name] = parse_number(shape) ? formatted("{}", *parse_number(shape)) : shape;
  }
  for (const char* name : {"api", "range_ratio", "allow_eos", "prefix_len", "verbatim", "trace_speed"}) {
    if (load[name]) shaping[name] = load[name].word();
  }
  // A run that predates one of these had its default.
  for (const auto& [name, otherwise] : {std::pair{"turns", "1"},
                                        {"think_time", "0"},
                                        {"context_len", "0"},
                                        {"prefix_lengths", "fixed"},
                                        {"images", "0"},
                                        {"image_size", "512x512"}})
    shaping[name] = load[name] ? load[name].word() : otherwise;
  if (shaping["turns"] == "1" && !workload["requests_sha256"]) shaping.erase("think_time");
  if (load["image_size"] && !load["images"]) shaping["images"] = "1";
  if (load["prefix_len"].number() > 0) shaping["prefix_count"] = load["prefix_count"].word();
  if (const JsonNode body = load["extra_body"])
    shaping["extra_body"] = nlohmann::json::parse(json_text(*body.json())).dump();  // with its keys in order
  for (const char* name : {"dataset_prompts", "trace_requests"}) {
    if (workload[name]) shaping[name] = workload[name].word();
  }
  if (workload["requests_sha256"]) shaping["requests_sha256"] = workload["requests_sha256"].text().substr(0, 12);
  return shaping;
}

/// Then two runs of one workload serve other mean lengths by chance.
bool lengths_are_drawn(const std::map<std::string, std::string>& shaping) {
  return std::ranges::any_of(shaping, [](const auto& setting) {
    const auto& [name, value] = setting;
    if (name == "range_ratio") return parse_number(value) > 0;
    if (name == "turns") return value != "1";
    if (name == "allow_eos") return value == "true";
    if (name == "prefix_lengths") return value != "fixed";
    return name.ends_with("_len") && !parse_number(value);
  });
}

/// Four standard errors of the relative difference, for lengths that scatter by as much as their mean.
double chance_in_lengths(const LevelResult& a, const LevelResult& b) {
  const auto draws = [](const LevelResult& level) {
    return std::max(1.0, static_cast<double>(level.service.requests.ok) / level.level.traffic.mean_turns());
  };
  return 4 * std::sqrt(1 / draws(a) + 1 / draws(b));
}

}  // namespace

std::vector<WorkloadDifference> workload_differences(const MeasuredLevel& a, const MeasuredLevel& b) {
  std::vector<WorkloadDifference> differences;
  const std::map<std::string, std::string> of_a = shaping_settings(a.settings_in_force_json);
  std::map<std::string, std::string> of_b = shaping_settings(b.settings_in_force_json);
  const double tolerance = lengths_are_drawn(of_a) && !of_b.empty() ? chance_in_lengths(*a.result, *b.result) : 0;
  for (const auto& [subject, length] : {std::pair{"input", &ServingFigures::input_tokens_per_request},
                                        {"output", &ServingFigures::output_tokens_per_request}}) {
    const std::optional<double> in_a = a.result->service.*length;
    const std::optional<double> in_b = b.result->service.*length;
    if (!in_a || !in_b || std::abs(*in_b - *in_a) <= std::max(0.1, tolerance) * *in_a) continue;
    differences.push_back({subject, formatted("{} length ({:.0f} and {:.0f} tokens)", subject, *in_a, *in_b)});
    of_b.erase(formatted("{}_len", subject));
  }
  const Traffic& traffic_a = a.result->level.traffic;
  const Traffic& traffic_b = b.result->level.traffic;
  if (traffic_a.rate && traffic_a.burstiness != traffic_b.burstiness) {
    differences.push_back(
        {"arrivals", formatted("how they arrive ({} and {})", arrivals_name(traffic_a), arrivals_name(traffic_b))});
  }
  for (const auto& [name, value] : of_a) {
    if (const auto other = of_b.find(name); other != of_b.end() && other->second != value)
      differences.push_back(
          {name, formatted("{} ({} and {})", name, printable(value, 80), printable(other->second, 80))});
  }
  return differences;
}

}  // namespace tokwatt::analysis
