#include "analysis/traffic.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/build_up.hpp"
#include "analysis/embeddings.hpp"
#include "analysis/spread.hpp"
#include "base/format.hpp"

namespace tokwatt::analysis {
namespace {

stats::Curve binned_tokens(const std::vector<TokenBin>& bins, Span span) {
  const auto first_bin = static_cast<std::int64_t>(std::floor(span.from_s / token_bin_s)) - 1;
  stats::Curve curve;
  double total = 0;
  for (auto bin = std::ranges::lower_bound(bins, first_bin, {}, &TokenBin::bin); bin != bins.end(); ++bin) {
    const double from_s = static_cast<double>(bin->bin) * token_bin_s;
    if (from_s > span.to_s) break;
    curve.add(from_s, total);
    curve.add(static_cast<double>(bin->bin + 1) * token_bin_s, total += bin->tokens);
  }
  return curve;
}

/// The mean number of requests that were open, and that still waited for a first token, in each third of a span.
struct Backlog {
  std::array<double, 3> open{};
  std::array<double, 3> waiting{};
};

Backlog backlog_over(const LevelData& data, Span span) {
  const double third_s = span.seconds() / 3;
  Backlog backlog;
  for (const Request& request : data.requests) {
    if (request.due_s >= span.to_s) break;
    const double done_s = closed_s(request, data);
    if (done_s <= span.from_s) continue;
    for (std::size_t third = 0; third < 3; ++third) {
      const double from_s = span.from_s + static_cast<double>(third) * third_s;
      const auto share_until = [&](double until_s) {
        return std::max(0.0, std::min(until_s, from_s + third_s) - std::max(request.due_s, from_s)) / third_s;
      };
      backlog.open[third] += share_until(done_s);
      // A request that is still streaming may not have its first token on record yet.
      if (!request.done_s && data.level.ending == Ending::open) continue;
      backlog.waiting[third] += share_until(request.first_token_s.value_or(done_s));
    }
  }
  return backlog;
}

/// How long the level's first few requests took: they met no queue.
double first_latency_s(const LevelData& data) {
  double longest_s = 0;
  for (const Request& request : std::span(data.requests).first(std::min<std::size_t>(3, data.requests.size()))) {
    longest_s = std::max(longest_s, closed_s(request, data) - request.due_s);
  }
  return longest_s;
}

Queue queue_over(const LevelData& data, Span span) {
  const auto [open, waiting] = backlog_over(data, span);
  // The middles of the first and the last third are two thirds of the span apart.
  const double arrivals = static_cast<double>(requests_due(data, span).size()) * 2 / 3;
  // A server that keeps up can fall behind only by as much as the arrivals happen to run ahead.
  const double luck = 2.5 * std::sqrt(arrivals * arrival_dispersion(data.level.traffic));
  // While conversations build up, more and more are open on any server.
  const bool built_up = built_up_s(data).value_or(HUGE_VAL) <= std::max(span.from_s, data.level.start_s) + token_bin_s;
  const bool piles_up = data.level.traffic.rate && built_up && open[2] - open[0] > std::max(luck, 2.0);
  // Requests that wait for a first token show an overload sooner, as the batch's own size does not blur them.
  const double waiting_growth = waiting[2] - waiting[0];
  const bool lines_up = waiting_growth > std::max({5.0, 0.01 * arrivals, 0.3 * waiting[0]}) &&
                        waiting[1] > waiting[0] + waiting_growth / 5 && waiting[2] > waiting[1];
  if (!piles_up && !lines_up) {
    return {false, formatted("{:.1f} requests were open early and {:.1f} late", open[0], open[2])};
  }
  return {true, formatted("the server is overloaded: its queue grew from {:.0f} to {:.0f} open requests in {:.0f} s",
                          open[0], open[2], span.seconds() * 2 / 3)};
}

}  // namespace

std::span<const Request> requests_due(const LevelData& data, Span span) {
  const auto first = std::ranges::lower_bound(data.requests, span.from_s, {}, &Request::due_s);
  return {first, std::ranges::lower_bound(first, data.requests.end(), span.to_s, {}, &Request::due_s)};
}

RequestCounts count_outcomes(std::span<const Request> requests) {
  std::array<std::int64_t, 4> counts{};
  for (const Request& request : requests) ++counts.at(static_cast<std::size_t>(request.outcome));
  const auto count = [&](Outcome outcome) { return counts.at(static_cast<std::size_t>(outcome)); };
  return {count(Outcome::ok), count(Outcome::failed), count(Outcome::empty), count(Outcome::unfinished)};
}

double closed_s(const Request& request, const LevelData& data) {
  return request.done_s.value_or(std::max(data.end_s, request.due_s));
}

Span under_traffic(const LevelData& data, Span span) {
  const Level& level = data.level;
  // A capture's traffic is known to last until its last arrival, and may have gone on for a few gaps more.
  const double slack_s = level.windows.empty() && level.traffic.rate ? 5 / *level.traffic.rate : 0;
  const auto last_arrival = std::find_if(data.requests.rbegin(), data.requests.rend(), is_first_turn);
  const bool ran_out = level.ending == Ending::requests && last_arrival != data.requests.rend();
  const double stop_s = ran_out ? last_arrival->due_s : level.stop_s.value_or(data.end_s);
  const double end_s = std::min(stop_s + slack_s, data.end_s);
  const double from_s = std::max(span.from_s, level.start_s);
  return {from_s, std::max(from_s, std::min(span.to_s, end_s))};
}

stats::Curve received_tokens(const LevelData& data, Span span) {
  if (has_embeddings(data)) return binned_tokens(embedded_token_bins(data, span), span);
  return data.tokens_recorded ? binned_tokens(data.tokens, span)
                              : spread_tokens(data.requests, SpreadFrom::first_token);
}

std::optional<double> mean_latency_s(const LevelData& data, Span span) {
  double sum_s = 0;
  double count = 0;
  for (const Request& request : requests_due(data, span)) {
    if (request.outcome != Outcome::ok || !request.done_s) continue;
    sum_s += *request.done_s - request.due_s;
    ++count;
  }
  return count > 0 ? std::optional(sum_s / count) : std::nullopt;
}

int batches_in(const LevelData& data, Span span, double update_period_s, int most) {
  // One request ties together the moments of its life, and one sensor update those since the update before.
  const double memory_s = std::max({mean_latency_s(data, span).value_or(span.seconds()), update_period_s, 0.5});
  const double by_requests = static_cast<double>(requests_due(data, span).size()) / 2;
  return static_cast<int>(std::min({span.seconds() / memory_s, by_requests, static_cast<double>(most)}));
}

Queue judge_queue(const LevelData& data, Span span) {
  // Open requests pile up on any server until its first answers end, so that opening is left out.
  const double filled_s = data.level.start_s + std::max(2 * first_latency_s(data), build_up_seconds(data));
  span.from_s = std::max(span.from_s, std::min(filled_s, span.from_s + span.seconds() / 2));
  Queue within = queue_over(data, span);
  // The longer a slight overload has lasted the plainer it is, so look back into the warm-up too.
  const double early_s = std::max(filled_s, data.level.start_s + (span.to_s - data.level.start_s) / 4);
  if (within.growing || early_s >= span.from_s) return within;
  const Queue since_early = queue_over(data, {early_s, span.to_s});
  return since_early.growing ? since_early : within;
}

std::optional<std::string> arrival_mismatch(const LevelData& data, Span span) {
  if (!data.level.traffic.rate) return std::nullopt;
  const double expected = *data.level.traffic.rate * span.seconds();
  const auto arrivals = static_cast<double>(std::ranges::count_if(requests_due(data, span), is_first_turn));
  if (std::abs(arrivals - expected) <= 5 * std::sqrt(expected * arrival_dispersion(data.level.traffic)) + 2)
    return std::nullopt;
  return formatted("{:.0f} {} were due where {} gives about {:.0f}", arrivals,
                   has_conversations(data) ? "conversations" : "requests", traffic_name(data.level.traffic), expected);
}

}  // namespace tokwatt::analysis
