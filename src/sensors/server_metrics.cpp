#include "sensors/server_metrics.hpp"

#include <algorithm>
#include <array>

#include "sensors/exposition.hpp"

namespace tokwatt::sensors {
namespace {

struct CommonMetric {
  std::string_view name;
  /// The first of these that the page has is used: a server may give an old name beside the new one.
  std::array<std::string_view, 5> sources;
  bool is_share = false;
};

constexpr std::array<CommonMetric, 10> common_metrics{{
    {"requests_running",
     {"vllm:num_requests_running", "sglang:num_running_reqs", "llamacpp:requests_processing", "tgi_batch_current_size",
      "trtllm_num_requests_running"}},
    {"requests_waiting",
     {"vllm:num_requests_waiting", "sglang:num_queue_reqs", "llamacpp:requests_deferred", "tgi_queue_size",
      "trtllm_num_requests_waiting"}},
    {"kv_cache_usage",
     {"vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc", "sglang:token_usage", "trtllm_kv_cache_utilization"},
     true},
    {"preemptions_total", {"vllm:num_preemptions_total"}},
    {"prefix_cache_hits_total",
     {"vllm:prefix_cache_hits_total", "vllm:gpu_prefix_cache_hits_total", "sglang:cached_tokens_total"}},
    {"prefix_cache_queries_total", {"vllm:prefix_cache_queries_total", "vllm:gpu_prefix_cache_queries_total"}},
    {"prompt_tokens_cached_total", {"vllm:prompt_tokens_cached_total"}},
    {"requests_total", {"vllm:request_success_total", "sglang:num_requests_total", "trtllm_request_success_total"}},
    {"generation_tokens_total",
     {"vllm:generation_tokens_total", "sglang:generation_tokens_total", "llamacpp:tokens_predicted_total",
      "tgi_request_generated_tokens_sum", "trtllm_generation_tokens_total"}},
    {"prompt_tokens_total",
     {"vllm:prompt_tokens_total", "sglang:prompt_tokens_total", "llamacpp:prompt_tokens_total",
      "tgi_request_input_length_sum", "trtllm_prompt_tokens_total"}},
}};

bool is_source(std::string_view name) {
  return !name.empty() && std::ranges::any_of(common_metrics, [&](const CommonMetric& metric) {
    return std::ranges::count(metric.sources, name) > 0;
  });
}

/// With priority scheduling, SGLang's queues have a total with an empty priority, and a row for each priority too.
/// Its counters have no such total.
bool is_part_of_a_total(const Series& series) {
  return !series.label("priority").empty() && series.name.starts_with("sglang:") && series.name.ends_with("_reqs");
}

std::optional<double> value_of(const CommonMetric& metric, const std::vector<Exposed>& values) {
  for (const std::string_view source : metric.sources) {
    double sum = 0;
    int count = 0;
    for (const Exposed& exposed : values) {
      if (exposed.series.name != source || is_part_of_a_total(exposed.series)) continue;
      sum += exposed.value;
      ++count;
    }
    if (count > 0 && std::isfinite(sum)) return metric.is_share ? sum / count : sum;
  }
  return std::nullopt;
}

}  // namespace

std::vector<ServerMetric> server_metrics(std::string_view page, double time_s) {
  return server_metrics(parse_exposition(page, is_source), time_s);
}

std::vector<std::string_view> engine_names_of(std::string_view common_name) {
  const auto& sources = std::ranges::find(common_metrics, common_name, &CommonMetric::name)->sources;
  return {sources.begin(), std::ranges::find(sources, "")};
}

std::vector<ServerMetric> server_metrics(const std::vector<Exposed>& values, double time_s) {
  std::vector<ServerMetric> metrics;
  for (const CommonMetric& metric : common_metrics) {
    if (const auto value = value_of(metric, values)) metrics.push_back({time_s, std::string(metric.name), *value});
  }
  return metrics;
}

}  // namespace tokwatt::sensors
