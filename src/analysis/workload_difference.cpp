#include "analysis/workload_difference.hpp"

#include <cmath>
#include <map>
#include <tuple>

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
  // A plain length is judged by its mean.
  for (const char* name : {"input_len", "output_len"}) {
    const std::string shape = load[name].text();
    shaping[name] = shape.empty() || parse_number(shape) || shape.starts_with("fixed:") ? "fixed" : shape;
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

}  // namespace

std::vector<WorkloadDifference> workload_differences(const MeasuredLevel& a, const MeasuredLevel& b) {
  std::vector<WorkloadDifference> differences;
  const Traffic& traffic_a = a.result->level.traffic;
  const Traffic& traffic_b = b.result->level.traffic;
  for (const auto& [subject, asked, served] :
       {std::tuple{"input", &Traffic::mean_input_tokens, &ServingFigures::input_tokens_per_request},
        {"output", &Traffic::mean_output_tokens, &ServingFigures::output_tokens_per_request}}) {
    const auto differ = [&, name = subject](std::optional<double> in_a, std::optional<double> in_b, double tolerance) {
      if (!in_a || !in_b || std::abs(*in_b - *in_a) <= tolerance * *in_a) return false;
      differences.push_back({name, formatted("{} length ({:.0f} and {:.0f} tokens)", name, *in_a, *in_b)});
      return true;
    };
    // The lengths that were served are a sample, and those that were asked for are not.
    if (!differ(a.result->service.*served, b.result->service.*served, 0.1))
      differ(traffic_a.*asked, traffic_b.*asked, 0.005);
  }
  if (traffic_a.rate && traffic_a.burstiness != traffic_b.burstiness) {
    differences.push_back(
        {"arrivals", formatted("how they arrive ({} and {})", arrivals_name(traffic_a), arrivals_name(traffic_b))});
  }
  const std::map<std::string, std::string> of_b = shaping_settings(b.settings_in_force_json);
  for (const auto& [name, value] : shaping_settings(a.settings_in_force_json)) {
    if (const auto other = of_b.find(name); other != of_b.end() && other->second != value)
      differences.push_back(
          {name, formatted("{} ({} and {})", name, printable(value, 80), printable(other->second, 80))});
  }
  return differences;
}

}  // namespace tokwatt::analysis
