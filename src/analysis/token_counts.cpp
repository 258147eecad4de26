#include <algorithm>
#include <cmath>

#include "analysis/judges.hpp"
#include "analysis/server_counts.hpp"
#include "analysis/spread.hpp"
#include "analysis/traffic.hpp"
#include "base/format.hpp"

// Tokens are counted in up to four places: the usage, the chunks, the log of their receipt and the server's /metrics.
namespace tokwatt::analysis {
namespace {

constexpr double most_miscounted_share = 0.02;
/// A stop token may be counted and not streamed, or streamed and not counted.
constexpr int stop_tokens = 1;
/// A token may be sent in pieces, and a chunk may hold several tokens, but hardly more than this.
constexpr int most_per_piece = 8;

/// The successes whose tokens may lie in the span.
std::vector<const Request*> answers_touching(const LevelData& data, Span span) {
  std::vector<const Request*> answers;
  for (const Request& request : data.requests) {
    if (request.outcome == Outcome::ok && request.due_s < span.to_s && closed_s(request, data) >= span.from_s)
      answers.push_back(&request);
  }
  return answers;
}

/// Reasoning may be left out of the usage, or go beyond the limit.
bool began_with_reasoning(const Request& request) { return request.first_answer_s > request.first_token_s; }

/// An answer of exactly the length asked, in more chunks than that, shows a server that sends tokens in pieces.
bool came_in_pieces(const Request* request) {
  return request->output_tokens && request->output_tokens == request->asked_output_tokens &&
         request->chunks > *request->output_tokens + stop_tokens && !began_with_reasoning(*request);
}

/// How far the usage of some answers lies outside what their streams allow.
struct UsageBounds {
  double tokens = 0;
  double chunks = 0;
  double too_few = 0;
  double too_many = 0;
  bool compared = false;
};

UsageBounds usage_bounds(const std::vector<const Request*>& answers) {
  const int pieces = std::ranges::any_of(answers, came_in_pieces) ? most_per_piece : 1;
  UsageBounds bounds;
  for (const Request* request : answers) {
    const double usage = output_tokens(*request);
    const double chunks = request->chunks.value_or(0);
    bounds.tokens += usage;
    bounds.chunks += chunks;
    // With no usage, as many chunks as tokens asked for is the only proof that each held one.
    bounds.compared |= request->output_tokens ? request->chunks || request->asked_output_tokens
                                              : request->chunks == request->asked_output_tokens;
    if (!request->output_tokens) continue;
    if (usage + stop_tokens < chunks / pieces) bounds.too_few += chunks / pieces - usage;
    if (!request->asked_output_tokens) continue;
    const double most =
        std::max<double>(*request->asked_output_tokens, chunks * (began_with_reasoning(*request) ? most_per_piece : 1));
    const double shown = usage - request->hidden_tokens.value_or(0);
    if (shown - stop_tokens > most) bounds.too_many += shown - most;
  }
  return bounds;
}

/// Usage above the chunks is usual where a chunk holds several tokens, but then the server's own counter agrees.
std::optional<std::string> usage_against_counter(const LevelData& data, Span span, const UsageBounds& usage) {
  if (usage.chunks <= 0 || usage.chunks > (1 - most_miscounted_share) * usage.tokens) return std::nullopt;
  const std::optional<CounterCheck> check = check_generated_tokens(data, span);
  if (!check || check->falls > 0 || check->shortfall <= most_miscounted_share * check->own) return std::nullopt;
  if (std::abs(check->counted / check->own / (usage.chunks / usage.tokens) - 1) > 0.1) return std::nullopt;
  return formatted("the usage gives {:.0f} tokens, but the server's /metrics count {:.0f}, as the chunks do",
                   check->own, check->counted);
}

/// The totals of the level show that a log is damaged, and the span's own tokens that the damage is in the span.
std::optional<std::string> receipts_against_requests(const LevelData& data, Span span, const UsageBounds& usage,
                                                     std::size_t answers) {
  if (!data.tokens_recorded) return std::nullopt;
  double excess = 0;
  for (const TokenBin& bin : data.tokens) excess += bin.tokens;
  double broken_off = 0;
  const double usual_length = usage.tokens / static_cast<double>(std::max<std::size_t>(answers, 1));
  for (const Request& request : data.requests) {
    excess -= output_tokens(request);
    if (request.outcome != Outcome::ok && !request.chunks && output_tokens(request) == 0)
      broken_off += request.asked_output_tokens ? *request.asked_output_tokens : usual_length;
  }
  if (excess > 0) excess = std::max(0.0, excess - broken_off);
  const double received = received_tokens(data, span).gain(span.from_s, span.to_s);
  const double most = most_miscounted_share * received + 1;
  if (std::abs(excess) <= most) return std::nullopt;
  const double logged = spread_tokens(data.requests, SpreadFrom::first_token).gain(span.from_s, span.to_s);
  if ((excess > 0 ? received - logged : logged - received) <= most) return std::nullopt;
  return formatted("{:.0f} tokens were logged as received in the windows, but the logged requests hold {:.0f} there",
                   received, logged);
}

}  // namespace

void judge_token_counts(LevelResult& result, const LevelData& data) {
  if (result.embeddings) return;
  const Span span = result.measured();
  const std::vector<const Request*> answers = answers_touching(data, span);
  const UsageBounds usage = usage_bounds(answers);
  std::vector<std::string> faults;
  if (usage.too_few > most_miscounted_share * usage.tokens)
    faults.push_back(formatted("the usage gives {:.0f} tokens for {:.0f} chunks of text", usage.tokens, usage.chunks));
  if (usage.too_many > most_miscounted_share * usage.tokens) {
    faults.push_back(formatted("the usage gives {:.0f} tokens, {:.0f} more than were asked for or streamed",
                               usage.tokens, usage.too_many));
  }
  if (std::optional<std::string> fault = usage_against_counter(data, span, usage)) faults.push_back(std::move(*fault));
  const std::optional<std::string> logs = receipts_against_requests(data, span, usage, answers.size());
  if (logs) faults.push_back(*logs);
  const bool two_logs = data.tokens_recorded && usage.chunks == 0 && usage.tokens > 0;
  if (faults.empty() && !usage.compared && !two_logs) return;
  result.require("token_counts_agree", faults.empty(),
                 faults.empty() ? "the counts of tokens agree with what was streamed" : joined(faults, "; "),
                 logs ? "One of requests.csv and tokens.csv is cut or damaged. Copy or export them again."
                      : "The server or a gateway miscounts tokens. Measure the engine directly, or correct its usage.");
}

}  // namespace tokwatt::analysis
