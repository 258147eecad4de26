#include "analysis/metrics.hpp"

#include "analysis/diff.hpp"
#include "base/format.hpp"

namespace tokwatt::analysis {
namespace {

std::optional<Figure> published_j_per_token(const LevelResult& level) {
  return level.energy ? level.energy->published() : std::nullopt;
}

std::optional<Figure> j_per_input_token(const LevelResult& level) {
  return level.energy ? level.energy->published_per_input_token() : std::nullopt;
}

std::optional<Figure> j_per_request(const LevelResult& level) {
  return level.energy ? level.energy->published_per_request() : std::nullopt;
}

std::optional<Figure> j_per_turn(const LevelResult& level) {
  return level.conversations ? j_per_request(level) : std::nullopt;
}

std::optional<Figure> j_per_conversation(const LevelResult& level) {
  if (!level.conversations || !level.conversations->j_per_conversation) return std::nullopt;
  const std::optional<Interval>& at_rate = level.conversations->j_per_conversation_at_rate;
  return Figure{at_rate ? at_rate->value : *level.conversations->j_per_conversation, at_rate};
}

}  // namespace

std::vector<Metric> all_metrics() {
  std::vector<Metric> metrics{
      {"j_per_token", published_j_per_token},
      {"j_per_input_token", j_per_input_token},
      {"j_per_request", j_per_request},
      {"j_per_turn", j_per_turn},
      {"j_per_conversation", j_per_conversation},
      {"output_tokens_per_s", [](const LevelResult& level) { return level.service.output_tokens_per_s; }, true}};
  for (const auto& latency : {std::pair{"ttft", &Latencies::ttft},
                              {"tpot", &Latencies::tpot},
                              {"itl", &Latencies::itl},
                              {"e2e", &Latencies::e2e}}) {
    for (const auto& statistic :
         {std::pair{"mean", &Latency::mean}, {"p50", &Latency::p50}, {"p90", &Latency::p90}, {"p99", &Latency::p99}}) {
      metrics.push_back(
          {formatted("{}_{}_ms", latency.first, statistic.first), [latency, statistic](const LevelResult& level) {
             const std::optional<Latency>& summary = level.service.latency.*latency.second;
             return summary ? std::optional((*summary).*statistic.second) : std::nullopt;
           }});
    }
  }
  return metrics;
}

Metric metric_named(const std::string& name) {
  for (const Metric& metric : all_metrics()) {
    if (metric.name == name) return metric;
  }
  throw InputError(
      formatted("there is no metric '{}'. Choose from {}.", printable(name), joined(diff_metric_names(), ", ")));
}

}  // namespace tokwatt::analysis
