#include "analysis/readings.hpp"

#include "analysis/spoilt_level.hpp"
#include "analysis/traffic.hpp"

namespace tokwatt::analysis::spoilt {
namespace {

const LevelData& metered_level() {
  static const LevelData data = level_of({.rate = 10, .seconds = 160}, 60);
  return data;
}

template <typename Change>
LevelData with_samples(LevelData data, Span span, Change change, int device = 0) {
  for (Sample& sample : data.devices[device].samples) {
    if (span.holds(sample.time_s)) change(sample);
  }
  return data;
}

/// As nvidia-smi logs it: power alone, every so many readings.
LevelData as_log(LevelData data, int every = 5) {
  for (std::vector<Sample>* samples : {&data.devices[0].idle, &data.devices[0].samples}) {
    std::erase_if(*samples, [&, count = 0](const Sample&) mutable { return count++ % every != 0; });
    for (Sample& sample : *samples) sample = {.time_s = sample.time_s, .power_w = sample.power_w};
  }
  return data;
}

LevelData with_power(LevelData data, Span span, double power_w) {
  return with_samples(std::move(data), span, [&](Sample& sample) { sample.power_w = power_w; });
}

LevelData frozen(LevelData data, Span span, int device = 0) {
  const Sample held = samples_in(data.devices[device].samples, span).front();
  const auto hold = [&](Sample& sample) {
    const double time_s = sample.time_s;
    sample = held;
    sample.time_s = time_s;
  };
  return with_samples(std::move(data), span, hold, device);
}

LevelData flat_log(double power_w) {
  LevelData data = with_power(as_log(metered_level()), {-99, 999}, power_w);
  for (Sample& sample : data.devices[0].idle) sample.power_w = 100;
  return data;
}

Verdict plausible(const LevelData& data) { return verdict_on("readings_plausible", data); }

TEST(Readings, OfHealthySensorsOfEveryKindArePlausible) {
  EXPECT_EQ(plausible(metered_level()), Verdict::met);
  EXPECT_EQ(plausible(as_log(metered_level())), Verdict::met);
  const auto round = [](Sample& sample) { sample.power_w = std::round(*sample.power_w); };
  EXPECT_EQ(plausible(with_samples(as_log(metered_level(), 10), {0, 999}, round)), Verdict::met);
  LevelData slow = metered_level();
  for (int update = 0; update < 16; ++update) slow = frozen(std::move(slow), {10.0 * update, 10.0 * (update + 1)});
  slow.devices[0].idle.clear();
  EXPECT_EQ(plausible(slow), Verdict::met);
}

TEST(Readings, ThatAreTrulyConstantArePlausible) {
  EXPECT_TRUE(analyze_level(flat_log(500), {}).valid());
  const auto settle = [](Sample& sample) {
    sample.power_w = std::round(5e4 - 1e4 * std::exp(-sample.time_s / 8)) / 100;
  };
  EXPECT_EQ(plausible(with_samples(flat_log(500), {0, 999}, settle)), Verdict::met);
  LevelData capped = with_power(as_log(metered_level()), {90, 999}, 700);
  EXPECT_EQ(plausible(capped), Verdict::met);
  capped.devices[0].device.power_limit_w.reset();
  EXPECT_EQ(plausible(capped), Verdict::met);
}

TEST(Readings, ThatFreezeAreNot) {
  for (const Span span : {Span{30, 999}, Span{100, 999}, Span{100, 110}}) {
    EXPECT_EQ(plausible(frozen(metered_level(), span)), Verdict::failed) << span.from_s;
    EXPECT_EQ(plausible(frozen(as_log(metered_level()), span)), Verdict::failed) << span.from_s;
    EXPECT_EQ(plausible(with_power(metered_level(), span, 481.5)), Verdict::failed) << span.from_s;
  }
  EXPECT_EQ(plausible(frozen(metered_level(), {20, 50})), Verdict::met);
}

TEST(Readings, OfOneFrozenBoardAmongSeveralNameIt) {
  LevelData data = metered_level();
  data.devices.push_back(data.devices[0]);
  data.devices[1].device.uuid = "GPU-second";
  const LevelResult result = analyze_level(frozen(data, {100, 130}, 1), {});
  const Condition& condition = *std::ranges::find(result.conditions, "readings_plausible", &Condition::name);
  EXPECT_FALSE(condition.met);
  EXPECT_TRUE(condition.detail.starts_with("GPU-second froze")) << condition.detail;
}

TEST(Readings, BelowIdleOrPastTheLimitAreNot) {
  for (const double power_w : {0.0, 60.0, 900.0, 3900.0})
    EXPECT_EQ(plausible(with_power(flat_log(500), {100, 105}, power_w)), Verdict::failed) << power_w;
  EXPECT_EQ(plausible(with_power(flat_log(500), {70, 999}, 0)), Verdict::failed);
  LevelData unlimited = with_power(flat_log(500), {100, 105}, 3900);
  unlimited.devices[0].device.power_limit_w.reset();
  EXPECT_EQ(plausible(unlimited), Verdict::failed);
  const auto zero_now_and_then = [count = 0](Sample& sample) mutable { sample.power_w = ++count % 10 == 0 ? 0 : 500; };
  EXPECT_EQ(plausible(with_samples(flat_log(500), {0, 999}, zero_now_and_then)), Verdict::failed);
}

TEST(Readings, MayOvershootTheLimitBriefly) {
  const auto overshoot = [count = 0](Sample& sample) mutable { sample.power_w = ++count % 4 == 0 ? 850 : 650; };
  EXPECT_EQ(plausible(with_samples(flat_log(500), {0, 999}, overshoot)), Verdict::met);
}

TEST(Readings, TooFewToMoveTheEnergyAreAWarning) {
  const LevelData data = with_power(metered_level(), {100, 100.3}, 0);
  EXPECT_TRUE(analyze_level(data, {}).valid());
  EXPECT_TRUE(warns("readings_doubtful", data));
}

TEST(Readings, ThatLeapWithinTheirRangeAreNotStable) {
  for (const double power_w : {100.0, 420.0, 560.0})
    EXPECT_EQ(verdict_on("stable", with_power(flat_log(500), {90, 120}, power_w)), Verdict::failed) << power_w;
}

TEST(Readings, OfACounterThatLeapsOrRunsFastAreNot) {
  const auto leap = [](Sample& sample) { sample.energy_j = *sample.energy_j + 2000; };
  EXPECT_EQ(plausible(with_samples(metered_level(), {100, 999}, leap)), Verdict::failed);
  for (const double gain : {0.97, 1.03}) {
    const auto scale = [&](Sample& sample) { sample.energy_j = gain * *sample.energy_j; };
    EXPECT_EQ(plausible(with_samples(metered_level(), {-99, 999}, scale)), Verdict::failed) << gain;
  }
}

TEST(Readings, OfACounterThatWrapsOrStallsGiveTheRightEnergy) {
  const double joules = analyze_level(metered_level(), {}).energy->joules;
  const auto wrap = [](Sample& sample) { sample.energy_j = std::fmod(*sample.energy_j, 20'000); };
  const auto stall = [](Sample& sample) { sample.energy_j = 7; };
  for (const LevelData& data :
       {with_samples(metered_level(), {-99, 999}, wrap), with_samples(metered_level(), {100, 999}, stall)}) {
    const LevelResult result = analyze_level(data, {});
    EXPECT_TRUE(result.valid());
    EXPECT_NEAR(result.energy->joules, joules, 0.003 * joules);
  }
}

TEST(Readings, AreCheckedFromATraceAndACountOfTokensAlone) {
  const Span span{60, 160};
  const DeviceTrace trace = with_power(flat_log(500), {100, 110}, 0).devices[0];
  const DeviceEnergy energy = device_energy(trace, {}, span);
  stats::Curve tokens;
  tokens.add(0, 0);
  tokens.add(200, 1000);
  const std::vector<ReadingFault> faults = reading_faults(energy, span, {tokens});
  ASSERT_EQ(faults.size(), 1U);
  EXPECT_NEAR(faults[0].doubtful_j, 5000, 1);
  EXPECT_TRUE(spoil_energy(faults, energy, span));
}

}  // namespace
}  // namespace tokwatt::analysis::spoilt
