#include <algorithm>
#include <climits>
#include <utility>

#include "analysis/embeddings.hpp"
#include "analysis/judges.hpp"
#include "analysis/spread.hpp"
#include "analysis/stretches.hpp"
#include "analysis/traffic.hpp"
#include "base/format.hpp"
#include "stats/summary.hpp"

// A stall is a silence, with requests open, far longer than this level's own requests show to be usual.
namespace tokwatt::analysis {
namespace {

constexpr double shortest_stall_s = 1.5;
constexpr double most_stalled_share = 0.02;
constexpr double times_usual = 3;
constexpr std::size_t most_requests_sampled = 1000;

/// What the server usually takes. Each is a median, which a stall hardly moves.
struct Pace {
  double first_token_s = 0;
  double token_s = 0;
  double pause_s = 0;  ///< the longest between the chunks of one answer
  std::optional<double> prompt_tokens;
  double prefill_pause_s = 0;  ///< how long a prefill holds up the other answers
};

std::optional<double> uncached_prompt_tokens(const Request& request) {
  const int tokens = std::max(request.input_tokens.value_or(0), request.asked_input_tokens.value_or(0));
  return tokens > 0 ? std::optional(std::max(1, tokens - request.cached_tokens.value_or(0))) : std::nullopt;
}

/// Of a success. An embedding comes all at once.
double first_output_s(const Request& request) {
  return is_embedding(request) ? *request.done_s : request.first_token_s.value_or(request.due_s);
}

double stream_s(const Request& request) {
  return request.last_token_s.value_or(*request.done_s) - first_output_s(request);
}

/// When tokens were coming. Where their times were not recorded, an answer vouches for twice its usual length.
std::vector<Span> signs_of_life(const LevelData& data, double token_s) {
  std::vector<Span> spans;
  spans.reserve(data.tokens.size() + data.requests.size());
  for (const TokenBin& bin : data.tokens) {
    const double from_s = static_cast<double>(bin.bin) * token_bin_s;
    if (bin.tokens > 1e-6) spans.push_back({from_s, from_s + token_bin_s});
  }
  for (const Request& request : data.requests) {
    if (!request.done_s || request.outcome != Outcome::ok) continue;
    spans.push_back({*request.done_s, *request.done_s});
    if (data.tokens_recorded) continue;
    const double first_s = first_output_s(request);
    spans.push_back({first_s, std::min(*request.done_s, first_s + 2 * token_s * output_tokens(request))});
  }
  return merged(std::move(spans));
}

/// Up to a thousand of the level's successes, evenly through it.
std::vector<const Request*> sampled_successes(const LevelData& data) {
  std::vector<const Request*> successes;
  for (std::size_t at = 0; at < data.requests.size(); at += 1 + data.requests.size() / most_requests_sampled) {
    if (data.requests[at].outcome == Outcome::ok && data.requests[at].done_s) successes.push_back(&data.requests[at]);
  }
  return successes;
}

template <typename Measure>
std::optional<double> percentile_among(const std::vector<const Request*>& requests, double share, Measure measure) {
  std::vector<double> values;
  for (const Request* request : requests) {
    if (const std::optional<double> value = measure(*request)) values.push_back(*value);
  }
  return stats::percentile(std::move(values), share);
}

double usual_token_s(const std::vector<const Request*>& successes) {
  return *percentile_among(successes, 0.5, [](const Request& request) {
    return stream_s(request) / std::max(1, output_tokens(request) - 1);
  });
}

Pace usual_pace(const LevelData& data, const std::vector<const Request*>& successes, const std::vector<Span>& life) {
  const auto median = [&](auto measure) { return percentile_among(successes, 0.5, measure); };
  const auto wait_s = [](const Request& request) {
    return first_output_s(request) - request.sent_s.value_or(request.due_s);
  };
  const auto silence_before_s = [&](const Request& request) {
    const double first_s = first_output_s(request);
    const auto next = std::ranges::lower_bound(life, first_s, {}, &Span::to_s);
    if (next == life.begin() || next == life.end() || next->from_s < first_s - token_bin_s) return 0.0;
    return std::min(wait_s(request), first_s - (next - 1)->to_s);
  };
  // In a level of a few long answers one stall is in most of them, so that their longest gaps are no guide.
  const double answer_s = *median(stream_s);
  const bool many_rounds = data.end_s - data.level.start_s > 10 * answer_s;
  const auto pause_s = [&](const Request& request) {
    const std::vector<GapCount> gaps = request.gaps.counts();
    if (many_rounds && !gaps.empty()) return gaps.back().gap_s();
    return stream_s(request) / std::max(1, request.chunks.value_or(output_tokens(request)) - 1);
  };
  Pace pace{.token_s = usual_token_s(successes),
            .pause_s = *median(pause_s),
            .prompt_tokens = median(uncached_prompt_tokens)};
  // A later turn's prompt may have been cached whole, or not at all.
  const bool cache_unknown =
      std::ranges::any_of(successes, [](const Request* request) { return !is_first_turn(*request); }) &&
      std::ranges::none_of(successes, [](const Request* request) { return request->cached_tokens > 0; });
  if (cache_unknown) pace.prompt_tokens.reset();
  // With prompts of unknown length, a long wait may be that of a long prompt.
  pace.first_token_s = *percentile_among(successes, pace.prompt_tokens ? 0.5 : 0.99, wait_s);
  pace.prefill_pause_s = *percentile_among(successes, cache_unknown ? 0.99 : 0.9, silence_before_s);
  if (*median([](const Request& request) { return request.chunks.value_or(2); }) < 2)
    pace.token_s =
        *median([&](const Request& request) { return wait_s(request) / std::max(1, output_tokens(request)); });
  return pace;
}

/// The stretches in which requests were open and no token came.
std::vector<Span> silences(const LevelData& data, const std::vector<Span>& life, Span span) {
  std::vector<Span> found;
  for (const Span& busy : open_stretches(data)) {
    double from_s = busy.from_s;
    for (auto next = std::ranges::lower_bound(life, from_s, {}, &Span::to_s); from_s < busy.to_s; ++next) {
      const Span silence{from_s, next == life.end() ? busy.to_s : std::min(next->from_s, busy.to_s)};
      if (silence.seconds() > shortest_stall_s && silence.to_s > span.from_s && silence.from_s < span.to_s)
        found.push_back(silence);
      if (next == life.end()) break;
      from_s = next->to_s;
    }
  }
  return found;
}

/// How long the requests that were open may have kept a healthy server silent.
double explained_s(const LevelData& data, Span silence, const Pace& pace, double longest_request_s) {
  bool mid_answer = false;
  std::optional<double> longest_prompt;  // as a multiple of the usual one
  double unstreamed_tokens = 0;
  for (const Request& request : requests_due(data, {silence.from_s - longest_request_s, silence.to_s})) {
    if (closed_s(request, data) <= silence.from_s) continue;
    if (request.first_token_s && *request.first_token_s <= silence.from_s) {
      mid_answer = true;
      continue;
    }
    const double tokens = uncached_prompt_tokens(request).value_or(0);
    longest_prompt = std::max({longest_prompt.value_or(1), pace.prompt_tokens ? tokens / *pace.prompt_tokens : 1});
    unstreamed_tokens = std::max<double>(unstreamed_tokens, output_tokens(request) - request.chunks.value_or(INT_MAX));
  }
  if (!mid_answer) {
    // A server may think before it shows anything.
    return times_usual * pace.first_token_s * longest_prompt.value_or(1) + 1.5 * unstreamed_tokens * pace.token_s;
  }
  // The wait for a first token may be a queue's, which explains no silence.
  const double prefill_s = std::min(pace.first_token_s, std::max(pace.prefill_pause_s, token_bin_s));
  return times_usual * std::max(pace.pause_s, prefill_s * longest_prompt.value_or(0));
}

std::vector<Span> server_stalls(const LevelData& data, const std::vector<const Request*>& successes, Span span) {
  const std::vector<Span> life = signs_of_life(data, usual_token_s(successes));
  std::vector<Span> stalls = silences(data, life, span);
  if (stalls.empty()) return stalls;
  const Pace pace = usual_pace(data, successes, life);
  double longest_request_s = 0;
  for (const Request& request : data.requests)
    longest_request_s = std::max(longest_request_s, closed_s(request, data) - request.due_s);
  std::erase_if(stalls,
                [&](Span silence) { return silence.seconds() <= explained_s(data, silence, pace, longest_request_s); });
  return stalls;
}

/// The stretches of an open loop without an arrival that chance would not give in a billion.
std::vector<Span> holes_in_arrivals(const LevelData& data, Span span) {
  const Traffic& traffic = data.level.traffic;
  if (!traffic.rate || span.seconds() <= 0) return {};
  std::vector<Span> gaps;
  std::vector<double> gaps_s;
  gaps.reserve(data.requests.size() + 1);
  gaps_s.reserve(gaps.capacity());
  double last_s = span.from_s;
  for (const Request& request : requests_due(data, span))
    gaps.push_back({std::exchange(last_s, request.due_s), request.due_s});
  gaps.push_back({last_s, span.to_s});
  for (const Span& gap : gaps) gaps_s.push_back(gap.seconds());
  // A capture does not say how bursty its arrivals were meant to be, but its other gaps do.
  const double longest_s = std::max({shortest_stall_s, 25 * arrival_dispersion(traffic) / *traffic.rate,
                                     10 * *stats::percentile(std::move(gaps_s), 0.95)});
  std::erase_if(gaps, [&](Span gap) { return gap.seconds() <= longest_s; });
  return gaps;
}

std::string stall_detail(const char* what, const std::vector<Span>& stalls, Span span) {
  const Span longest = std::ranges::max(stalls, {}, &Span::seconds);
  // A stall may begin before the windows or end after them.
  return formatted(
      "{} for {:.1f} s, from {:.1f} to {:.1f} s{} {:.1f} s of the windows' {:.4g} s", what, longest.seconds(),
      longest.from_s, longest.to_s,
      stalls.size() > 1 ? formatted(", the longest of {} stalls that took", stalls.size()) : ", which took",
      seconds_within(stalls, span), span.seconds());
}

}  // namespace

void judge_stalls(LevelResult& result, const LevelData& data) {
  const std::vector<const Request*> successes = sampled_successes(data);
  if (successes.empty()) return;
  const Span span = result.measured();
  const std::vector<Span> stalls = server_stalls(data, successes, span);
  const std::vector<Span> holes = holes_in_arrivals(data, under_traffic(data, span));
  std::vector<std::string> details;
  if (!stalls.empty()) details.push_back(stall_detail("requests were open and no token came", stalls, span));
  if (!holes.empty()) details.push_back(stall_detail("no request arrived", holes, span));
  const bool brief = seconds_within(stalls, span) + seconds_within(holes, span) <= most_stalled_share * span.seconds();
  const std::string detail = details.empty() ? "tokens kept coming while requests were open" : joined(details, "; ");
  result.require("no_stall", brief, detail,
                 "The server or the client stood still. Look at the server's log and the client's host at that time, "
                 "and measure again.");
  if (brief && !details.empty()) result.warn("brief_stall", detail);
}

}  // namespace tokwatt::analysis
