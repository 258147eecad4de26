#include "analysis/server_counts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/spread.hpp"
#include "analysis/traffic.hpp"
#include "stats/summary.hpp"

// Engines count at different moments. vLLM counts output as it is made, and a prompt at its first token. llama.cpp
// counts a prompt then too, less what it had cached, and output when the answer ends. SGLang counts both at the end.
// So this run's tokens are tallied in each way, and the counter's own steps show which ways it may be following.
namespace tokwatt::analysis {
namespace {

/// How far apart the server and the client may see the same token.
constexpr double transit_s = 0.25;
/// A server may refresh its page only now and then, so this many readings are looked at for a fresh one.
constexpr std::size_t fresh_among = 10;

using Scrapes = std::vector<const ServerMetric*>;

/// The running total of the tokens that each request adds at one moment.
class Lumps {
 public:
  void add(double time_s, double tokens) {
    if (tokens > 0) lumps_.emplace_back(time_s, tokens);
  }

  stats::Curve curve() {
    std::ranges::sort(lumps_);
    stats::Curve curve;
    double total = 0;
    for (const auto& [time_s, tokens] : lumps_) {
      if (total == 0 || time_s - 1e-4 > curve.last_s()) curve.add(time_s - 1e-4, total);
      curve.add(time_s, total += tokens);
    }
    return curve;
  }

