#include <gtest/gtest.h>

#include "analysis/gate.hpp"
#include "analysis/level.hpp"
#include "support/warming.hpp"

namespace tokwatt::analysis {
namespace {

constexpr GateRules adjusted_rules{.kind = GateKind::load_adjusted};

support::Scenario long_prompts(double rate, simulator::GpuSpec gpu = {}) {
  return {.rate = rate, .input_tokens = 30'000, .mean_output_tokens = 400, .seconds = 901, .gpu = gpu};
}

/// What the verdict says of a level whose gate gave up after `timeout_s`.
Condition after_timeout(LevelData data, GateKind kind = GateKind::load_adjusted, double timeout_s = 600) {
  EXPECT_FALSE(read_gate(data, {.timeout_s = timeout_s, .kind = kind}).open());
  data.level.gate = kind;
  data.level.warmup = Warmup{WarmupOutcome::timed_out, timeout_s};
  const LevelResult result = analyze_level(data, {});
  return *std::ranges::find(result.conditions, "warmed_up", &Condition::name);
}

void expect_says(const Condition& condition, std::string_view cause, std::string_view remedy) {
  EXPECT_FALSE(condition.met);
  EXPECT_NE(condition.detail.find(cause), std::string::npos) << condition.detail;
  EXPECT_NE(condition.remedy.find(remedy), std::string::npos) << condition.remedy;
}

TEST(LumpyGate, OpensOnAWarmDieUnderLongPrompts) {
  for (const double rate : {0.2, 0.4, 0.6}) {
    for (int seed = 1; seed <= 3; ++seed) {
      const LevelData data = support::simulated_level(long_prompts(rate), seed);
      const GateReading gate = read_gate(data, adjusted_rules);
      ASSERT_TRUE(gate.open()) << rate << " req/s, seed " << seed;
      EXPECT_LT(gate.opened_s, 400);
      EXPECT_LT(support::warming_left_c({}, data, *gate.opened_s), 1);
    }
  }
}

TEST(LumpyGate, OpensOnAClosedLoopInWaves) {
  const LevelData data =
      support::simulated_level({.concurrency = 32, .input_tokens = 12'000, .mean_output_tokens = 2000}, 1);
  EXPECT_FALSE(read_gate(data).open());
  EXPECT_LT(read_gate(data, adjusted_rules).opened_s.value_or(900), 400);
}

TEST(LumpyGate, KeepsThePublishedTimeUnderAnEvenLoad) {
  const LevelData data = support::simulated_level({.rate = 20, .seconds = 300}, 1);
  EXPECT_EQ(read_gate(data, adjusted_rules).opened_s, read_gate(data).opened_s.value());
}

TEST(LumpyGate, LaterDataDoesNotMoveItsOpening) {
  const LevelData data = support::simulated_level(long_prompts(0.4), 1);
  const double opened_s = read_gate(data, adjusted_rules).opened_s.value();
  EXPECT_EQ(read_gate(data, {.timeout_s = opened_s, .kind = GateKind::load_adjusted}).opened_s, opened_s);
}

TEST(LumpyGate, ACaptureUsesItOnlyWhereThePublishedGateStaysShut) {
  const LevelResult lumpy = analyze_level(support::simulated_level(long_prompts(0.2), 1), {});
  EXPECT_EQ(lumpy.level.warmup->outcome, WarmupOutcome::converged);
  EXPECT_EQ(lumpy.level.gate, GateKind::load_adjusted);
  EXPECT_EQ(analyze_level(support::simulated_level({.seconds = 400}, 1), {}).level.gate, GateKind::published);
}

TEST(GateTimeout, NamesAHostThatKeepsWarming) {
  for (int seed = 1; seed <= 3; ++seed) {
    expect_says(after_timeout(support::simulated_level(long_prompts(0.2, {.ambient_drift_c_per_s = 0.05}), seed),
                              GateKind::load_adjusted, 300),
                "still warming", "--warmup-timeout");
  }
}

TEST(GateTimeout, NamesAGpuThatThrottlesOnlyInBursts) {
  for (const double rate : {0.3, 0.6}) {
    expect_says(after_timeout(support::simulated_level(long_prompts(rate, {.sink_c_per_w = 0.11}), 1)), "overheats",
                "cooling");
  }
}

TEST(GateTimeout, NamesTheLoadWhenThePublishedGateCannotAllowForIt) {
  expect_says(after_timeout(support::simulated_level(long_prompts(0.2), 1), GateKind::published),
              "the load itself swings the temperature", "--warmup gate");
}

TEST(GateTimeout, NamesATimeoutThatNoDieCouldMeet) {
  expect_says(after_timeout(support::simulated_level({.seconds = 60}, 1), GateKind::load_adjusted, 40), "at least 90 s",
              "--warmup-timeout");
}

TEST(GateTimeout, NamesReadingsThatStop) {
  LevelData data = support::simulated_level({.rate = 2}, 1);
  std::erase_if(data.devices[0].samples, [](const Sample& sample) { return sample.time_s > 100; });
  expect_says(after_timeout(data), "readings end", "doctor");
}

TEST(GateTimeout, NamesPowerThatTheLoadDoesNotExplain) {
  LevelData data = support::simulated_level({.rate = 2}, 1);
  for (Sample& sample : data.devices[0].samples) {
    sample = {.time_s = sample.time_s,
              .power_w = static_cast<float>(100 * std::pow(1.14, sample.time_s / 60)),
              .temperature_c = 50};
  }
  expect_says(after_timeout(data), "power changes", "other users");
}

}  // namespace
}  // namespace tokwatt::analysis
