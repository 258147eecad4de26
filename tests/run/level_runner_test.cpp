#include "run/level_runner.hpp"

#include <gtest/gtest.h>

#include "analysis/run.hpp"
#include "load/generators.hpp"
#include "run/rate_search.hpp"
#include "simulator/world.hpp"
#include "support/simulated_level.hpp"

namespace tokwatt::run {
namespace {

/// The runner, the real load generator and the real store, around the simulated server in virtual time.
class Bench {
 public:
  explicit Bench(const simulator::GpuSpec& gpu = {}, const Observer& observer = {})
      : folder_(fresh_folder()),
        world_({}, gpu, 1, -10 - lead_in_s),
        load_(load::make_load(world_, {}, {.spec = {.seed = 7}, .model = simulator::model_name})),
        writer_(recording::RunWriter::create(folder_, {.simulated = true, .devices = world_.devices()})),
        runner({world_, *load_, world_, 60}, writer_, observer, 0, 10) {}
  ~Bench() { std::filesystem::remove_all(folder_); }

  [[nodiscard]] analysis::RunResult result() const {
    return analysis::analyze_recording(*recording::open_recording(folder_));
  }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  static std::filesystem::path fresh_folder() {
    std::string name = testing::TempDir() + "tokwatt-run-XXXXXX";
    return mkdtemp(name.data());
  }

  std::filesystem::path folder_;
  simulator::World world_;
  std::unique_ptr<load::Load> load_;
  recording::RunWriter writer_;

