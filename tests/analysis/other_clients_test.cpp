#include "analysis/spoilt_level.hpp"
#include "analysis/traffic.hpp"

namespace tokwatt::analysis::spoilt {
namespace {

enum class Engine { vllm, sglang, llama_cpp };
constexpr std::array engines{Engine::vllm, Engine::sglang, Engine::llama_cpp};

struct Others {
  Span span{0, 1e9};
  double output_share = 0;  ///< of this run's own rate
  double prompt_tokens_per_s = 0;
};

/// The counters as each engine keeps them, on a page that is refreshed every `refresh_s`.
LevelData with_metrics(LevelData data, Engine engine, const Others& others = {}, double refresh_s = 0.001) {
  const stats::Curve streamed = received_tokens(data, {0, data.end_s});
  for (int second = 0; second + 0.4 < data.end_s; ++second) {
    const double time_s = second + 0.4;
    const double as_of_s = std::floor(time_s / refresh_s) * refresh_s;
    const double others_s = std::clamp(as_of_s, others.span.from_s, others.span.to_s) - others.span.from_s;
    double generated = 5000 + others_s * others.output_share * streamed.rate(0, data.end_s);
    double prompts = 7000 + others_s * others.prompt_tokens_per_s;
    if (engine == Engine::vllm) generated += streamed.at(as_of_s);
    for (const Request& request : data.requests) {
      if (engine != Engine::vllm && request.done_s <= as_of_s) generated += *request.output_tokens;
      if ((engine == Engine::sglang ? request.done_s : request.first_token_s) > as_of_s) continue;
      prompts += *request.input_tokens - (engine == Engine::llama_cpp ? request.cached_tokens.value_or(0) : 0);
    }
    data.metrics.push_back({time_s, "generation_tokens_total", generated});
    data.metrics.push_back({time_s, "prompt_tokens_total", prompts});
  }
  return data;
}

const std::vector<LevelData>& unlike_levels() {
  static const std::vector<LevelData> levels{
      level_of({.rate = 5, .seconds = 100}, 40),
      level_of({.concurrency = 4, .mean_output_tokens = 6000, .seconds = 100}, 40),
      level_of({.rate = 0.4, .input_tokens = 30'000, .mean_output_tokens = 400, .seconds = 200}, 40),
      level_of({.concurrency = 8, .input_tokens = 8000, .seconds = 60}, 0)};
  return levels;
}

Verdict alone(const LevelData& data) { return verdict_on("no_other_client", data); }

TEST(OtherClients, AreNotSeenWhereThereAreNoneHoweverTheEngineCounts) {
  for (const Engine engine : engines) {
    for (const LevelData& level : unlike_levels()) {
      EXPECT_EQ(alone(with_metrics(level, engine)), Verdict::met);
      EXPECT_EQ(alone(with_metrics(level, engine, {}, 5)), Verdict::met);
    }
  }
}

TEST(OtherClients, ShowInAnswersOrPromptsHoweverLongOursAre) {
  for (const Engine engine : engines) {
    for (const LevelData& level : unlike_levels()) {
      EXPECT_EQ(alone(with_metrics(level, engine, {.output_share = 0.1})), Verdict::failed);
      EXPECT_EQ(alone(with_metrics(level, engine, {.prompt_tokens_per_s = 4000})), Verdict::failed);
    }
  }
}

TEST(OtherClients, ThatLeftBeforeTheWindowsDoNotCount) {
  for (const Engine engine : engines)
    EXPECT_EQ(alone(with_metrics(unlike_levels()[0], engine, {{0, 35}, 1, 4000})), Verdict::met);
}

TEST(OtherClients, ShowWhetherOrNotCachedTokensAreCounted) {
  LevelData level = unlike_levels()[0];
  for (Request& request : level.requests) request.cached_tokens = 224;
  for (const Engine engine : engines) {
    EXPECT_EQ(alone(with_metrics(level, engine)), Verdict::met);
    EXPECT_EQ(alone(with_metrics(level, engine, {.prompt_tokens_per_s = 400})), Verdict::failed);
  }
}

TEST(OtherClients, ShowThroughAResetOfTheCounters) {
  for (const double share : {0.0, 0.1}) {
    LevelData data = with_metrics(unlike_levels()[0], Engine::vllm, {.output_share = share});
    const std::array at_reset{data.metrics[140].value, data.metrics[141].value};
    for (std::size_t at = 140; at < data.metrics.size(); ++at) data.metrics[at].value -= at_reset[at % 2];
    EXPECT_EQ(alone(data), share > 0 ? Verdict::failed : Verdict::met);
  }
}

TEST(OtherClients, AreNotTakenForAnswersThatAGatewayHoldsBack) {
  LevelData data = with_metrics(level_of({.rate = 0.3, .mean_output_tokens = 3000, .seconds = 200}, 40), Engine::vllm);
  data.tokens.clear();
  for (Request& request : data.requests) {
    request.first_token_s = request.done_s;
    request.chunks = 1;
    data.tokens.push_back({.bin = static_cast<std::int64_t>(*request.done_s / token_bin_s), .tokens = 3000});
  }
  EXPECT_EQ(alone(data), Verdict::met);
}

TEST(OtherClients, AreUncheckedWhereTheCountersCannotShowThem) {
  const LevelData whole = with_metrics(unlike_levels()[0], Engine::vllm);
  EXPECT_EQ(alone(unlike_levels()[0]), Verdict::unchecked);
  LevelData stopped = whole;
  stopped.metrics.resize(120);
  EXPECT_EQ(alone(stopped), Verdict::unchecked);
  LevelData one_of_two = whole;
  for (ServerMetric& metric : one_of_two.metrics) metric.value /= 2;
  EXPECT_EQ(alone(one_of_two), Verdict::unchecked);
  LevelData by_turns = whole;
  for (ServerMetric& metric : by_turns.metrics) metric.value += static_cast<int>(metric.time_s / 7) % 2 * 1e6;
  EXPECT_EQ(alone(by_turns), Verdict::unchecked);
}

TEST(OtherClients, WhoseAnswersOutlastTheWindowsAreWarnedOf) {
  for (const double running : {4.0, 5.0}) {
    LevelData data = with_metrics(unlike_levels()[1], Engine::llama_cpp);
    data.metrics.push_back({70, "requests_running", running});
    EXPECT_EQ(warns("server_runs_more_requests", data), running > 4);
  }
}

}  // namespace
}  // namespace tokwatt::analysis::spoilt
