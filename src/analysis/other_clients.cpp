#include <algorithm>

#include "analysis/judges.hpp"
#include "analysis/server_counts.hpp"
#include "analysis/traffic.hpp"
#include "base/format.hpp"

namespace tokwatt::analysis {
namespace {

constexpr double most_others_share = 0.015;
constexpr double health_check_tokens = 16;
/// A counter that falls more often than restarts explain is that of several servers behind one address.
constexpr int most_restarts = 2;

std::string surplus_detail(const char* verb, const char* what, const CounterCheck& check) {
  return formatted("the server {} {:.0f} {}, at least {:.0f} more than this run's", verb, check.counted, what,
                   check.surplus);
}

/// What shows another client, if anything does.
std::vector<std::string> signs_of_others(const std::optional<CounterCheck>& generated,
                                         const std::optional<CounterCheck>& prompts, double own_output) {
  std::vector<std::string> signs;
  if (generated && generated->surplus > most_others_share * generated->own + health_check_tokens)
    signs.push_back(surplus_detail("generated", "tokens", *generated));
  // A prompt's token costs less than an answer's, so a few more beside long answers change nothing.
  if (prompts && prompts->surplus > most_others_share * (prompts->own + own_output) + health_check_tokens)
    signs.push_back(surplus_detail("read", "prompt tokens", *prompts));
  return signs;
}

/// Why a counter that shows no other client is no proof.
std::optional<std::string> blind_spot(const CounterCheck& check, Span span) {
  if (check.falls > most_restarts) return "the server's count keeps falling, as with several servers at one address";
  if (check.shortfall > 0.1 * check.own) return "the server's /metrics count only a part of this run's own tokens";
  if (check.covered_s >= 0.9 * span.seconds() - 2) return std::nullopt;
  return formatted("the server's /metrics cover only {:.0f} of {:.0f} s", check.covered_s, span.seconds());
}

/// A server that counts an answer when it ends shows nothing of one that outlasts the windows, except in this gauge.
/// It is no proof, since an engine of several stages may report a request in each.
void warn_of_extra_requests(LevelResult& result) {
  const auto running = std::ranges::find(result.server_metrics, "requests_running", &ServerMetricResult::name);
  const std::optional<std::int64_t> peak = result.service.peak_concurrency;
  if (running == result.server_metrics.end() || !peak || running->mean <= static_cast<double>(*peak) + 0.25) return;
  result.warn("server_runs_more_requests",
              formatted("the server reported {:.1f} running requests on average, and this run never had more than {}",
                        *running->mean, *peak));
}

}  // namespace

void judge_other_clients(LevelResult& result, const LevelData& data) {
  const Span span = result.measured();
  const std::optional<CounterCheck> generated = result.embeddings ? std::nullopt : check_generated_tokens(data, span);
  const bool one_server =
      !generated || (generated->falls <= most_restarts && generated->shortfall <= 0.1 * generated->own);
  std::optional<CounterCheck> prompts = one_server ? check_prompt_tokens(data, span) : std::nullopt;
  const std::optional<CounterCheck> witness = result.embeddings ? prompts : generated;
  const std::optional<std::string> blind = witness ? blind_spot(*witness, span) : std::nullopt;
  if (prompts && prompts->falls > most_restarts) prompts.reset();
  const std::vector<std::string> signs =
      signs_of_others(generated && generated->falls <= most_restarts ? generated : std::nullopt, prompts,
                      result.embeddings ? 0 : result.service.output_tokens);
  if (!signs.empty()) {
    const bool counted_chunks = !result.service.tokens_per_chunk && !result.embeddings;
    result.require(
        "no_other_client", false, joined(signs, ", and "),
        std::string("Another client's energy is charged to these tokens. Keep others off the server, and "
                    "measure again.") +
            (counted_chunks ? " If there is none, a chunk holds several tokens: have the server send usage." : ""));
    return;
  }
  warn_of_extra_requests(result);
  if (blind) {
    result.unchecked.push_back({"no_other_client", *blind});
  } else if (witness) {
    result.require("no_other_client", true,
                   prompts ? "the server counted no more tokens than this run's, in prompts or answers"
                           : "the server generated no more tokens than this run's; prompts could not be compared",
                   "");
  }
}

}  // namespace tokwatt::analysis
