#include <gtest/gtest.h>

#include "watch/energy_split.hpp"
#include "watch/seen_workload.hpp"
#include "watch/virtual_watch.hpp"

namespace tokwatt::watch {
namespace {

EnergySplit split_of(const Ledger& ledger, std::optional<double> idle_power_w = std::nullopt) {
  return split_energy(ledger.totals(), ledger.blocks(), ledger.update_period_s(), idle_power_w);
}

bool holds(const std::optional<analysis::Interval>& interval, double truth) {
  return interval && interval->low <= truth && truth <= interval->high;
}

TEST(EnergySplit, ItsIntervalsHoldAKnownCostThroughNoiseThatDrifts) {
  int held = 0;
  double squares = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    stats::Random random(seed);
    Totals totals;
    std::vector<Totals> blocks;
    double drift_w = 0;
    for (int block = 0; block < 400; ++block) {
      const Work work{.input_tokens = 30'000 * random.uniform(), .output_tokens = 500 + 2000 * random.uniform()};
      drift_w = 0.95 * drift_w + 10 * (random.uniform() - 0.5);
      const double joules = 5 * (300 + drift_w) + 0.02 * work.input_tokens + 0.1 * work.output_tokens;
      totals.add(blocks.emplace_back(Totals{.seconds = 5, .joules = joules, .work = work, .busy_s = 5}));
    }
    const auto cost = split_energy(totals, blocks, 0.1, std::nullopt).j_per_uncached_input_token;
    held += holds(cost, 0.02) ? 1 : 0;
    squares += std::pow(cost.value().value / 0.02 - 1, 2);
  }
  EXPECT_GE(held, 93);
  EXPECT_LT(std::sqrt(squares / 100), 0.06);
}

TEST(EnergySplit, InputsPartIsWhatShorterPromptsWouldSave) {
  const auto watch_with = [](double prompt_scale) {
    auto watch = std::make_unique<VirtualWatch>();
    offer_changing_traffic(*watch, 2400, 7, prompt_scale);
    watch->end_at(2400);
    return watch;
  };
  const auto whole = watch_with(1);
  const auto half = watch_with(0.5);
  const Totals& more = whole->watched.ledger.totals();
  const Totals& less = half->watched.ledger.totals();
  const EnergySplit split = split_of(whole->watched.ledger);
  const double saved_j = (more.joules - less.joules) / (more.work.input_tokens - less.work.input_tokens);
  EXPECT_TRUE(holds(split.j_per_uncached_input_token, saved_j))
      << saved_j << " against " << split.j_per_uncached_input_token.value().low << " to "
      << split.j_per_uncached_input_token->high;
  EXPECT_TRUE(holds(split.idle_power_w, simulator::GpuSpec{}.idle_w + 5)) << split.idle_power_w.value().value;
  EXPECT_NEAR(split.idle_joules.value().value + split.input_joules.value().value + split.output_joules.value().value,
              more.joules, 1e-3);
}

TEST(EnergySplit, IsWithheldWhereEveryRequestIsAlikeAndNoRestComes) {
  for (const bool counts_at_end : {false, true}) {
    VirtualWatch watch({.counts_at_end = counts_at_end});
    watch.offer(6, {.input = workload::Lengths::fixed(512), .output = workload::Lengths::fixed(64)});
    const Ledger& ledger = watch.end_at(600);
    const EnergySplit split = split_of(ledger);
    EXPECT_FALSE(split.idle_joules || split.input_joules || split.output_joules);
    EXPECT_EQ(split.withheld.size(), 2U);
    EXPECT_NEAR(split_of(ledger, 100).idle_joules.value().value, 60'000, 1e-3);
  }
}

TEST(Blocks, StayFewAndKeepTheirSum) {
  Blocks blocks;
  for (int second = 0; second < 100'000; ++second) blocks.add({.seconds = 1, .joules = 2});
  ASSERT_LT(blocks.whole().size(), 4096U);
  EXPECT_EQ(blocks.whole().front().seconds, blocks.whole().back().seconds);
  EXPECT_NEAR(blocks.whole().front().joules * static_cast<double>(blocks.whole().size()), 200'000, 100);
}

TEST(SeenWorkload, FindsABusyMinuteWhereverItBegins) {
  VirtualWatch watch;
  const workload::Spec spec{.output = workload::parse_lengths("30", "output")};
  watch.offer(1, spec);
  watch.run_until(90);
  watch.offer(20, spec);
  watch.run_until(150);
  watch.offer(1, spec);
  watch.end_at(300);
  std::vector<Warning> warnings;
  EXPECT_NEAR(workload_seen(watch.watched, warnings).peak_rate, 20, 2);
}

TEST(SeenWorkload, HasTheRateTheLengthsAndTheCachedShareThatWereServed) {
  VirtualWatch watch;
  const workload::Spec spec{.input = workload::parse_lengths("lognormal:1000:800", "input"),
                            .output = workload::parse_lengths("exponential:60", "output"),
                            .prefix_tokens = 1024};
  watch.offer(2, spec);
  watch.run_until(400);
  watch.offer(6, spec);
  watch.end_at(600);
  std::vector<Warning> warnings;
  const SeenWorkload seen = workload_seen(watch.watched, warnings);
  EXPECT_TRUE(warnings.empty());
  EXPECT_NEAR(seen.rate, 10 / 3.0, 0.2);
  EXPECT_NEAR(seen.peak_rate, 6.3, 0.6);
  EXPECT_NEAR(seen.prefix_len, 1024, 30);
  const workload::Lengths input = workload::parse_lengths(seen.input_len, "input");
  const workload::Lengths output = workload::parse_lengths(seen.output_len, "output");
  EXPECT_NEAR(input.mean() / spec.input.mean(), 1, 0.05);
  EXPECT_NEAR(output.mean() / spec.output.mean(), 1, 0.05);
  EXPECT_NEAR(output.quantile(0.9) / static_cast<double>(spec.output.quantile(0.9)), 1, 0.2);
}

}  // namespace
}  // namespace tokwatt::watch
