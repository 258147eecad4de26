#include <gtest/gtest.h>

#include "support/simulated_level.hpp"

namespace tokwatt::simulator {
namespace {

double share_with(const std::vector<Sample>& samples, std::uint32_t bits) {
  const auto count = std::ranges::count_if(samples, [&](const Sample& s) { return *s.clock_event_reasons & bits; });
  return static_cast<double>(count) / static_cast<double>(samples.size());
}

TEST(Engine, OneRequestCostsWhatItsSpecSays) {
  Gpu gpu({.leakage_w_per_c = 0, .work_noise = 0}, 1, 0);
  const EngineSpec spec;
  Engine engine(spec, gpu);
  engine.submit({.id = 1, .input_tokens = 3000, .output_tokens = 3});
  EXPECT_EQ(engine.step().tokens, 0);
  EXPECT_EQ(engine.step().started.size(), 1U);
  EXPECT_TRUE(engine.step().finished.empty());
  EXPECT_EQ(engine.step().finished.size(), 1U);
  EXPECT_TRUE(engine.idle());
  const double dynamic_j = 4 * spec.per_step.joules + 3000 * spec.per_prefill_token.joules +
                           2 * spec.per_decode.joules + (3001 + 3002) * spec.per_context_token.joules;
  EXPECT_NEAR(gpu.true_joules(), dynamic_j + 115 * gpu.now_s(), 1e-9);
}

TEST(Engine, ACancelledJobLeavesNoContextBehind) {
  Gpu gpu({}, 1, 0);
  Engine engine({}, gpu);
  engine.submit({.id = 1, .input_tokens = 1000, .output_tokens = 50});
  for (int step = 0; step < 10; ++step) engine.step();
  engine.cancel(1);
  const double before_s = gpu.now_s();
  EXPECT_NEAR(engine.step().end_s - before_s, EngineSpec().per_step.seconds, 1e-12);
}

TEST(Gpu, WarmsForMinutesUnderLoad) {
  const std::vector<Sample> samples = support::simulated_level({.rate = 20, .seconds = 400}, 1).devices[0].samples;
  EXPECT_GT(*samples[3900].temperature_c, *samples[300].temperature_c + 5);
  EXPECT_EQ(share_with(samples, thermal_throttle_bits), 0);
}

TEST(Gpu, HoldsItsPowerLimit) {
  const LevelData data = support::simulated_level({.rate = 20, .seconds = 60, .gpu = {.power_limit_w = 450}}, 1);
  for (const Sample& sample : data.devices[0].samples) EXPECT_LT(*sample.power_w, 455);
  EXPECT_GT(share_with(data.devices[0].samples, power_cap_bit), 0.9);
}

/// Published sweeps lose 8 to 14 % of their speed at 70 % of full power, and over half of it at 30 %. Their energy for
/// the same work is least between the two.
TEST(Gpu, ALoweredLimitCostsLittleSpeedAtFirstAndThenMuch) {
  const auto cost_at = [](std::optional<double> limit_w) {
    Gpu gpu({.leakage_w_per_c = 0, .work_noise = 0, .lowered_limit_w = limit_w}, 1, 0);
    gpu.run({.seconds = 1, .joules = 585});
    return Work{gpu.now_s(), gpu.true_joules()};
  };
  EXPECT_NEAR(cost_at(std::nullopt).joules, 700, 1e-6);
  EXPECT_EQ(cost_at(700).joules, cost_at(std::nullopt).joules);
  EXPECT_NEAR(cost_at(699).joules, 700, 1);
  EXPECT_NEAR(1 / cost_at(490).seconds, 0.89, 0.03);
  EXPECT_LT(1 / cost_at(210).seconds, 0.5);
  EXPECT_LT(cost_at(380).joules, std::min(cost_at(490).joules, cost_at(210).joules));
  for (const double limit_w : {200, 350, 600})
    EXPECT_NEAR(cost_at(limit_w).joules / cost_at(limit_w).seconds, limit_w, 0.5);
}

TEST(Gpu, ThrottlesWhenBadlyCooled) {
  const LevelData data = support::simulated_level({.rate = 20, .seconds = 300, .gpu = {.sink_c_per_w = 0.12}}, 1);
  EXPECT_GT(share_with(data.devices[0].samples, thermal_throttle_bits), 0.5);
  for (const Sample& sample : data.devices[0].samples) EXPECT_LT(*sample.temperature_c, 92);
}

TEST(Truth, OfOneUserIsTheArithmeticOfTheSpec) {
  const support::Scenario scenario{.concurrency = 1, .gpu = {.leakage_w_per_c = 0, .power_limit_w = 2000}};
  const auto request_total = [&](double Work::* part) {
    const EngineSpec& spec = scenario.engine;
    return 256 * spec.per_step.*part + 255 * spec.per_decode.*part + 255 * 384 * spec.per_context_token.*part +
           256 * spec.per_prefill_token.*part;
  };
  const double expected = (request_total(&Work::joules) + 115 * request_total(&Work::seconds)) / 256;
  EXPECT_NEAR(support::true_j_per_token(scenario, 2000), expected, 1e-4 * expected);
}

}  // namespace
}  // namespace tokwatt::simulator
