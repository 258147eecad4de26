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
  return cache_use(increase).share(increase("prompt_tokens_total").value_or(0));
}

}  // namespace

std::optional<double> CacheUse::share(double prompt_tokens) const {
  // A prompt is looked up a little before it is counted, so a span's two counts differ by some.
  constexpr double most_queries_per_token = 1.1;
  if (queries <= 0 || (prompt_tokens > 0 && queries > most_queries_per_token * prompt_tokens)) return std::nullopt;
  return std::min(1.0, hits / queries);
}

CacheUse cache_use(const std::function<std::optional<double>(std::string_view)>& increase) {
  const double prompt_tokens = increase("prompt_tokens_total").value_or(0);
  // vLLM 0.26 counts hits and queries again at each step in which a request finds no memory, but this only once.
  if (const std::optional<double> cached = increase("prompt_tokens_cached_total")) return {*cached, prompt_tokens};
  const std::optional<double> hits = increase("prefix_cache_hits_total");
  if (!hits) return {};
  // SGLang looks every prompt up, and keeps no count of that apart.
  return {*hits, increase("prefix_cache_queries_total").value_or(prompt_tokens)};
}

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
