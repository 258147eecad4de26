#include "analysis/embeddings.hpp"

#include <cmath>
#include <map>
#include <utility>

namespace tokwatt::analysis {
namespace {

void restate_energy(Energy& energy, const ServingFigures& service) {
  const std::optional<Figure> seen = std::exchange(energy.j_per_token, std::nullopt);
  const std::optional<Interval> at_rate = std::exchange(energy.at_rate.j_per_token, std::nullopt);
  energy.j_per_token_above_idle = energy.j_per_good_token = std::nullopt;
  if (service.requests_per_s > 0) energy.j_per_request = energy.mean_power_w / *service.requests_per_s;
  if (service.input_tokens_per_s) {
    energy.at_rate.j_per_input_token = at_rate;
    energy.j_per_total_token = energy.j_per_input_token;
    if (seen) energy.j_per_input_token_interval = seen->interval;
    return;
  }
  // The server counted no tokens, so only the figures for a request stand.
  energy.cost_per_million_tokens = energy.co2_g_per_million_tokens = std::nullopt;
  energy.cost_per_million_tokens_interval = energy.co2_g_per_million_tokens_interval = std::nullopt;
}

}  // namespace

bool has_embeddings(const LevelData& data) {
  return data.level.traffic.mean_output_tokens == 0 || (!data.requests.empty() && is_embedding(data.requests.front()));
}

int counted_tokens(const Request& request) {
  if (!is_embedding(request)) return output_tokens(request);
  return request.outcome == Outcome::ok ? request.input_tokens.value_or(request.asked_input_tokens.value_or(1)) : 0;
}

std::vector<TokenBin> embedded_token_bins(const LevelData& data, Span span) {
  std::map<std::int64_t, double> tokens;
  for (const Request& request : data.requests) {
    if (!request.done_s || *request.done_s < span.from_s - 1 || *request.done_s > span.to_s + 1) continue;
    const auto bin = static_cast<std::int64_t>(std::floor(*request.done_s / token_bin_s));
    tokens.try_emplace(tokens.end(), bin)->second += counted_tokens(request);
  }
  std::vector<TokenBin> bins;
  for (const auto& [bin, count] : tokens) bins.push_back({data.level.index, bin, count});
  return bins;
}

void restate_for_embeddings(LevelResult& result) {
  ServingFigures& service = result.service;
  service.output_tokens = 0;
  service.output_tokens_per_s.reset();
  service.output_tokens_per_request.reset();
  for (WindowResult& window : result.windows) window = {.span = window.span, .joules = window.joules};
  for (std::optional<Energy>* energy : {&result.energy, &result.cpu_energy}) {
    if (*energy) restate_energy(**energy, service);
  }
}

}  // namespace tokwatt::analysis