 public:
  LevelRunner runner;
};

TEST(LevelRunner, TheStandardLevelHasThePublishedShapeAndFindsTheTruth) {
  Bench bench;
  const Level level = bench.runner.measure({.load = {.rate = 10}}, 0);
  EXPECT_EQ(level.start_s, 0);
  EXPECT_EQ(level.arm, Arm::cold);
  ASSERT_EQ(level.warmup->outcome, WarmupOutcome::converged);
  EXPECT_GT(level.warmup->seconds, 120);
  ASSERT_EQ(level.windows.size(), 3U);
  EXPECT_DOUBLE_EQ(level.windows.front().from_s, level.warmup->seconds + 30);
  EXPECT_DOUBLE_EQ(level.windows.back().to_s, level.warmup->seconds + 750);

  const analysis::LevelResult result = bench.result().levels.at(0);
  EXPECT_TRUE(result.valid());
  EXPECT_EQ(result.service.requests.total(), result.service.requests.ok);
  const double truth = support::true_j_per_token({.rate = 10}, 10'000);
  EXPECT_NEAR(result.energy->at_rate.j_per_token->value, truth, 0.003 * truth);
}

TEST(LevelRunner, ALevelThatFollowsAnotherIsWarmAndOpensSooner) {
  Bench bench;
  const LevelSpec plan{.load = {.rate = 5}, .window_s = 20};
  const Level first = bench.runner.measure(plan, 0);
  const Level second = bench.runner.measure(plan, 1);
  EXPECT_EQ(second.arm, Arm::warm);
  EXPECT_LT(second.start_s - *first.drained_s, 1);
  EXPECT_LT(second.warmup->seconds, first.warmup->seconds);
  EXPECT_EQ(second.idle->to_s, first.idle->to_s);
}

TEST(LevelRunner, AThrottlingDieTimesOutLoudlyAndIsStillMeasured) {
  std::string alerts;
  Bench bench({.sink_c_per_w = 0.15}, {.alert = [&](const std::string& message) { alerts += message; }});
  const Level level = bench.runner.measure({.load = {.rate = 4}, .window_s = 20}, 0);
  EXPECT_EQ(level.warmup->outcome, WarmupOutcome::timed_out);
  EXPECT_EQ(level.warmup->seconds, 900);
  EXPECT_NE(alerts.find("TIMED OUT"), std::string::npos);
  EXPECT_FALSE(bench.result().valid());
  EXPECT_TRUE(bench.result().levels.at(0).energy);
}

TEST(LevelRunner, TheColdArmWaitsForTheDieToCool) {
  Bench bench;
  const LevelSpec plan{.load = {.rate = 10}, .arm = Arm::cold, .warmup = {.fixed_s = 0}, .ramp_s = 0, .window_s = 60};
  const Level first = bench.runner.measure(plan, 0);
  const Level second = bench.runner.measure(plan, 1);
  const Sweep sweep(bench.folder(), {});
  const auto start_c = [&](const Level& level) { return *sweep.read(level).devices[0].samples.front().temperature_c; };
  EXPECT_NEAR(start_c(second), start_c(first), 1);
  EXPECT_GT(second.idle->from_s, *first.drained_s + 100);
}

TEST(LevelRunner, AnInterruptDrainsAndKeepsWhatWasMeasured) {
  double time_s = 0;
  Bench bench({}, {.show = [&](const Progress& progress) { time_s = progress.time_s; },
                   .interrupts = [&] { return time_s >= 30 ? 1 : 0; }});
  EXPECT_THROW(bench.runner.measure({.load = {.rate = 10}, .warmup = {.fixed_s = 0}, .ramp_s = 0, .window_s = 20}, 0),
               Interrupted);
  const analysis::LevelResult result = bench.result().levels.at(0);
  EXPECT_EQ(result.level.ending, Ending::interrupted);
  EXPECT_FALSE(result.valid());
  EXPECT_GT(result.service.requests.ok, 150);
  EXPECT_EQ(result.service.requests.unfinished, 0);
  EXPECT_FALSE(Sweep(bench.folder(), {result.level}).finished(0));
}

TEST(LevelRunner, RequestsGivenUpInTheDrainAreNotTheServersFault) {
  bool draining = false;
  Bench bench({}, {.show = [&](const Progress& progress) { draining = progress.phase == Phase::drain; },
                   .interrupts = [&] { return draining ? 2 : 0; }});
  EXPECT_THROW(bench.runner.measure({.load = {.rate = 10}, .warmup = {.fixed_s = 0}, .ramp_s = 0, .window_s = 5}, 0),
               Interrupted);
  const analysis::LevelResult result = bench.result().levels.at(0);
  EXPECT_GT(result.service.requests.unfinished, 1);
  EXPECT_EQ(result.level.ending, Ending::interrupted);
  EXPECT_TRUE(std::ranges::find(result.conditions, "requests_succeeded", &analysis::Condition::name)->met);
  EXPECT_FALSE(Sweep(bench.folder(), {result.level}).finished(0));
}

TEST(LevelRunner, AFixedCountIsMeasuredWhole) {
  Bench bench;
  bench.runner.measure({.load = {.rate = 10, .request_count = 50}, .warmup = {.fixed_s = 0}, .ramp_s = 0, .windows = 1},
                       0);
  const analysis::LevelResult result = bench.result().levels.at(0);
  EXPECT_EQ(result.service.requests.ok, 50);
  EXPECT_NEAR(result.service.output_tokens, 50 * 256, 1e-6);
  EXPECT_TRUE(result.valid());
}

std::vector<RateTrial> search(double capacity) {
  std::vector<RateTrial> trials;
  while (std::optional<RateTrial> trial = next_trial(trials, {})) {
    // A short trial is lucky up to a tenth beyond the capacity.
    trial->sustained = trial->rate <= capacity * (trial->confirming ? 1 : 1.1);
    trials.push_back(*trial);
  }
  return trials;
}

TEST(RateSearch, EndsOnAConfirmedRateJustBelowAnyCapacity) {
  stats::Random random(1);
  for (int round = 0; round < 200; ++round) {
    const double capacity = std::exp(random.uniform(std::log(0.05), std::log(5000)));
    const RateTrial last = search(capacity).back();
    ASSERT_TRUE(last.confirming && last.sustained) << capacity;
    EXPECT_GT(last.rate, capacity / 1.09);
  }
}

TEST(RateSearch, GivesUpOnAServerThatSustainsNothing) {
  const std::vector<RateTrial> trials = search(0);
  EXPECT_LT(trials.size(), 10U);
  EXPECT_FALSE(trials.back().sustained);
}

}  // namespace
}  // namespace tokwatt::run
