#include "analysis/service.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/estimator.hpp"
#include "analysis/latency.hpp"
#include "analysis/student.hpp"
#include "analysis/traffic.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

/// A ratio of two sums, over the requests that report both.
class Ratio {
 public:
  void add(std::optional<int> numerator, std::optional<int> denominator = 1) {
    if (!numerator || !denominator) return;
    numerator_ += *numerator;
    denominator_ += *denominator;
    squares_ += std::pow(*numerator, 2);
  }
  [[nodiscard]] std::optional<double> value() const {
    return denominator_ > 0 ? std::optional(numerator_ / denominator_) : std::nullopt;
  }
  /// Where every denominator was 1.
  [[nodiscard]] double standard_deviation() const {
    return value() ? std::sqrt(std::max(0.0, squares_ / denominator_ - *value() * *value())) : 0;
  }

 private:
  double squares_ = 0;
  double numerator_ = 0;
  double denominator_ = 0;
};

void add_lengths(ServingFigures& service, std::span<const Request> requests) {
  Ratio output;
  Ratio input;
  Ratio per_chunk;
  for (const Request& request : requests) {
    if (request.outcome != Outcome::ok) continue;
    output.add(output_tokens(request));
    input.add(request.input_tokens);
    per_chunk.add(request.output_tokens, request.chunks);
  }
  service.output_tokens_per_request = output.value();
  service.input_tokens_per_request = input.value();
  service.output_length_sd = output.standard_deviation();
  service.input_length_sd = input.standard_deviation();
  service.tokens_per_chunk = per_chunk.value();
}

/// A prompt has been read when its first token comes. Unknown if the server did not count one of them.
std::optional<double> input_tokens_per_s(const LevelData& data, Span span) {
  std::optional<double> tokens;
  for (const Request& request : data.requests) {
    if (request.outcome != Outcome::ok || !span.holds(request.first_token_s.value_or(closed_s(request, data))))
      continue;
    if (!request.input_tokens) return std::nullopt;
    tokens = tokens.value_or(0) + *request.input_tokens;
  }
  return tokens ? std::optional(*tokens / span.seconds()) : std::nullopt;
}

/// Counts the requests at the server, so one that waits in the client for a concurrency cap is not yet among them.
void add_concurrency(ServingFigures& service, const LevelData& data, Span span) {
  std::vector<double> starts_s;
  std::vector<double> ends_s;
  double open_s = 0;
  double completed = 0;
  for (const Request& request : data.requests) {
    if (request.outcome == Outcome::ok && request.done_s && span.holds(*request.done_s)) ++completed;
    const double from_s = std::max(request.sent_s.value_or(request.due_s), span.from_s);
    const double to_s = std::min(closed_s(request, data), span.to_s);
    if (to_s <= from_s) continue;
    starts_s.push_back(from_s);
    ends_s.push_back(to_s);
    open_s += to_s - from_s;
  }
  std::ranges::sort(starts_s);
  std::ranges::sort(ends_s);
  std::int64_t peak = 0;
  for (std::int64_t started = 0, ended = 0; started < std::ssize(starts_s); ++started) {
    while (ends_s[ended] <= starts_s[started]) ++ended;
    peak = std::max(peak, started + 1 - ended);
  }
  service.peak_concurrency = peak;
  service.mean_concurrency = open_s / span.seconds();
  service.requests_per_s = completed / span.seconds();
}

Figure throughput(const LevelData& data, const stats::Curve& tokens, Span span) {
  Figure figure{tokens.rate(span.from_s, span.to_s)};
  // Short batches of a smoothed count would hide its noise, so each is three latencies long.
  const int batches = batches_in(data, span, 0, 3 * most_batches) / 3;
  if (batches >= fewest_batches) {
    const std::vector<double> rates = tokens.rates(span.from_s, span.to_s, batches);
    figure.interval = around(figure.value, half_width(stats::ratio_error(rates, std::vector<double>(batches, 1))));
  }
  return figure;
}

std::optional<double> lateness_p99_ms(std::span<const Request> requests) {
  std::vector<double> lateness_ms;
  for (const Request& request : requests) {
    if (request.sent_s) lateness_ms.push_back(1000 * (*request.sent_s - request.due_s));
  }
  return stats::percentile(std::move(lateness_ms), 0.99);
}

ServerMetricResult summarise_metric(const std::string& name, const std::vector<const ServerMetric*>& readings,
                                    Span span) {
  if (!name.ends_with("_total")) {
    std::vector<double> values;
    for (const ServerMetric* reading : readings) {
      if (span.holds(reading->time_s)) values.push_back(reading->value);
    }
    return {.name = name, .mean = stats::mean(values), .max = stats::percentile(values, 1)};
  }
  stats::Curve counter;
  double total = 0;
  double last = readings.front()->value;
  for (const ServerMetric* reading : readings) {
    total += reading->value >= last ? reading->value - last : reading->value;
    last = reading->value;
    counter.add(reading->time_s, total);
  }
  if (!counter.known() || counter.first_s() >= span.to_s || counter.last_s() <= span.from_s) return {.name = name};
  return {.name = name, .increase = counter.gain(span.from_s, span.to_s)};
}

}  // namespace

std::optional<Goodput> goodput(const LevelData& data, Span span, const Targets& targets) {
  const std::span<const Request> requests = requests_due(data, span);
  if (!targets.any() || requests.empty()) return std::nullopt;
  double good = 0;
  double good_tokens = 0;
  double all_tokens = 0;
  for (const Request& request : requests) {
    all_tokens += output_tokens(request);
    if (!meets(request, targets)) continue;
    ++good;
    good_tokens += output_tokens(request);
  }
  const double attainment = good / static_cast<double>(requests.size());
  return Goodput{good / span.seconds(), attainment, attainment >= targets.attainment - 1e-12,
                 all_tokens > 0 ? good_tokens / all_tokens : 0};
}

ServingFigures summarise_service(const LevelData& data, const stats::Curve& tokens, Span span, const Targets& targets) {
  const std::span<const Request> requests = requests_due(data, span);
  ServingFigures service{.requests = count_outcomes(requests),
                         .output_tokens = tokens.gain(span.from_s, span.to_s),
                         .output_tokens_per_s = throughput(data, tokens, span),
                         .client_lateness_p99_ms = lateness_p99_ms(requests),
                         .latency = latencies(data, span),
                         .goodput = goodput(data, span, targets),
                         .input_tokens_per_s = input_tokens_per_s(data, span)};
  add_lengths(service, requests);
  add_concurrency(service, data, span);
  return service;
}

std::vector<ServerMetricResult> summarise_server_metrics(const LevelData& data, Span span) {
  std::map<std::string, std::vector<const ServerMetric*>> by_name;
  for (const ServerMetric& metric : data.metrics) by_name[metric.name].push_back(&metric);
  std::vector<ServerMetricResult> results;
  results.reserve(by_name.size());
  for (const auto& [name, readings] : by_name) results.push_back(summarise_metric(name, readings, span));
  return results;
}

}  // namespace tokwatt::analysis
