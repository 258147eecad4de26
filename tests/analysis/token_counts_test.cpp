#include "analysis/spoilt_level.hpp"
#include "analysis/traffic.hpp"

namespace tokwatt::analysis::spoilt {
namespace {

const LevelData& counted_level() {
  static const LevelData data = level_of({.concurrency = 4, .mean_output_tokens = 100, .seconds = 90}, 30);
  return data;
}

/// Every answer was asked for 100 tokens. The tokens are credited as the load generator would credit them.
LevelData answered_with(std::optional<int> usage, int chunks) {
  LevelData data = counted_level();
  for (Request& request : data.requests) {
    request.output_tokens = usage;
    request.chunks = chunks;
  }
  for (TokenBin& bin : data.tokens) bin.tokens *= usage.value_or(chunks) / 100.0;
  return data;
}

Verdict agree(const LevelData& data) { return verdict_on("token_counts_agree", data); }

TEST(TokenCounts, AgreeInEveryHonestWayOfStreaming) {
  EXPECT_EQ(agree(counted_level()), Verdict::met);
  EXPECT_EQ(agree(answered_with(100, 25)), Verdict::met) << "several tokens a chunk";
  EXPECT_EQ(agree(answered_with(100, 1)), Verdict::met) << "the whole answer at once";
  EXPECT_EQ(agree(answered_with(100, 300)), Verdict::met) << "tokens in pieces";
  EXPECT_EQ(agree(answered_with(20, 21)), Verdict::met) << "an early stop, whose token is not counted";
  EXPECT_EQ(agree(answered_with(180, 180)), Verdict::met) << "a limit that is ignored";
  EXPECT_EQ(agree(answered_with(std::nullopt, 100)), Verdict::met) << "no usage, and a chunk for each token asked";
  EXPECT_EQ(agree(answered_with(std::nullopt, 50)), Verdict::unchecked);
}

TEST(TokenCounts, DisagreeWhereTheUsageCannotBeTrue) {
  for (const int usage : {0, 1, 95, 105, 356}) EXPECT_EQ(agree(answered_with(usage, 100)), Verdict::failed) << usage;
}

TEST(TokenCounts, DisagreeWhereTheServersCounterSidesWithTheChunks) {
  for (const double counted_share : {1.0, 0.6}) {
    LevelData data = answered_with(100, 60);
    const stats::Curve tokens = received_tokens(data, {0, 90});
    for (int second = 0; second < 90; ++second)
      data.metrics.push_back({1.0 * second, "generation_tokens_total", counted_share * tokens.at(second)});
    EXPECT_EQ(agree(data), counted_share < 1 ? Verdict::failed : Verdict::met);
  }
}

TEST(TokenCounts, DisagreeWhereEitherLogLostRowsOfTheWindows) {
  for (const Span lost : {Span{50, 55}, Span{70, 999}, Span{5, 20}}) {
    const Verdict expected = lost.from_s > 30 ? Verdict::failed : Verdict::met;
    LevelData few_requests = counted_level();
    std::erase_if(few_requests.requests, [&](const Request& request) { return lost.holds(request.due_s); });
    EXPECT_EQ(agree(few_requests), expected) << lost.from_s;
    LevelData few_tokens = counted_level();
    std::erase_if(few_tokens.tokens, [&](const TokenBin& bin) { return lost.holds(token_bin_s * bin.bin); });
    EXPECT_EQ(agree(few_tokens), expected) << lost.from_s;
  }
}

TEST(TokenCounts, AClosedLoopsOnlyLogMustHoldAllItsClients) {
  LevelData data = counted_level();
  data.tokens.clear();
  data.tokens_recorded = false;
  EXPECT_EQ(verdict_on("client_on_schedule", data), Verdict::met);
  std::erase_if(data.requests, [](const Request& request) { return request.id % 12 == 0; });
  EXPECT_EQ(verdict_on("client_on_schedule", data), Verdict::failed);
}

}  // namespace
}  // namespace tokwatt::analysis::spoilt
