#include "analysis/spoilt_level.hpp"

namespace tokwatt::analysis::spoilt {
namespace {

Verdict flowing(const LevelData& data) { return verdict_on("no_stall", data); }

LevelData without_token_times(LevelData data) {
  data.tokens.clear();
  data.tokens_recorded = false;
  return data;
}

TEST(Stalls, ShowInAnyLoopWithAnyWindowsAndNoSensor) {
  for (const support::Scenario& scenario : {support::Scenario{.rate = 10, .seconds = 120},
                                            {.concurrency = 4, .seconds = 120},
                                            {.concurrency = 2, .mean_output_tokens = 8000, .seconds = 120},
                                            {.concurrency = 24, .seconds = 120, .engine = {.max_batch = 2}}}) {
    for (const int windows : {1, 3}) {
      LevelData data = level_of(scenario, 30, windows);
      data.devices.clear();
      EXPECT_EQ(flowing(data), Verdict::met);
      EXPECT_EQ(flowing(with_hang(data, {70, 75})), Verdict::failed) << scenario.concurrency.value_or(0);
      EXPECT_EQ(flowing(with_hang(data, {10, 15})), Verdict::met);
    }
  }
}

TEST(Stalls, ShowInARequestLogAlone) {
  const LevelData data = without_token_times(level_of({.concurrency = 4, .seconds = 120}, 30));
  EXPECT_EQ(flowing(data), Verdict::met);
  EXPECT_EQ(flowing(with_hang(data, {70, 80})), Verdict::failed);
}

TEST(Stalls, ThatBeginBeforeTheWindowsAreToldInFull) {
  const LevelResult result = analyze_level(with_hang(level_of({.concurrency = 4, .seconds = 120}, 30), {25, 33}), {});
  const std::string detail = std::ranges::find(result.conditions, "no_stall", &Condition::name)->detail;
  EXPECT_TRUE(detail.ends_with("for 8.0 s, from 25.0 to 33.0 s, which took 3.0 s of the windows' 90 s")) << detail;
}

TEST(Stalls, ThatRecurAddUp) {
  LevelData data = with_hang(level_of({.concurrency = 4, .seconds = 230}, 30), {50, 52.5});
  EXPECT_EQ(flowing(data), Verdict::met);
  EXPECT_TRUE(warns("brief_stall", data));
  EXPECT_EQ(flowing(with_hang(with_hang(data, {100, 102.5}), {150, 152.5})), Verdict::failed);
}

TEST(Stalls, AreNotLongPrefillsOrLowRatesOrSlowTokens) {
  const simulator::EngineSpec slow_prefill{.per_prefill_token = {3e-4, 0.1}};
  const simulator::EngineSpec unchunked{.per_prefill_token = {3e-4, 0.1}, .max_prefill_tokens = 30'000};
  for (const support::Scenario& scenario :
       {support::Scenario{.rate = 0.05, .seconds = 900},
        {.rate = 0.03, .input_tokens = 30'000, .seconds = 900, .engine = slow_prefill},
        {.rate = 0.05, .input_tokens = 30'000, .mean_output_tokens = 2000, .seconds = 900, .engine = unchunked},
        {.concurrency = 3, .input_tokens = 30'000, .output_spread = 0.5, .seconds = 400, .engine = unchunked},
        {.concurrency = 1, .mean_output_tokens = 20, .seconds = 400, .engine = {.per_step = {2.5, 500}}}}) {
    for (std::uint64_t seed = 1; seed <= 3; ++seed)
      EXPECT_FALSE(warns("brief_stall", level_of(scenario, 60, 1, seed)) ||
                   flowing(level_of(scenario, 60, 1, seed)) != Verdict::met)
          << scenario.rate;
  }
}

TEST(Stalls, OfTheClientShowAsAHoleInTheArrivals) {
  LevelData data = level_of({.rate = 10, .seconds = 230}, 30);
  std::erase_if(data.requests, [](const Request& request) { return Span{100, 110}.holds(request.due_s); });
  EXPECT_EQ(flowing(data), Verdict::failed);
}

TEST(Stalls, ThatOnlySlowAClosedLoopAreNotStableInOneWindow) {
  LevelData data = level_of({.concurrency = 4, .seconds = 120}, 30);
  EXPECT_EQ(verdict_on("stable", data), Verdict::met);
  for (TokenBin& bin : data.tokens) bin.tokens *= bin.bin > 600 && bin.bin < 900 ? 0.8 : 1;
  EXPECT_EQ(verdict_on("stable", data), Verdict::failed);
}

}  // namespace
}  // namespace tokwatt::analysis::spoilt
