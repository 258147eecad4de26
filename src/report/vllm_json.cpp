#include "report/vllm_json.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/caveats.hpp"
#include "analysis/embeddings.hpp"
#include "analysis/latency.hpp"
#include "analysis/traffic.hpp"
#include "base/format.hpp"
#include "base/json.hpp"

namespace tokwatt::report {
namespace {

using Requests = std::vector<const Request*>;
/// How often each value in ms came. A day's gaps would not fit in a list.
using Tally = std::map<double, double>;

/// vLLM divides the totals of a run's requests by its length. In a timed window only the requests that ended there
/// keep that quotient true: those that were due there are more than an overloaded server gets through.
Requests requests_of(const LevelData& data, Span span) {
  Requests chosen;
  for (const Request& request : data.requests) {
    if (span.holds(request.done_s.value_or(request.due_s))) chosen.push_back(&request);
  }
  return chosen;
}

/// A level of so many requests lasts from its first to the end of its last, as vLLM's clock does.
Span span_of(const analysis::LevelResult& result, const LevelData& data) {
  const Span windows = result.measured();
  const std::span<const Request> due = analysis::requests_due(data, windows);
  if (result.level.ending != Ending::requests || due.empty()) return windows;
  Span span{due.front().due_s, due.front().due_s};
  for (const Request& request : due) span.to_s = std::max(span.to_s, request.done_s.value_or(request.due_s));
  span.to_s = std::nextafter(span.to_s, HUGE_VAL);
  return span;
}

Tally tally_of(const std::string& metric, const Requests& successes) {
  const auto latency_ms = metric == "ttft"   ? analysis::ttft_ms
                          : metric == "tpot" ? analysis::tpot_ms
                                             : analysis::e2e_ms;
  Tally tally;
  for (const Request* request : successes) {
    if (metric == "itl") {
      for (const GapCount& gap : request->gaps.counts()) tally[1000 * gap.gap_s()] += gap.count;
    } else if (const std::optional<double> value_ms = latency_ms(*request)) {
      ++tally[*value_ms];
    }
  }
  return tally;
}

double value_at(const Tally& tally, double rank) {
  for (const auto& [value, count] : tally) {
    rank -= count;
    if (rank < 0) return value;
  }
  return tally.rbegin()->first;
}

void add_statistics(Json& json, const std::string& metric, const Tally& tally, const std::vector<double>& percentiles) {
  double total = 0;
  double sum = 0;
  double squares = 0;
  for (const auto& [value, count] : tally) {
    total += count;
    sum += count * value;
  }
  for (const auto& [value, count] : tally) squares += count * std::pow(value - sum / total, 2);
  const auto percentile = [&](double percent) {
    const double rank = percent / 100 * (total - 1);
    if (tally.empty()) return 0.0;
    return std::lerp(value_at(tally, std::floor(rank)), value_at(tally, std::ceil(rank)), rank - std::floor(rank));
  };
  const auto put = [&](const std::string& statistic, double value) {
    json[formatted("{}_{}_ms", statistic, metric)] = tally.empty() ? Json() : Json(value);
  };
  put("mean", sum / total);
  put("median", percentile(50));
  put("std", std::sqrt(squares / total));
  for (const double percent : percentiles) put(formatted("p{:g}", percent), percentile(percent));
}

/// The fullest second, but no less than the mean: a run that is shorter than a second never fills one.
double peak_tokens_per_s(const LevelData& data, Span span, double mean) {
  const auto bins_per_s = std::lround(1 / token_bin_s);
  double peak = mean;
  double last_second = 0;
  auto oldest = data.tokens.begin();
  for (const TokenBin& bin : data.tokens) {
    last_second += bin.tokens;
    for (; oldest->bin <= bin.bin - bins_per_s; ++oldest) last_second -= oldest->tokens;
    if (span.holds(static_cast<double>(bin.bin) * token_bin_s)) peak = std::max(peak, last_second);
  }
  return peak;
}

void add_details(Json& json, const Requests& requests) {
  for (const char* list : {"input_lens", "output_lens", "ttfts", "itls", "latencies", "start_times", "errors"}) {
    json[list] = Json::array();
  }
  for (const Request* request : requests) {
    const bool ok = request->outcome == Outcome::ok;
    std::vector<double> gaps_s;
    for (const GapCount& gap : request->gaps.counts()) gaps_s.insert(gaps_s.end(), gap.count, gap.gap_s());
    json["input_lens"].push_back(request->input_tokens.optional());
    json["output_lens"].push_back(ok ? tokwatt::output_tokens(*request) : 0);
    json["ttfts"].push_back(request->first_token_s ? Json(*request->first_token_s - request->due_s) : Json());
    json["itls"].push_back(gaps_s);
    const Compact<double>& last_s = analysis::is_embedding(*request) ? request->done_s : request->last_token_s;
    json["latencies"].push_back(last_s ? Json(*last_s - request->due_s) : Json());
    json["start_times"].push_back(request->due_s);
    const char* unsaid = request->outcome == Outcome::empty ? "the answer was empty" : "it never finished";
    json["errors"].push_back(ok || !request->error.empty() ? request->error : unsaid);
  }
}

void add_totals(Json& json, const Requests& successes, double duration_s, const Targets& targets) {
  std::optional<std::int64_t> input_tokens = 0;
  std::int64_t output_tokens = 0;
  double good = 0;
  for (const Request* request : successes) {
    if (!request->input_tokens) input_tokens.reset();
    if (input_tokens) *input_tokens += *request->input_tokens;
    output_tokens += tokwatt::output_tokens(*request);
    good += analysis::meets(*request, targets) ? 1 : 0;
  }
  const auto per_s = [&](auto count) { return Json(static_cast<double>(count) / duration_s); };
  json["total_input_tokens"] = input_tokens;
  json["total_output_tokens"] = output_tokens;
  json["request_throughput"] = per_s(successes.size());
  json["request_goodput"] = targets.any() ? per_s(good) : Json();
  json["output_throughput"] = per_s(output_tokens);
  json["total_token_throughput"] = input_tokens ? per_s(*input_tokens + output_tokens) : Json();
}

Json heading(const RunInfo& info, const VllmChoices& choices, const std::string& date) {
  const Json flags = parse_json(info.settings_asked_json, "the run's flags");
  const Json in_force = parse_json(info.settings_in_force_json, "the run's settings");
  const std::string api = in_force.value(Json::json_pointer("/workload/api"), "completions");
  const std::string backend = api == "completions" ? "openai" : "openai-" + api;
  const std::string model = flags.value(Json::json_pointer("/--model/0"), info.model);
  Json json = {{"date", date},           {"endpoint_type", backend}, {"backend", backend},
               {"label", choices.label}, {"model_id", model},        {"tokenizer_id", nullptr}};
  // First, so that none can replace a measured figure.
  for (const auto& [key, value] : choices.metadata) json.emplace(key, value);
  return json;
}

}  // namespace

Json vllm_json(const RunInfo& info, const analysis::LevelResult& result, const LevelData& data,
               const VllmChoices& choices, const std::string& date) {
  const Span span = span_of(result, data);
  const Requests requests = requests_of(data, span);
  Requests successes = requests;
  std::erase_if(successes, [](const Request* request) { return request->outcome != Outcome::ok; });
  const Traffic& traffic = result.level.traffic;

  Json json = heading(info, choices, date);
  json["num_prompts"] = requests.size();
  json["request_rate"] = traffic.rate ? Json(*traffic.requests_per_s()) : traffic.concurrency ? Json("inf") : Json();
  json["burstiness"] = traffic.rate && !traffic.burstiness ? Json("inf") : Json(traffic.burstiness);
  json["max_concurrency"] = traffic.concurrency;
  json["duration"] = span.seconds();
  json["completed"] = successes.size();
  json["failed"] = requests.size() - successes.size();
  add_totals(json, successes, span.seconds(), info.targets);
  if (choices.detailed) add_details(json, requests);
  json["max_output_tokens_per_s"] = peak_tokens_per_s(data, span, json["output_throughput"]);
  json["max_concurrent_requests"] = result.service.peak_concurrency;
  for (const std::string& metric : choices.metrics) {
    add_statistics(json, metric, tally_of(metric, successes), choices.percentiles);
  }

  json["valid"] = result.valid();
  json["simulated"] = info.simulated;
  json["projected"] = analysis::has_projected_energy(result);
  if (result.conversations) {
    json["cached_share"] = result.service.cached_share;
    json["j_per_turn"] = result.conversations->j_per_turn;
    json["j_per_conversation"] = result.conversations->j_per_conversation;
  }
  if (result.embeddings) {
    for (const char* name : {"total_output_tokens", "output_throughput", "max_output_tokens_per_s"})
      json[name] = nullptr;
    json["j_per_input_token"] = result.energy ? result.energy->j_per_input_token : std::nullopt;
  }
  json["mean_power_w"] = result.energy ? Json(result.energy->mean_power_w) : Json();
  json["j_per_token"] = result.energy && result.energy->j_per_token ? Json(result.energy->j_per_token->value) : Json();
  const auto at_rate = result.energy ? result.energy->at_rate.j_per_token : std::nullopt;
  json["j_per_token_at_rate"] = at_rate ? Json(at_rate->value) : Json();
  return json;
}

}  // namespace tokwatt::report
