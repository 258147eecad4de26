#include "analysis/prefix_cache.hpp"

#include <algorithm>

#include "analysis/traffic.hpp"

namespace tokwatt::analysis {
namespace {

/// Some servers leave the count out where it is 0, so once one answer has it, all do.
std::optional<double> share_in_usage(const LevelData& data, Span span) {
  if (std::ranges::none_of(data.requests, [](const Request& request) { return request.cached_tokens.has_value(); }))
    return std::nullopt;
  double cached = 0;
  double input = 0;
  for (const Request& request : requests_due(data, span)) {
    if (request.outcome != Outcome::ok || !request.input_tokens) continue;
    cached += request.cached_tokens.value_or(0);
    input += *request.input_tokens;
  }
  return input > 0 ? std::optional(cached / input) : std::nullopt;
}

std::optional<double> share_in_counters(const std::vector<ServerMetricResult>& metrics) {
  const auto increase = [&](std::string_view name) {
    const auto metric = std::ranges::find(metrics, name, &ServerMetricResult::name);
    return metric == metrics.end() ? std::nullopt : metric->increase;
  };
  const std::optional<double> hits = increase("prefix_cache_hits_total");
  // SGLang looks every prompt up, and keeps no count of that apart.
  std::optional<double> queries = increase("prefix_cache_queries_total");
  if (!(queries > 0)) queries = increase("prompt_tokens_total");
  return hits && queries > 0 ? std::optional(std::min(1.0, *hits / *queries)) : std::nullopt;
}

}  // namespace

void add_cached_share(LevelResult& result, const LevelData& data) {
  ServingFigures& service = result.service;
  const std::optional<double> in_usage = share_in_usage(data, result.measured());
  const std::optional<double> counted = share_in_counters(result.server_metrics);
  // A gateway may fill in a 0 that the engine behind it never said.
  const bool usage_tells = in_usage && (*in_usage > 0 || !(counted > 0.01));
  service.cached_share = usage_tells ? in_usage : counted;
  if (service.cached_share) service.cached_share_source = usage_tells ? from_usage : from_counters;
}

}  // namespace tokwatt::analysis
