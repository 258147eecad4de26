#include "analysis/verdict.hpp"

#include <algorithm>

#include "analysis/build_up.hpp"
#include "analysis/conversations.hpp"
#include "analysis/judges.hpp"
#include "analysis/stretches.hpp"
#include "analysis/traffic.hpp"
#include "base/format.hpp"

namespace tokwatt::analysis {
namespace {

constexpr double late_ms = 100;
// How long a closed loop's client may take over its next request.
constexpr double turn_s = 0.02;
constexpr double turn_after_failure_s = 0.2;

void judge_queue_of(LevelResult& result, const LevelData& data, Span span) {
  const Traffic& traffic = data.level.traffic;
  if (traffic.concurrency && !traffic.rate)
    return result.require("queue_not_growing", true, "in a closed loop the queue cannot grow", "");
  if (span.seconds() <= 0) return;
  const Queue queue = judge_queue(data, span);
  result.require("queue_not_growing", !queue.growing, queue.detail,
                 "Lower the rate, or let --rate auto find the highest that the server sustains. "
                 "If its batch was still filling, lengthen --ramp.");
}

/// What is wrong, if a closed loop's log has more or fewer requests open than it has clients.
std::optional<std::string> clients_mismatch(const LevelData& data, Span span) {
  const Level& level = data.level;
  // Each thread and host uses up its share of a fixed count of requests in its own time.
  const bool ran_out = level.ending == Ending::requests && !level.windows.empty();
  if (!level.traffic.concurrency || level.traffic.rate || ran_out || span.seconds() <= 0) return std::nullopt;
  const double open = seconds_within(open_conversations(data), span) / span.seconds();
  double turning = 0;
  for (const Request& request : data.requests) {
    if (span.holds(closed_s(request, data)))
      turning += (request.outcome == Outcome::ok ? turn_s : turn_after_failure_s) / span.seconds();
  }
  const int clients = *level.traffic.concurrency;
  if (open + turning >= 0.98 * clients && open <= 1.02 * clients) return std::nullopt;
  return formatted("{:.1f} {} were open on average, where a closed loop of {} keeps that many", open,
                   has_conversations(data) ? "conversations" : "requests", clients);
}

void judge_schedule(LevelResult& result, const LevelData& data, Span span) {
  const std::optional<double> lateness_ms = result.service.client_lateness_p99_ms;
  const bool capped = data.level.traffic.rate && data.level.traffic.concurrency;
  if (const std::optional<std::string> mismatch = arrival_mismatch(data, span)) {
    result.require("client_on_schedule", false, *mismatch,
                   "Check the offered rate, and that the request log is whole.");
  } else if (const std::optional<std::string> miscount = clients_mismatch(data, under_steady_traffic(data, span))) {
    result.require("client_on_schedule", false, *miscount, "Check the concurrency, and that the request log is whole.");
  } else if (!lateness_ms || capped) {
    result.unchecked.push_back({"client_on_schedule", capped ? "requests may wait for the concurrency cap"
                                                             : "the times of sending were not recorded"});
  } else {
    const std::string detail =
        formatted("99 % of requests were sent within {:.3g} ms of when they were due", *lateness_ms);
    result.require("client_on_schedule", *lateness_ms <= late_ms,
                   *lateness_ms <= late_ms
                       ? detail
                       : formatted("the client lagged: 1 % of requests were sent {:.0f} ms late or more", *lateness_ms),
                   "Give the client a core of its own, more threads or more hosts.");
    const std::optional<Latency>& ttft = result.service.latency.ttft;
    if (*lateness_ms <= late_ms && ttft && *lateness_ms > std::max(5.0, ttft->p99.value / 10)) {
      result.warn("client_late",
                  formatted("the client sent 1 % of requests {:.0f} ms late or more, which is part of their latency",
                            *lateness_ms));
    }
  }
}

void warn_of_lengths(LevelResult& result, std::span<const Request> requests) {
  int uncounted = 0;
  int shorter = 0;
  int longer = 0;
  for (const Request& request : requests) {
    if (request.outcome != Outcome::ok) continue;
    uncounted += request.output_tokens ? 0 : 1;
    if (!request.output_tokens || !request.asked_output_tokens) continue;
    shorter += request.output_tokens < request.asked_output_tokens ? 1 : 0;
    longer += request.output_tokens > request.asked_output_tokens ? 1 : 0;
  }
  if (uncounted > 0) {
    result.warn("tokens_from_chunks",
                formatted("the server gave no usage for {} answers, so their chunks count as tokens; "
                          "that is too few if a chunk holds several",
                          uncounted));
  }
  if (shorter > 0) {
    result.warn("output_shorter_than_asked",
                formatted("{} of {} answers were shorter than asked, as happens without ignore_eos or with a full "
                          "context; the figures are for the lengths delivered",
                          shorter, result.service.requests.ok));
  }
  if (longer > 0)
    result.warn("output_above_cap",
                formatted("the server counted more tokens than were allowed in {} answers", longer));
}

}  // namespace

Condition requests_succeeded(const LevelData& data, Span span) {
  const std::span<const Request> requests = requests_due(data, span);
  const RequestCounts counts = count_outcomes(requests);
  // Those still open when the run was cut short say nothing of the server.
  const std::int64_t lost = counts.total() - counts.ok - (cut_short(data.level) ? counts.unfinished : 0);
  if (counts.total() == 0)
    return {"requests_succeeded", false, "no request was due in the windows", "Lengthen --window, or raise the rate."};
  if (counts.ok == counts.total())
    return {"requests_succeeded", true, formatted("all {} requests succeeded", counts.ok)};
  std::string detail = formatted("of {} requests, {} failed, {} were empty and {} unfinished", counts.total(),
                                 counts.failed, counts.empty, counts.unfinished);
  const auto with_error = std::ranges::find_if(requests, [](const Request& request) { return !request.error.empty(); });
  if (with_error != requests.end()) detail += formatted(" (first: {})", printable(with_error->error, 200));
  double never_sent = 0;
  for (const Request& request : requests) never_sent += turns_lost_with(request);
  if (never_sent > 0) detail += formatted(", so {:.0f} later turns were never sent", never_sent);
  if (static_cast<double>(lost) + never_sent <= max_failed_share * (static_cast<double>(counts.total()) + never_sent))
    return {"requests_succeeded", true, detail};
  return {"requests_succeeded", false, detail,
          counts.empty > lost / 2
              ? "The server ends answers before their first token. Check that it honours ignore_eos."
              : "At most 1 % may fail. Look at the server's log, or lower the load."};
}

void judge_traffic(LevelResult& result, const LevelData& data) {
  const Condition succeeded = requests_succeeded(data, result.measured());
  result.conditions.push_back(succeeded);
  if (succeeded.met && result.service.requests.ok < result.service.requests.total() && !cut_short(data.level))
    result.warn("requests_failed", succeeded.detail);
  const Span arriving = under_traffic(data, result.measured());
  judge_queue_of(result, data, arriving);
  judge_schedule(result, data, arriving);
  judge_other_clients(result, data);
  warn_of_lengths(result, requests_due(data, result.measured()));
  const bool received = result.service.output_tokens > 0;
  result.require("tokens_received", received,
                 received ? formatted("{:.0f} tokens were {} inside the windows", result.service.output_tokens,
                                      result.embeddings ? "embedded" : "received")
                          : "no token was received inside the windows",
                 "Lengthen --window or --ramp.");
  judge_token_counts(result, data);
  judge_stalls(result, data);
  if (!data.tokens_recorded && !result.embeddings) {
    result.warn("token_times_estimated",
                "there is no tokens.csv, so each answer's tokens are spread evenly over its stream");
  }
}

}  // namespace tokwatt::analysis
