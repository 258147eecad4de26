#include "analysis/workload_difference.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"

namespace tokwatt::analysis {
namespace {

using Shaping = std::map<std::string, std::string>;

std::string arrivals_name(const Traffic& traffic) {
  if (!traffic.burstiness) return "constant";
  return traffic.burstiness == 1 ? "Poisson" : formatted("burstiness {:g}", *traffic.burstiness);
}

/// "fixed:5.0" is "5".
std::string plain_shape(std::string shape) {
  if (shape.starts_with("fixed:")) shape.erase(0, shape.find(':') + 1);
  return parse_number(shape) ? formatted("{}", *parse_number(shape)) : lower_case(shape);
}

/// The settings that shape the requests, spelt so that equal workloads have equal texts. Empty for a plain capture.
Shaping shaping_settings(const std::string& settings_json) {
  const Json settings = parse_json(settings_json, "the run's settings");
  const JsonNode method = JsonNode(settings)["method"];
  const JsonNode load = method["load"];
  const JsonNode workload = JsonNode(settings)["workload"];
  if (!load) return {};
  Shaping shaping;
  const JsonNode file = load["dataset_path"] ? load["dataset_path"] : load["trace"];
  const auto or_files = [&](const char* usual) { return file ? "the file's" : usual; };
  // A run that predates one of these had its default.
  for (const auto& [name, otherwise] : {std::pair{"input_len", or_files("256")},
                                        {"output_len", or_files("256")},
                                        {"turns", or_files("1")},
                                        {"think_time", "0"},
                                        {"context_len", "0"},
                                        {"prefix_lengths", "fixed"},
                                        {"images", load["image_size"] ? "1" : "0"},
                                        {"image_size", "512x512"}})
    shaping[name] = load[name] ? plain_shape(load[name].word()) : otherwise;
  for (const char* name : {"api", "range_ratio", "allow_eos", "prefix_len", "verbatim", "trace_speed"}) {
    if (load[name]) shaping[name] = load[name].word();
  }
  if (shaping["turns"] == "1") shaping.erase("think_time");
  if (load["prefix_len"].number() > 0 || load["prefix_lengths"]) shaping["prefix_count"] = load["prefix_count"].word();
  if (const JsonNode body = load["extra_body"])
    shaping["extra_body"] = nlohmann::json::parse(json_text(*body.json())).dump();  // with its keys in order
  shaping["num_prompts"] = method["request_count"] ? method["request_count"].word() : "no limit";
  for (const char* name : {"dataset_prompts", "trace_requests"}) {
    if (workload[name]) shaping[name] = workload[name].word();
  }
  if (file) shaping["file"] = file.word();
  if (workload["requests_sha256"]) shaping["requests_sha256"] = workload["requests_sha256"].text().substr(0, 12);
  return shaping;
}

/// Of a level's mean length. The turns of one conversation grow together, so they count as one draw.
double error_of_mean_length(const LevelResult& level, double standard_deviation) {
  const double draws = static_cast<double>(level.service.requests.ok) / level.level.traffic.mean_turns();
  return standard_deviation / std::sqrt(std::max(1.0, draws));
}

/// Lengths as they were served, which differ by more than `allowance` of A's and by more than chance.
std::vector<WorkloadDifference> length_differences(const LevelResult& a, const LevelResult& b, double allowance) {
  std::vector<WorkloadDifference> differences;
  using Served = ServingFigures;
  for (const auto& [subject, mean, spread] :
       {std::tuple{"input", &Served::input_tokens_per_request, &Served::input_length_sd},
        {"output", &Served::output_tokens_per_request, &Served::output_length_sd}}) {
    const std::optional<double> in_a = a.service.*mean;
    const std::optional<double> in_b = b.service.*mean;
    const double chance =
        4 * std::hypot(error_of_mean_length(a, a.service.*spread), error_of_mean_length(b, b.service.*spread));
    if (!in_a || !in_b || std::abs(*in_b - *in_a) <= std::max(allowance * *in_a, chance)) continue;
    differences.push_back({subject, formatted("{} length ({:.0f} and {:.0f} tokens)", subject, *in_a, *in_b)});
  }
  return differences;
}

}  // namespace

std::vector<WorkloadDifference> workload_differences(const MeasuredLevel& a, const MeasuredLevel& b) {
  const Shaping of_a = shaping_settings(a.settings_in_force_json);
  Shaping of_b = shaping_settings(b.settings_in_force_json);
  // Given the same requests, servers may count or end them a little otherwise. A plain capture has only its lengths.
  std::vector<WorkloadDifference> differences =
      length_differences(*a.result, *b.result, of_a.empty() || of_b.empty() ? 0.01 : 0.1);
  for (const WorkloadDifference& difference : differences) of_b.erase(difference.subject + "_len");
  // A file's name counts only for a run of 0.1.0, which has no hash of what it held.
  if (of_a.contains("requests_sha256") && of_b.contains("requests_sha256")) of_b.erase("file");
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
