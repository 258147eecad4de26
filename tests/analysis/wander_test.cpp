#include <gtest/gtest.h>

#include "support/protocol_replay.hpp"
#include "support/simulated_level.hpp"

namespace tokwatt::analysis {
namespace {

constexpr Span warm_window{270, 300};

TEST(Wander, TheIntervalHoldsTheLongRunFigureOnARestlessHost) {
  constexpr int runs = 60;
  const support::Scenario scenario{.seconds = warm_window.to_s, .gpu = {.ambient_wander_c = 3}};
  const double truth = support::true_j_per_token(scenario, 10'000);
  int covered = 0;
  int covered_without = 0;
  for (int seed = 0; seed < runs; ++seed) {
    const LevelData data = support::simulated_level(scenario, seed);
    covered += support::holds(*support::at_rate(data, warm_window), truth) ? 1 : 0;
    covered_without += support::holds(*support::at_rate(data, warm_window, {.drift = false}), truth) ? 1 : 0;
  }
  EXPECT_GE(covered, 0.93 * runs);
  EXPECT_LT(covered_without, 0.85 * runs);
}

TEST(Wander, ACalmHostPaysLessThanARestlessOne) {
  const auto half_width = [](double wander_c) {
    constexpr int runs = 5;
    double sum = 0;
    for (int seed = 0; seed < runs; ++seed) {
      const LevelData data = support::simulated_level({.seconds = 300, .gpu = {.ambient_wander_c = wander_c}}, seed);
      sum += support::at_rate(data, warm_window)->relative_half_width();
    }
    return sum / runs;
  };
  EXPECT_LT(half_width(0), 0.008);
  EXPECT_GT(half_width(3), 0.011);
}

TEST(Wander, PowerThatIsPinnedAtItsCapClaimsNoCertainty) {
  const LevelData data = support::simulated_level({.seconds = 300, .gpu = {.power_limit_w = 400}}, 1);
  EXPECT_GT(support::at_rate(data, {120, 300})->relative_half_width(), 0.002);
}

}  // namespace
}  // namespace tokwatt::analysis
