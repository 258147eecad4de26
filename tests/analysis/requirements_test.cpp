#include <gtest/gtest.h>

#include <cmath>

#include "analysis/requirement_checks.hpp"
#include "stats/random.hpp"

namespace tokwatt::analysis {
namespace {

/// Runs that scatter by 0.3 %, as the simulated GPU's do, and whose own intervals say so.
DiffSide scattered_side(stats::Random& random, double j_per_token, int runs = 3) {
  DiffSide side;
  for (int run = 0; run < runs; ++run) {
    const double value = j_per_token * (1 + 0.003 * random.normal());
    LevelResult& level = side.levels.emplace_back();
    level.level.traffic.rate = 20;
    level.windows.emplace_back();
    level.energy.emplace().at_rate.j_per_token = Interval{value, value * 0.993, value * 1.007};
  }
  return side;
}

Check two_percent_gate(stats::Random& random, double factor, int runs = 3) {
  const DiffSide a = scattered_side(random, 0.1, runs);
  const DiffSide b = scattered_side(random, 0.1 * factor, runs);
  return check_diff({requirement_from("j_per_token<=+2%")}, a, b, {}).at(0);
}

int passes_of_200(double factor) {
  stats::Random random(1);
  int passes = 0;
  for (int pair = 0; pair < 200; ++pair) passes += two_percent_gate(random, factor).decision == Decision::passed;
  return passes;
}

TEST(Requirements, ARegressionOfTwiceTheLimitNeverPasses) { EXPECT_EQ(passes_of_200(1.04), 0); }

TEST(Requirements, NoChangeNearlyAlwaysPasses) { EXPECT_GE(passes_of_200(1), 180); }

TEST(Requirements, AChangeAtTheLimitPassesAtMostOneTimeInForty) { EXPECT_LE(passes_of_200(1.02), 5); }

TEST(Requirements, TheRunsAskedForDecideAFigureThatStays) {
  const auto check_with = [](int runs) {
    stats::Random random(1);
    DiffSide a = scattered_side(random, 0.1, 1);
    a.levels.resize(runs, a.levels.front());
    DiffSide b = a;
    for (LevelResult& level : b.levels)
      level.energy->at_rate.j_per_token = level.energy->at_rate.j_per_token->scaled(1.017);
    return check_diff({requirement_from("j_per_token <= +2 %")}, a, b, {}).at(0);
  };
  const Check first = check_with(3);
  ASSERT_EQ(first.decision, Decision::undecided);
  ASSERT_GT(first.more_runs, 1);
  EXPECT_EQ(check_with(3 + *first.more_runs).decision, Decision::passed);
  EXPECT_EQ(check_with(2 + *first.more_runs).decision, Decision::undecided);
}

TEST(Requirements, ARunWithoutTheFigureIsNotPassedOver) {
  stats::Random random(1);
  const DiffSide a = scattered_side(random, 0.1);
  DiffSide b = scattered_side(random, 0.05);
  b.levels.back().energy.reset();
  EXPECT_EQ(check_diff({requirement_from("j_per_token<=+2%")}, a, b, {}).at(0).decision, Decision::failed);
}

}  // namespace
}  // namespace tokwatt::analysis
