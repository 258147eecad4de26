#include "analysis/quick.hpp"

#include <gtest/gtest.h>

#include "analysis/level.hpp"
#include "support/protocol_replay.hpp"
#include "support/simulated_level.hpp"

namespace tokwatt::analysis {
namespace {

LevelResult quickly(LevelData data, const RunInfo& info = {}) {
  return analyze_level(first_minute(std::move(data)), info);
}

LevelResult quickly(support::Scenario scenario, int seed = 1) {
  scenario.seconds = std::min(scenario.seconds, 70.0);
  return quickly(support::simulated_level(scenario, seed));
}

std::string why_not_valid(const LevelResult& result) {
  std::string text;
  for (const Condition& condition : result.conditions) text += condition.met ? "" : condition.detail;
  return text;
}

TEST(Quick, ProjectsAColdStartCloserThanItMeasuredIt) {
  const support::Scenario closed{.concurrency = 16, .output_spread = 0.9};
  support::Scenario capped = closed;
  capped.gpu.power_limit_w = 450;
  for (const support::Scenario& scenario : {support::Scenario{.rate = 10}, closed, capped}) {
    const double truth = support::true_j_per_token(scenario, 3000);
    double measured_error = 0;
    double projected_error = 0;
    for (int seed = 1; seed <= 5; ++seed) {
      const LevelResult result = quickly(scenario, seed);
      ASSERT_TRUE(result.valid()) << why_not_valid(result);
      const Interval projected = *result.energy->at_rate.j_per_token;
      EXPECT_TRUE(support::holds(projected, truth));
      EXPECT_NEAR(projected.value / truth, 1, 0.02);
      measured_error += std::abs(result.energy->projection->measured.value - truth);
      projected_error += std::abs(projected.value - truth);
    }
    EXPECT_LT(projected_error, measured_error);
  }
}

TEST(Quick, TakesOutTheLuckOfHowLongALightlyLoadedServerIdled) {
  const double truth = support::true_j_per_token({.rate = 2}, 30'000);
  for (int seed = 1; seed <= 30; ++seed) {
    const Interval projected = *quickly({.rate = 2}, seed).energy->at_rate.j_per_token;
    EXPECT_NEAR(projected.value / truth, 1, 0.025) << seed;
    EXPECT_TRUE(support::holds(projected, truth)) << seed;
  }
}

TEST(Quick, ClaimsNoEquilibrium) {
  const LevelResult result = quickly({.rate = 10});
  EXPECT_EQ(result.level.warmup->outcome, WarmupOutcome::projected);
  EXPECT_FALSE(result.equilibrium);
  EXPECT_EQ(std::ranges::count(result.warnings, "projected", &Warning::code), 1);
}

TEST(Quick, SeesNothingAfterTheFirstMinute) {
  const LevelData data = support::simulated_level({.seconds = 120}, 1);
  LevelData changed = data;
  for (Sample& sample : changed.devices[0].samples) {
    if (sample.time_s > 60) sample = {.time_s = sample.time_s, .energy_j = 1e9, .power_w = 1, .temperature_c = 99};
  }
  EXPECT_EQ(quickly(changed).energy->at_rate.j_per_token->value, quickly(data).energy->at_rate.j_per_token->value);
}

TEST(Quick, ProjectsACoolingDieDownward) {
  LevelData data = support::simulated_level({.seconds = 70, .gpu = {.sink_c_per_w = 0}}, 1);
  for (Sample& sample : data.devices[0].samples)
    sample.temperature_c = *sample.temperature_c + static_cast<float>(15 * std::exp(-sample.time_s / 50));
  const Projection projection = *quickly(data).energy->projection;
  EXPECT_NEAR(*projection.rise_c, -7.8, 2);
}

TEST(Quick, WithoutATemperatureItWidensAndDoesNotGuess) {
  LevelData data = support::simulated_level({.seconds = 70}, 1);
  for (Sample& sample : data.devices[0].samples) sample.temperature_c = std::nullopt;
  const Energy energy = *quickly(data).energy;
  EXPECT_EQ(energy.projection->rise_c, std::nullopt);
  EXPECT_EQ(energy.at_rate.j_per_token->value, energy.projection->measured.value);
  EXPECT_TRUE(support::holds(*energy.at_rate.j_per_token, support::true_j_per_token({}, 3000)));
}

TEST(Quick, RefusesWhatAMinuteCannotTell) {
  const auto expect_refused = [](const support::Scenario& scenario, std::string_view cause) {
    const std::string why = why_not_valid(quickly(scenario));
    EXPECT_NE(why.find(cause), std::string::npos) << why;
  };
  expect_refused({.rate = 5, .gpu = {.sink_c_per_w = 0.13}}, "throttle");
  expect_refused({.rate = 0.5, .mean_output_tokens = 4000}, "too short");
  expect_refused({.seconds = 40}, "a projection takes 60 s");
}

TEST(Cost, ComesFromThePublishedFigureWithItsInterval) {
  const LevelData data = support::simulated_level({.seconds = 70}, 1);
  const Energy energy = *analyze_level(data, {.price_per_kwh = 3.6, .co2_g_per_kwh = 360}, Span{60, 68}).energy;
  const Interval at_rate = *energy.at_rate.j_per_token;
  EXPECT_GT(std::abs(energy.j_per_token->value / at_rate.value - 1), 0.01);
  EXPECT_DOUBLE_EQ(*energy.cost_per_million_tokens, at_rate.value);
  EXPECT_DOUBLE_EQ(energy.cost_per_million_tokens_interval->high, at_rate.high);
  EXPECT_DOUBLE_EQ(energy.co2_g_per_million_tokens_interval->low, 100 * at_rate.low);
}

}  // namespace
}  // namespace tokwatt::analysis