 private:
  std::vector<std::pair<double, double>> lumps_;
};

/// The ways in which the server may count this run's tokens.
struct Tallies {
  std::vector<stats::Curve> ways;  ///< from the earliest to the latest
  stats::Curve hidden;             ///< what it may have counted besides, of requests that broke off or were sent twice
  std::optional<stats::Curve> ahead;  ///< how early it may have made tokens that did not come one by one
};

double sent_or_due_s(const Request& request) { return request.sent_s.value_or(request.due_s); }

/// The stretches in which the counter never fell. One reading that dips and comes back is only a bad reading.
std::vector<Scrapes> rising_stretches(const LevelData& data, std::string_view name, double until_s, int& falls) {
  Scrapes all;
  for (const ServerMetric& metric : data.metrics) {
    if (metric.name == name && metric.time_s <= until_s) all.push_back(&metric);
  }
  std::vector<Scrapes> stretches;
  for (std::size_t at = 0; at < all.size(); ++at) {
    const bool fell = at > 0 && all[at]->value < stretches.back().back()->value;
    falls += fell ? 1 : 0;
    if (fell && at + 1 < all.size() && all[at + 1]->value >= stretches.back().back()->value) continue;
    if (at == 0 || fell) stretches.emplace_back();
    stretches.back().push_back(all[at]);
  }
  return stretches;
}

/// How unevenly the counter's steps differ from the tally's. Another client's steady load does not add to it.
double misfit(const Scrapes& scrapes, const stats::Curve& tally) {
  std::vector<double> differences;
  for (std::size_t at = 1; at < scrapes.size(); ++at) {
    differences.push_back(scrapes[at]->value - scrapes[at - 1]->value -
                          tally.gain(scrapes[at - 1]->time_s, scrapes[at]->time_s));
  }
  const double usual = *stats::percentile(differences, 0.5);
  return std::transform_reduce(differences.begin(), differences.end(), 0.0, std::plus(),
                               [&](double difference) { return std::abs(difference - usual); });
}

/// The earliest and the latest way of counting that the counter's steps do not clearly rule out.
std::pair<const stats::Curve*, const stats::Curve*> possible_ways(const Scrapes& scrapes, const Tallies& tallies) {
  std::vector<double> misfits;
  for (const stats::Curve& way : tallies.ways) misfits.push_back(misfit(scrapes, way));
  const double counted = scrapes.back()->value - scrapes.front()->value;
  const double most = scrapes.size() < 5 ? HUGE_VAL : 2 * std::ranges::min(misfits) + 0.01 * counted;
  std::vector<const stats::Curve*> possible;
  for (std::size_t at = 0; at < misfits.size(); ++at) {
    if (misfits[at] <= most) possible.push_back(&tallies.ways[at]);
  }
  return {possible.front(), possible.back()};
}

/// The second highest, so that one reading at an unlucky moment decides nothing.
double near_highest(std::vector<double> values) {
  std::ranges::sort(values, std::greater());
  return values[values.size() > 1 ? 1 : 0];
}

/// Adds what one stretch of the counter shows. The counter less the most that can be ours is never above what others
/// have added, and less the least that can be ours it is never below.
void check_stretch(CounterCheck& check, const Scrapes& scrapes, const Tallies& tallies, Span span) {
  const auto inside = std::ranges::upper_bound(scrapes, span.from_s, {}, &ServerMetric::time_s);
  const auto first = inside == scrapes.begin() ? inside : inside - 1;
  if (scrapes.end() - first < 2) return;
  const auto [earliest_way, latest_way] = possible_ways(scrapes, tallies);
  const stats::Curve& earliest = *earliest_way;
  const stats::Curve& latest = *latest_way;
  const auto others_at_least = [&](const ServerMetric* scrape) {
    const double time_s = scrape->time_s + transit_s;
    const double ahead = tallies.ahead && &earliest == tallies.ways.data() ? tallies.ahead->at(time_s) : 0;
    return scrape->value - std::max(earliest.at(time_s), ahead) - tallies.hidden.at(time_s);
  };
  const auto others_at_most = [&](const ServerMetric* scrape) {
    return scrape->value - latest.at(scrape->time_s - transit_s);
  };

  double before = others_at_most(scrapes.front());
  for (auto scrape = scrapes.begin(); scrape <= first; ++scrape) before = std::max(before, others_at_least(*scrape));
  std::vector<double> least_after;
  double most_after = -HUGE_VAL;
  for (auto scrape = scrapes.end() - 1; scrape > first && least_after.size() < fresh_among; --scrape) {
    least_after.push_back(others_at_least(*scrape));
    most_after = std::max(most_after, others_at_most(*scrape));
  }
  const Span read{(*first)->time_s, scrapes.back()->time_s};
  check.surplus += std::max(0.0, near_highest(least_after) - before);
  check.shortfall += std::max(0.0, others_at_least(*first) - most_after);
  check.counted += scrapes.back()->value - (*first)->value;
  check.own += std::max(earliest.gain(read.from_s, read.to_s), latest.gain(read.from_s, read.to_s));
  check.covered_s += std::max(0.0, std::min(read.to_s, span.to_s) - std::max(read.from_s, span.from_s));
}

std::optional<CounterCheck> check_counter(const LevelData& data, std::string_view name, const Tallies& tallies,
                                          Span span) {
  CounterCheck check;
  // Two readings past the end make up for the two that `near_highest` and the scrapes' own period cost.
  for (const Scrapes& scrapes : rising_stretches(data, name, span.to_s + 2, check.falls))
    check_stretch(check, scrapes, tallies, span);
  return check.covered_s > 0 || check.falls > 0 ? std::optional(check) : std::nullopt;
}

/// Each answer spread evenly from its sending on, if the answers did not come a token at a time.
std::optional<stats::Curve> made_before_sent(const LevelData& data) {
  double tokens = 0;
  double chunks = 0;
  for (const Request& request : data.requests) {
    tokens += output_tokens(request);
    chunks += request.chunks.value_or(0);
  }
  if (data.tokens_recorded && chunks >= 0.95 * tokens) return std::nullopt;
  return spread_tokens(data.requests, SpreadFrom::sending);
}

Tallies generated_tallies(const LevelData& data) {
  Lumps at_end;
  Lumps hidden;
  for (const Request& request : data.requests) {
    at_end.add(closed_s(request, data), request.outcome == Outcome::ok ? output_tokens(request) : 0);
    const int asked = request.asked_output_tokens.value_or(0);
    const int unseen = (request.outcome == Outcome::ok ? 0 : asked) + (request.retried ? asked : 0);
    hidden.add(sent_or_due_s(request), unseen);
  }
  return {{received_tokens(data, {data.level.start_s, data.end_s}), at_end.curve()},
          hidden.curve(),
          made_before_sent(data)};
}

/// The most that a prompt without usage can have held: the longest that the server reported, or else twice what was
/// asked and a chat template. Without the server's tokenizer a length is known only roughly.
int most_prompt_tokens(const Request& request, int longest_reported) {
  const int asked = request.asked_input_tokens.value_or(0);
  if (longest_reported > 0) return std::max(longest_reported, asked);
  return asked > 0 ? 2 * asked + 64 : 0;
}

std::optional<Tallies> prompt_tallies(const LevelData& data, bool counts_cached) {
  int longest = 0;
  for (const Request& request : data.requests) longest = std::max(longest, request.input_tokens.value_or(0));
  Lumps at_sending;
  Lumps at_first_token;
  Lumps at_end;
  Lumps hidden;
  for (const Request& request : data.requests) {
    const int most = request.input_tokens.value_or(most_prompt_tokens(request, longest));
    if (most == 0) return std::nullopt;
    const bool sure = request.input_tokens && request.outcome == Outcome::ok;
    if (!sure || request.retried) hidden.add(sent_or_due_s(request), most);
    if (!sure) continue;
    const int tokens = most - (counts_cached ? 0 : request.cached_tokens.value_or(0));
    at_sending.add(sent_or_due_s(request), tokens);
    at_first_token.add(request.first_token_s.value_or(sent_or_due_s(request)), tokens);
    at_end.add(closed_s(request, data), tokens);
  }
  return Tallies{{at_sending.curve(), at_first_token.curve(), at_end.curve()}, hidden.curve()};
}

}  // namespace

std::optional<CounterCheck> check_generated_tokens(const LevelData& data, Span span) {
  if (data.metrics.empty()) return std::nullopt;
  return check_counter(data, "generation_tokens_total", generated_tallies(data), span);
}

std::optional<CounterCheck> check_prompt_tokens(const LevelData& data, Span span) {
  if (data.metrics.empty()) return std::nullopt;
  const auto check_with = [&](bool counts_cached) {
    const std::optional<Tallies> tallies = prompt_tallies(data, counts_cached);
    return tallies ? check_counter(data, "prompt_tokens_total", *tallies, span) : std::nullopt;
  };
  const std::optional<CounterCheck> whole = check_with(true);
  return whole && whole->shortfall > 0.02 * whole->own ? check_with(false) : whole;
}

}  // namespace tokwatt::analysis
