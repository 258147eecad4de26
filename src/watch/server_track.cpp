#include "watch/server_track.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "analysis/stretches.hpp"
#include "base/format.hpp"
#include "sensors/server_metrics.hpp"
#include "stats/summary.hpp"

namespace tokwatt::watch {
namespace {

using sensors::Exposed;

constexpr double least_tolerated_gap_s = 5;
constexpr double slowest_usual_scrape_s = 60;
constexpr std::size_t gaps_remembered = 9;
constexpr std::size_t most_buckets = 200;
constexpr std::array<std::string_view, 2> input_histograms{"vllm:request_prompt_tokens_bucket",
                                                           "sglang:prompt_tokens_histogram_bucket"};
constexpr std::array<std::string_view, 2> output_histograms{"vllm:request_generation_tokens_bucket",
                                                            "sglang:generation_tokens_histogram_bucket"};

bool is_gauge(const Exposed& exposed) {
  static const std::vector<std::string_view> gauges = sensors::engine_names_of("requests_running");
  return std::ranges::count(gauges, exposed.series.name) > 0;
}

/// vLLM counts tokens as it makes them. Another engine may say nothing until an answer ends.
double longest_silence_s(const std::vector<Exposed>& values) {
  return values.front().series.name.starts_with("vllm:") ? 20 : 600;
}

std::string key_of(const sensors::Series& series) {
  std::string key = series.name;
  for (const auto& [label, value] : series.labels) key.append(1, '\0').append(label).append(1, '\0').append(value);
  return key;
}

/// Nothing without counters of tokens. A series that the page repeats counts once.
std::optional<CounterReading> reading_of(const Scrape& scrape) {
  CounterReading reading{.time_s = scrape.time_s};
  std::vector<Exposed> distinct;
  for (const Exposed& exposed : scrape.values) {
    if (is_gauge(exposed) || reading.counters.try_emplace(key_of(exposed.series), exposed.value).second)
      distinct.push_back(exposed);
  }
  for (const ServerMetric& metric : sensors::server_metrics(distinct, 0)) reading.sums[metric.name] = metric.value;
  const std::optional<double> input_tokens = reading.sum("prompt_tokens_total");
  const std::optional<double> output_tokens = reading.sum("generation_tokens_total");
  if (!input_tokens || !output_tokens || *input_tokens < 0 || *output_tokens < 0) return std::nullopt;
  reading.input_tokens = *input_tokens;
  reading.output_tokens = *output_tokens;
  if (const std::optional<double> running = reading.sum("requests_running")) reading.running = *running > 0;
  return reading;
}

Work work_between(const CounterReading& last, const CounterReading& reading) {
  const auto increase = [&](std::string_view name) {
    return last.sum(name) && reading.sum(name) ? std::optional(*reading.sum(name) - *last.sum(name)) : std::nullopt;
  };
  return {.input_tokens = reading.input_tokens - last.input_tokens,
          .output_tokens = reading.output_tokens - last.output_tokens,
          .requests = increase("requests_total").value_or(0),
          .cache = analysis::cache_use(increase)};
}

void add_lengths(LengthCounts& lengths, const CounterReading& last, const Scrape& scrape) {
  std::set<std::string> counted;
  for (const Exposed& exposed : scrape.values) {
    const bool is_input = std::ranges::count(input_histograms, exposed.series.name) > 0;
    if (!is_input && std::ranges::count(output_histograms, exposed.series.name) == 0) continue;
    const auto [key, is_new] = counted.insert(key_of(exposed.series));
    std::map<double, double>& counts = is_input ? lengths.input : lengths.output;
    const double most_tokens = parse_number(exposed.series.label("le")).value_or(HUGE_VAL);
    if (is_new && (counts.size() < most_buckets || counts.contains(most_tokens)))
      counts[most_tokens] += exposed.value - last.counters.at(*key);
  }
}

}  // namespace

std::vector<std::string_view> watched_names(bool with_lengths) {
  std::vector<std::string_view> names;
  for (const char* name : {"requests_running", "requests_total", "prompt_tokens_total", "generation_tokens_total",
                           "prefix_cache_hits_total", "prefix_cache_queries_total", "prompt_tokens_cached_total"})
    std::ranges::copy(sensors::engine_names_of(name), std::back_inserter(names));
  if (!with_lengths) return names;
  names.insert(names.end(), input_histograms.begin(), input_histograms.end());
  names.insert(names.end(), output_histograms.begin(), output_histograms.end());
  return names;
}

void ServerTrack::take(const Scrape& scrape, LengthCounts& lengths) {
  if (heard_s_ >= scrape.time_s) return;
  if (heard_s_) gaps_s_.push_back(scrape.time_s - *heard_s_);
  if (gaps_s_.size() > gaps_remembered) gaps_s_.pop_front();
  heard_s_ = scrape.time_s;
  std::optional<CounterReading> reading = scrape.failure ? std::nullopt : reading_of(scrape);
  if (!reading) {
    trouble_ = scrape.failure.value_or("gave no counters of tokens");
    answered_ = believed_ = false;
    return;
  }
  const bool follows_a_reading = std::exchange(answered_, true);
  std::optional<std::string> fault = checks_.fault_between(last_, *reading);
  const double still_s = checks_.still_s(scrape.time_s);
  if (reading->running == true && still_s > longest_silence_s(scrape.values))
    overdue_s_ = std::max(overdue_s_, still_s);
  if (follows_a_reading && scrape.time_s - last_->time_s > tolerated_gap_s())
    fault = formatted("was not read for {:.0f} s", scrape.time_s - last_->time_s);
  believed_ = !fault;
  if (follows_a_reading && fault) trouble_ = std::move(*fault);
  if (follows_a_reading && believed_) {
    stretches_.push_back(stretch_between(*last_, *reading));
    add_lengths(lengths, *last_, scrape);
  }
  last_ = std::move(reading);
}

ServerTrack::Stretch ServerTrack::stretch_between(const CounterReading& last, const CounterReading& reading) {
  const Work work = work_between(last, reading);
  const bool worked = work.input_tokens + work.output_tokens > 0;
  // Each scrape samples whether a request is running, and over many the share is right.
  const int ends_busy = int{last.running.value_or(worked)} + int{reading.running.value_or(worked)};
  return {{last.time_s, reading.time_s}, work, ends_busy / 2.0};
}

double ServerTrack::tolerated_gap_s() const {
  const double period_s =
      fixed_period_s_ ? *fixed_period_s_
                      : stats::percentile({gaps_s_.begin(), gaps_s_.end()}, 0.5).value_or(slowest_usual_scrape_s);
  return std::max(least_tolerated_gap_s, 2.5 * period_s);
}

bool ServerTrack::awaits(Span span, double now_s) const {
  return heard_s_ < span.to_s && now_s < span.to_s + tolerated_gap_s();
}

std::optional<Served> ServerTrack::served_in(Span span) const {
  Served served;
  double covered_s = 0;
  for (const Stretch& stretch : stretches_) {
    if (stretch.span.from_s >= span.to_s) break;
    const double inside_s = std::max(0.0, analysis::part_within(stretch.span, span).seconds());
    served.work.add(stretch.work, inside_s / stretch.span.seconds());
    served.busy_s += inside_s * stretch.busy_share;
    covered_s += inside_s;
  }
  return covered_s >= span.seconds() - 1e-6 ? std::optional(served) : std::nullopt;
}

bool ServerTrack::rested_in(Span span) const {
  const std::optional<Served> served = served_in({span.from_s, std::min(span.to_s, heard_s_.value_or(span.to_s))});
  return served && served->busy_s + served->work.input_tokens + served->work.output_tokens == 0;
}

void ServerTrack::forget_before(double time_s) {
  while (!stretches_.empty() && stretches_.front().span.to_s < time_s) stretches_.pop_front();
}

}  // namespace tokwatt::watch
