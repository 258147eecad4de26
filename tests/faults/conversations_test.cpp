#include <gtest/gtest.h>

#include <algorithm>

#include "analysis/level.hpp"
#include "faults/trial.hpp"

namespace tokwatt::faults {
namespace {

using analysis::LevelResult;

const run::WarmupSpec no_warmup{.fixed_s = 0};

/// Five turns of 128 + 32 tokens behind 1,024 of the conversation's own, with 20 s of thinking between them.
Job chats(run::LevelSpec level) { return {"chats", "128", "32", 1, std::move(level), "5", "20", "1024"}; }

run::LevelSpec one_window(workload::LevelLoad load, double window_s = 240) {
  return {.load = load, .warmup = no_warmup, .ramp_s = 0, .window_s = window_s, .windows = 1};
}

std::vector<std::string> failures_of(const LevelResult& result) {
  std::vector<std::string> names;
  for (const analysis::Condition& condition : result.conditions) {
    if (!condition.met) names.push_back(condition.name);
  }
  return names;
}

std::string detail_of(const LevelResult& result, std::string_view name) {
  return std::ranges::find(result.conditions, name, &analysis::Condition::name)->detail;
}

using Names = std::vector<std::string>;

TEST(Conversations, TheWindowsBeginOnceEveryTurnIsAsCommonAsTheFirst) {
  const Job job = chats(one_window({.rate = 2}));
  const LevelResult result = measure({&job, 1}, {});
  EXPECT_EQ(failures_of(result), Names{});
  const analysis::ConversationFigures& figures = result.conversations.value();
  EXPECT_NEAR(figures.build_up_s.value(), 81.5, 1);
  EXPECT_NEAR(result.measured().from_s - result.level.start_s, *figures.build_up_s, 1e-9);
  ASSERT_EQ(figures.by_turn.size(), 5U);
  for (const analysis::TurnFigures& turns : figures.by_turn) {
    EXPECT_NEAR(static_cast<double>(turns.requests), 480, 70);
    EXPECT_EQ(turns.input_tokens, 1024 + 128 + 160 * (turns.from_turn - 1));
  }
  // All but a turn's new tokens and the block that its answer ended in.
  EXPECT_NEAR(result.service.cached_share.value(), (4 * 1024 + 160 * 10 - 4 * 16) / (5 * 1152 + 1600.0), 0.02);
  EXPECT_LT(figures.later_ttft.value().p50.value, figures.first_ttft.value().p50.value / 2);
  EXPECT_NEAR(figures.j_per_turn.value() * static_cast<double>(figures.turns) / result.energy.value().joules, 1, 0.01);
  EXPECT_DOUBLE_EQ(figures.j_per_conversation_at_rate.value().value, 5 * figures.j_per_turn_at_rate.value().value);
  EXPECT_NEAR(result.service.input_tokens_per_s.value(), 2 * 7360, 0.1 * 2 * 7360);
}

TEST(Conversations, ASpanOfTheBuildUpIsNotValidAndIsNoOverload) {
  const Job job = chats(one_window({.rate = 2}, 30));
  const LevelResult result = analysis::analyze_level(recorded({&job, 1}, {}), {}, Span{5, 75});
  const Names failures = failures_of(result);
  EXPECT_EQ(std::ranges::count(failures, "load_built_up"), 1);
  EXPECT_EQ(std::ranges::count(failures, "queue_not_growing"), 0);
  EXPECT_FALSE(result.conversations.value().j_per_turn_at_rate);
}

TEST(Conversations, TheGateJudgesOnlyLoadThatHasBuiltUp) {
  Job job = chats({.load = {.rate = 1}, .window_s = 30, .windows = 1});
  job.think = "250";
  const LevelResult result = measure({&job, 2}, {});
  EXPECT_EQ(result.level.warmup.value().outcome, WarmupOutcome::converged);
  EXPECT_GE(result.level.warmup->seconds, 1000 + 90);
}

TEST(Conversations, AQuickLevelRefusesThoseThatOutlastItsMinute) {
  const Job job = chats(
      {.load = {.rate = 2}, .warmup = {.fixed_s = 10, .projected = true}, .ramp_s = 0, .window_s = 50, .windows = 1});
  const LevelResult result = measure({&job, 1}, {});
  EXPECT_EQ(std::ranges::count(failures_of(result), "load_built_up"), 1);
  EXPECT_FALSE(result.energy.value().at_rate.j_per_token);
}

TEST(Conversations, AClosedLoopCountsThoseThatThink) {
  const Job job = chats(one_window({.concurrency = 60}));
  const LevelResult result = measure({&job, 3}, {});
  EXPECT_EQ(failures_of(result), Names{});
  EXPECT_NEAR(result.service.requests_per_s.value(), 60 * 5 / 81.2, 0.1);
  EXPECT_LT(result.service.mean_concurrency, 2);
}

TEST(Conversations, PastThePoolTheCachedShareFallsAndATurnCostsMore) {
  Job job = chats(one_window({.concurrency = 40}, 240));
  job.context = "8192";
  const LevelResult roomy = measure({&job, 4}, {});
  job.kv_blocks = 4000;
  const LevelResult small = measure({&job, 4}, {});
  EXPECT_GT(roomy.service.cached_share, 0.7);
  EXPECT_LT(small.service.cached_share.value(), 0.1);
  EXPECT_GT(small.conversations.value().j_per_turn_at_rate.value().low,
            roomy.conversations.value().j_per_turn_at_rate.value().high);
}

TEST(Conversations, WithoutUsageTheCachedShareComesFromTheCounters) {
  const Job job = chats(one_window({.rate = 1}));
  const LevelResult told = measure({&job, 5}, {});
  const LevelResult untold = measure({.job = &job, .seed = 5, .engine = {.reports_cached_tokens = false}}, {});
  EXPECT_EQ(failures_of(untold), Names{});
  EXPECT_EQ(told.service.cached_share_source, "usage");
  EXPECT_EQ(untold.service.cached_share_source, "counters");
  EXPECT_NEAR(untold.service.cached_share.value(), told.service.cached_share.value(), 0.005);
  EXPECT_FALSE(untold.conversations.value().by_turn.back().cached_share);
}

TEST(Conversations, TheTurnsThatAFailureKeptFromBeingSentCountAgainstTheLevel) {
  Job job = chats(one_window({.rate = 1}));
  job.turns = "12";
  job.think = "1";
  const LevelResult result = measure({&job, 6}, {Kind::server_errors, {0, 1e6}, 0.005});
  const analysis::RequestCounts& counts = result.service.requests;
  ASSERT_LT(100 * counts.failed, counts.total());
  EXPECT_EQ(result.conversations.value().failed, counts.failed);
  EXPECT_EQ(failures_of(result), Names{"requests_succeeded"});
  EXPECT_NE(detail_of(result, "requests_succeeded").find("later turns were never sent"), std::string::npos);
}

TEST(Conversations, AnOverloadEndsTheWaitForThemToBuildUp) {
  Job job = chats(one_window({.rate = 6}, 30));
  job.context = "16000";
  job.turns = "20";
  const LevelResult result = measure({&job, 7}, {});
  EXPECT_LT(result.measured().from_s, 120);
  const Names failures = failures_of(result);
  EXPECT_EQ(std::ranges::count(failures, "load_built_up"), 1);
  EXPECT_EQ(std::ranges::count(failures, "queue_not_growing"), 1);
}

TEST(Conversations, AFixedCountIsMeasuredWhole) {
  const Job job = chats(one_window({.rate = 2, .request_count = 30}));
  const LevelResult result = measure({&job, 8}, {});
  const analysis::ConversationFigures& figures = result.conversations.value();
  EXPECT_EQ(figures.completed, 30);
  EXPECT_EQ(figures.turns, 150);
  EXPECT_NEAR(30 * figures.j_per_conversation.value() / result.energy.value().joules, 1, 1e-6);
  EXPECT_FALSE(figures.j_per_turn_at_rate) << "the rate was never sustained for a conversation's length";
  EXPECT_EQ(detail_of(result, "load_built_up"), "every conversation is measured whole");
}

}  // namespace
}  // namespace tokwatt::faults
