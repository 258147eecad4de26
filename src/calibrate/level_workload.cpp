#include "calibrate/level_workload.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"

namespace tokwatt::calibrate {
namespace {

using analysis::LevelResult;

/// Lengths that lie evenly within `spread` of their mean.
std::string lengths_about(double mean, double spread) {
  const auto middle = std::max(std::lround(mean), 1L);
  const auto reach = std::min(static_cast<long>(spread * mean), middle - 1);
  return reach > 0 ? formatted("uniform:{}:{}", middle - reach, middle + reach) : formatted("{}", middle);
}

void set_lengths(planner::Question& shape, const LevelResult& level, const JsonNode& load,
                 const planner::Question& flags) {
  const Traffic& traffic = level.level.traffic;
  const bool probe = level.level.label == "probe";
  const auto asked = [&](const char* name) {
    return load[name] && !probe && !load["dataset_path"] ? load[name].word() : "";
  };
  const auto drawn = [&](const char* name) { return asked(name).find(':') != std::string::npos; };
  const double range = load["range_ratio"].number().value_or(0);

  // Answers that end when the model likes vary, by how much the level's figures do not say.
  constexpr double usual_spread = 0.5;
  const bool varied = !traffic.mean_output_tokens || load["dataset_path"] || (probe && traffic.concurrency > 1);
  const std::string answers = lengths_about(*level.service.output_tokens_per_request, varied ? usual_spread : range);
  set_field(shape, "output_len", drawn("output_len") && !varied ? asked("output_len") : answers);

  const double unknown = traffic.mean_input_tokens.value_or(flags.input_len.value_or(planner::MeanLoad().input_len));
  double own = level.service.input_tokens_per_request.value_or(unknown) - shape.prefix_len.value_or(0) -
               shape.context_len.value_or(0);
  if (traffic.conversations) own = parse_number(asked("input_len")).value_or(planner::MeanLoad().input_len);
  set_field(shape, "input_len", drawn("input_len") ? asked("input_len") : lengths_about(own, range));
}

}  // namespace

std::optional<planner::MeanLoad> workload_of_level(const LevelResult& level, const ServedDeployment& served) {
  const analysis::ServingFigures& service = level.service;
  const Traffic& traffic = level.level.traffic;
  if (level.windows.empty() || !(service.output_tokens_per_request > 0) || !service.output_tokens_per_s ||
      service.output_tokens <= 0) {
    return std::nullopt;
  }
  const Json settings = parse_json(served.settings_json, "the run's settings");
  const JsonNode load = JsonNode(settings)["method"]["load"];
  // The windows open after the ramp, so no request in them waited in an opening burst.
  planner::Question shape{.max_model_len = served.deployment.settings.max_model_len,
                          .requests_per_client = 1e9,
                          .max_concurrency = traffic.concurrency};
  if (traffic.rate && std::isfinite(*traffic.rate)) shape.rate = traffic.rate;
  if (shape.rate && (traffic.burstiness || load))
    shape.burstiness = traffic.burstiness ? formatted("{}", *traffic.burstiness) : "inf";
  for (const char* name : {"prefix_len", "prefix_count", "context_len", "turns", "think_time"}) {
    if (load[name]) set_field(shape, name, load[name].word());
  }
  if (load["prefix_lengths"]) set_field(shape, "prefix_len", load["prefix_lengths"].word());
  if (!traffic.conversations) shape.turns = std::nullopt;
  set_lengths(shape, level, load, served.request);
  return planner::workload_of(shape);
}

bool input_len_assumed(const LevelResult& level, const planner::Question& flags) {
  return !level.service.input_tokens_per_request && !level.level.traffic.mean_input_tokens && !flags.input_len;
}

std::optional<std::string> why_not_modelled(const LevelResult& level, const ServedDeployment& served) {
  const Traffic& traffic = level.level.traffic;
  const Json settings = parse_json(served.settings_json, "the run's settings");
  const JsonNode load = JsonNode(settings)["method"]["load"];
  if (is_timed_trace(traffic)) return "it replays a trace, which the run does not hold; `plan --trace` takes it";
  if (traffic.rate && std::isinf(*traffic.rate) && !traffic.concurrency) return "its requests were all sent at once";
  if (level.conversations && (!load["turns"] || load["dataset_path"] || load["trace"]))
    return "its conversations came from a file, which the run does not hold";
  if (level.embeddings) return "it is of embeddings, and the planner models answers";
  if (load["images"] || load["image_size"]) return "it sends images, which the planner leaves out";
  return std::nullopt;
}

std::optional<std::string> cache_mismatch(const LevelResult& level, const planner::Serving& simulated) {
  constexpr double most_difference = 0.1;
  const std::optional<double> measured = level.service.cached_share;
  if (!measured || std::abs(*measured - simulated.cached_share) <= most_difference) return std::nullopt;
  return formatted("{:.0f} % of its prompt tokens came from the prefix cache, where the planner expects {:.0f} %{}",
                   100 * *measured, 100 * simulated.cached_share,
                   *measured == 0 ? "; if caching was off, describe the server with --no-enable-prefix-caching" : "");
}

}  // namespace tokwatt::calibrate
