#include "watch/server_track.hpp"

#include <algorithm>
#include <array>
#include <cmath>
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

std::optional<double> common_value(const std::vector<ServerMetric>& metrics, std::string_view name) {
  const auto metric = std::ranges::find(metrics, name, &ServerMetric::name);
  return metric == metrics.end() ? std::nullopt : std::optional(metric->value);
}

bool counts_tokens(const std::vector<ServerMetric>& metrics) {
  return common_value(metrics, "prompt_tokens_total") >= 0 && common_value(metrics, "generation_tokens_total") >= 0;
}

Work work_in(const std::vector<Exposed>& increases) {
  const std::vector<ServerMetric> metrics = sensors::server_metrics(increases, 0);
  return {.input_tokens = common_value(metrics, "prompt_tokens_total").value_or(0),
          .output_tokens = common_value(metrics, "generation_tokens_total").value_or(0),
          .requests = common_value(metrics, "requests_total").value_or(0),
          .cache = analysis::cache_use([&](std::string_view name) { return common_value(metrics, name); })};
}

void add_lengths(LengthCounts& lengths, const std::vector<Exposed>& increases) {
  for (const Exposed& exposed : increases) {
    const bool is_input = std::ranges::count(input_histograms, exposed.series.name) > 0;
    if (!is_input && std::ranges::count(output_histograms, exposed.series.name) == 0) continue;
    std::map<double, double>& counts = is_input ? lengths.input : lengths.output;
    const double most_tokens = parse_number(exposed.series.label("le")).value_or(HUGE_VAL);
    if (counts.size() < most_buckets || counts.contains(most_tokens)) counts[most_tokens] += exposed.value;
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

bool has_token_counters(const std::vector<Exposed>& values) {
  return counts_tokens(sensors::server_metrics(values, 0));
}

void ServerTrack::take(const Scrape& scrape, LengthCounts& lengths) {
  if (heard_s_ >= scrape.time_s) return;
  if (heard_s_) gaps_s_.push_back(scrape.time_s - *heard_s_);
  if (gaps_s_.size() > gaps_remembered) gaps_s_.pop_front();
  heard_s_ = scrape.time_s;
  const std::vector<ServerMetric> metrics = sensors::server_metrics(scrape.values, 0);
  if (scrape.failure || !counts_tokens(metrics)) {
    trouble_ = scrape.failure.value_or("gave no counters of tokens");
    answered_ = believed_ = false;
    return;
  }
  const std::optional<CounterReading> last = std::exchange(answered_, true) ? checks_.last() : std::nullopt;
  CounterReading reading{.time_s = scrape.time_s,
                         .input_tokens = *common_value(metrics, "prompt_tokens_total"),
                         .output_tokens = *common_value(metrics, "generation_tokens_total")};
  if (const std::optional<double> running = common_value(metrics, "requests_running")) reading.running = *running > 0;
  std::vector<Exposed> increases;
  for (const Exposed& exposed : scrape.values) {
    if (is_gauge(exposed)) continue;
    const auto [entry, is_new] = reading.counters.try_emplace(key_of(exposed.series), exposed.value);
    if (is_new && last && last->counters.contains(entry->first))
      increases.push_back({exposed.series, exposed.value - last->counters.at(entry->first)});
  }
  std::optional<std::string> fault = checks_.fault_before(reading);
  if (reading.running == true && checks_.still_s() > longest_silence_s(scrape.values))
    overdue_s_ = std::max(overdue_s_, checks_.still_s());
  if (last && reading.time_s - last->time_s > tolerated_gap_s())
    fault = formatted("was not read for {:.0f} s", reading.time_s - last->time_s);
  believed_ = !fault;
  if (!last) return;
  if (fault) {
    trouble_ = std::move(*fault);
    return;
  }
  const Work work = work_in(increases);
  const bool worked = work.input_tokens + work.output_tokens > 0;
  // Each scrape samples whether a request is running, and over many the share is right.
  const int ends_busy = int{last->running.value_or(worked)} + int{reading.running.value_or(worked)};
  stretches_.push_back({{last->time_s, reading.time_s}, work, ends_busy / 2.0});
  add_lengths(lengths, increases);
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
