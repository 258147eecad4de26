#include <gtest/gtest.h>

#include <cmath>

#include "tune/search.hpp"
#include "tune/seeded_case.hpp"
#include "tune/tail.hpp"

namespace tokwatt::tune {
namespace {

Trial screened(int variant, double j_per_token, double strain = 0.5) {
  Trial trial{{{variant}}, analysis::LevelResult()};
  trial.j_per_token = {j_per_token};
  trial.strain = strain;
  trial.keeps_up = true;
  trial.meets_targets = strain <= 1;
  return trial;
}

/// Variant = a + 3 b.
Space two_flags() { return {.serve = {"serve"}, .varied = varied_from({"a=1,2", "b=1,2"}, {})}; }

TEST(Ordering, KeepsAValueThatHelpedAndShunsOneThatFailed) {
  const std::vector<Trial> trials{screened(0, 1), screened(1, 0.8), failed_trial(two_flags(), 2, "no memory")};
  EXPECT_EQ(most_promising_variant(two_flags(), trials, 0, {}), 1 + 3);
}

TEST(Ordering, FollowsTheForecastOnceTheTrialsHaveScaledIt) {
  // By itself it expects every variant to miss the targets tenfold, and 8 to use the least energy.
  const Forecast forecast = [](Candidate candidate) {
    return Outlook{-0.1 * candidate.variant, std::log(candidate.variant == 8 ? 30 : 10)};
  };
  EXPECT_EQ(most_promising_variant(two_flags(), {screened(0, 1, 0.2)}, 0, forecast), 8);
  EXPECT_EQ(most_promising_variant(two_flags(), {screened(0, 1, 0.9)}, 0, forecast), 7);
}

TEST(Search, KeepsTimeToConfirmAndStartsNoTrialThatWouldTakeIt) {
  const Registration registered{two_flags(), {.budget_s = 1000, .repeats = 1}};
  const std::vector<Trial> trials{screened(0, 1), screened(1, 0.8)};
  const auto stage_with = [&](double left_s) {
    return next_step(registered, {}, trials, {.left_s = left_s, .screen_s = 60, .warmed_s = 100, .start_s = 50})
        .value()
        .stage;
  };
  EXPECT_EQ(stage_with(300 + 110), Stage::screen);
  EXPECT_EQ(stage_with(300 + 109), Stage::confirm);
}

TEST(Search, KeepsTimeForASecondAttemptOnceItHasRefinedFiveTimes) {
  Registration registered{two_flags(), {.budget_s = 2000, .repeats = 1}};
  registered.space.add_limits({300, 700}, 700);
  const auto left_with = [&](double left_s) {
    return Budget(registered, {}, {.left_s = left_s, .screen_s = 60, .warmed_s = 100}).refinements_left(false);
  };
  EXPECT_EQ(left_with(200 + 300), 3);
  EXPECT_EQ(left_with(200 + 900), 5);
  EXPECT_EQ(left_with(200 + 400 + 700), 7);
}

TEST(Tail, FindsTheBurstThatMostRunsMissAndWidensItsMarginForIt) {
  stats::Random random(1);
  std::vector<float> calm(6000);
  for (float& value : calm) value = static_cast<float>(random.exponential(1));
  std::vector<float> bursty = calm;
  std::ranges::sort(bursty);
  const auto estimate_of = [](const std::vector<float>& values) {
    Tail tail;
    for (std::size_t run = 0; run < 6; ++run) tail.add(std::span(values).subspan(1000 * run, 1000), 1);
    return tail.estimate(0.99);
  };
  EXPECT_NEAR(estimate_of(calm).likely, std::log(100) - 1, 0.25);
  EXPECT_EQ(estimate_of(bursty).likely, estimate_of(calm).likely);
  EXPECT_GT(estimate_of(bursty).margin, 8 * estimate_of(calm).margin);
}

// `./dev bench tune` has these two at full size.
TEST(Tune, ComesNearTheBestOfAnExhaustiveGrid) {
  const cases::Case one{.seed = 1,
                        .load = {.rate = 5, .input_tokens = 512, .mean_output_tokens = 64, .output_spread = 0.5},
                        .targets = {.ttft_ms = 300, .tpot_ms = 13}};
  const cases::Score score = cases::score(one, 300);
  EXPECT_LE(score.trials, 20);
  EXPECT_LT(score.excess, 0.03);
  EXPECT_TRUE(score.meets_afresh);
  EXPECT_EQ(score.pick.max_num_seqs, cases::Setting().max_num_seqs) << "a flag that makes no difference is left alone";
  EXPECT_GT(score.true_saving, 0.1);
  EXPECT_TRUE(score.covers());
}

TEST(Tune, ClaimsNothingWhereNoSettingDiffersThoughAScreenLooksBetter) {
  int confirmed = 0;
  for (std::uint64_t seed = 1; seed <= 7; seed += 2) {
    const Conclusion conclusion = cases::tuned(cases::asked_in_vain(seed));
    EXPECT_EQ(conclusion.verdict, Verdict::no_saving) << seed;
    EXPECT_EQ(conclusion.best()->candidate, conclusion.space.baseline());
    confirmed += conclusion.finalist ? 1 : 0;
  }
  EXPECT_GE(confirmed, 2);
}

}  // namespace
}  // namespace tokwatt::tune
