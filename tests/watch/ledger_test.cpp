#include <gtest/gtest.h>

#include "watch/metrics_page.hpp"
#include "watch/virtual_watch.hpp"

namespace tokwatt::watch {
namespace {

constexpr double watched_s = 300;
constexpr Span trouble{100, 160};
const workload::Spec steady{
    .input = workload::Lengths::fixed(256), .output = workload::Lengths::fixed(64), .burstiness = std::nullopt};

double j_per_token(const Ledger& ledger) { return ledger.totals().joules / ledger.totals().work.output_tokens; }

double uncounted_s(const Ledger& ledger, Cause cause) {
  return ledger.uncounted().at(static_cast<std::size_t>(cause)).seconds;
}

double true_j_per_token() {
  static const double truth = [] {
    VirtualWatch watch;
    const double before_j = watch.world.gpu().true_joules();
    watch.offer(5, steady);
    watch.run_until(watched_s);
    return (watch.world.gpu().true_joules() - before_j) / static_cast<double>(watch.world.server().generated_tokens());
  }();
  return truth;
}

/// Holds a watch of the steady load to the true J/token, and returns its ledger.
const Ledger& checked(VirtualWatch& watch, double tolerance = 0.01) {
  watch.offer(5, steady);
  const Ledger& ledger = watch.end_at(watched_s);
  EXPECT_NEAR(j_per_token(ledger) / true_j_per_token(), 1, tolerance);
  EXPECT_NEAR(ledger.seconds(), watched_s, 1e-6);
  return ledger;
}

TEST(Ledger, CountsAllOfAnUndisturbedServer) {
  for (const bool counts_at_end : {false, true}) {
    VirtualWatch watch({.counts_at_end = counts_at_end});
    const Ledger& ledger = checked(watch, 0.003);
    EXPECT_EQ(ledger.coverage(), 1);
    EXPECT_NEAR(ledger.totals().work.input_tokens, 5 * 256 * watched_s, 600);
    EXPECT_EQ(ledger.totals().work.cached_share(), 0);
  }
}

TEST(Ledger, TakesNoSwingOfTheLoadForAFault) {
  VirtualWatch watch;
  offer_changing_traffic(watch, 1200, 5);
  EXPECT_EQ(watch.end_at(1200).coverage(), 1);
}

TEST(Ledger, ASlowSensorsGlimpsesOfABurstyLoadAreNoFault) {
  VirtualWatch watch;
  watch.on_sample = [tick = 0](const Sample&) mutable { return tick++ % 20 == 0; };
  offer_changing_traffic(watch, 1200, 5);
  EXPECT_EQ(uncounted_s(watch.end_at(1200), Cause::readings), 0);
}

TEST(Ledger, LeavesOutTheEnergyOfAServersRestart) {
  VirtualWatch watch;
  watch.on_scrape = [](Scrape& scrape) {
    if (trouble.holds(scrape.time_s)) scrape.failure = "refused";
  };
  watch.world.at(150, [&] { watch.world.server().reset_counters(); });
  const Ledger& ledger = checked(watch);
  EXPECT_NEAR(uncounted_s(ledger, Cause::server), trouble.seconds() + 1, 1.5);
  EXPECT_EQ(ledger.uncounted().front().first_trouble, "server refused");
}

TEST(Ledger, CountsOnWhenAServerComesBackWithAnotherModel) {
  for (const Span outage : {trouble, Span{160, 160}}) {
    VirtualWatch watch;
    watch.on_scrape = [&](Scrape& scrape) {
      if (outage.holds(scrape.time_s)) scrape.failure = "refused";
      for (sensors::Exposed& exposed : scrape.values)
        exposed.series.labels.emplace_back("served", scrape.time_s < outage.to_s ? "old" : "new");
    };
    EXPECT_NEAR(uncounted_s(checked(watch), Cause::server), outage.seconds() + 1, 1.5);
  }
}

TEST(Ledger, ReplicasWithTheirOwnLabelsBehindOneAddressAreNotCountedNorCalledUp) {
  VirtualWatch watch;
  watch.on_scrape = [random = stats::Random(1)](Scrape& scrape) mutable {
    const std::string replica = std::to_string(scrape.time_s > 100 ? random.below(2) : 0);
    for (sensors::Exposed& exposed : scrape.values) exposed.series.labels.emplace_back("pod", replica);
  };
  const Ledger& ledger = checked(watch);
  EXPECT_NEAR(ledger.totals().seconds, 100, 10);
  EXPECT_FALSE(ledger.sources(watched_s).front().up);
}

TEST(Ledger, LeavesOutTheStepInWhichCountersWereReset) {
  // After the earlier reset, the counters climb past where they stood.
  for (const double reset_s : {200.2, 50.2}) {
    VirtualWatch watch;
    watch.world.at(reset_s, [&] { watch.world.server().reset_counters(); });
    EXPECT_EQ(uncounted_s(checked(watch), Cause::server), 1);
  }
}

TEST(Ledger, ADipOfACounterAddsNoTokens) {
  VirtualWatch watch;
  watch.on_scrape = [](Scrape& scrape) {
    for (sensors::Exposed& exposed : scrape.values) exposed.value *= Span{200, 203}.holds(scrape.time_s) ? 0.01 : 1;
  };
  EXPECT_EQ(uncounted_s(checked(watch), Cause::server), 2);
}

TEST(Ledger, NoOtherReplicasCountPassesForWork) {
  VirtualWatch moved;
  moved.on_scrape = [](Scrape& scrape) {
    for (sensors::Exposed& exposed : scrape.values) exposed.value += scrape.time_s > 200 ? 500'000 : 0;
  };
  EXPECT_EQ(uncounted_s(checked(moved), Cause::server), 1);

  VirtualWatch balanced;
  balanced.on_scrape = [random = stats::Random(1)](Scrape& scrape) mutable {
    const double ahead = scrape.time_s > 100 ? 1e5 * static_cast<double>(random.below(3)) : 0;
    for (sensors::Exposed& exposed : scrape.values) exposed.value += ahead;
  };
  EXPECT_NEAR(checked(balanced).totals().seconds, 100, 10);
}

TEST(Ledger, OneEnginesSeriesDoesNotStandForTwo) {
  VirtualWatch watch;
  watch.on_scrape = [](Scrape& scrape) {
    for (sensors::Exposed& exposed : scrape.values) exposed.value /= 2;
    for (sensors::Exposed other : trouble.holds(scrape.time_s) ? std::vector<sensors::Exposed>() : scrape.values) {
      other.series.labels.emplace_back("engine", "1");
      scrape.values.push_back(other);
    }
  };
  EXPECT_NEAR(uncounted_s(checked(watch), Cause::server), trouble.seconds(), 3);
}

TEST(Ledger, CountersThatStandStillUnderLoadAreSaidAndCatchUp) {
  VirtualWatch watch;
  watch.on_scrape = [held = Scrape{}](Scrape& scrape) mutable {
    if (!trouble.holds(scrape.time_s)) held = scrape;
    scrape.values = held.values;
  };
  EXPECT_EQ(checked(watch).coverage(), 1);
  EXPECT_EQ(warnings_of(watch.watched).at(0).code, "counters_stood_still");
}

TEST(Ledger, ACounterAtHalfThePowerLeavesNothingToBelieve) {
  VirtualWatch watch;
  watch.on_sample = [](Sample& sample) {
    sample.energy_j = *sample.energy_j / 2;
    return true;
  };
  watch.offer(5, steady);
  EXPECT_EQ(watch.end_at(60).credible_totals().seconds, 0);
}

TEST(Ledger, LeavesOutTheTokensOfASensorsOutage) {
  VirtualWatch watch;
  watch.on_sample = [](const Sample& sample) { return !trouble.holds(sample.time_s); };
  const Ledger& ledger = checked(watch);
  EXPECT_NEAR(uncounted_s(ledger, Cause::sensor), trouble.seconds() + 1, 1.5);
  EXPECT_NEAR(ledger.totals().work.output_tokens, 5 * 64 * ledger.totals().seconds, 200);
}

TEST(Ledger, FrozenReadingsCountForNoneOfTheirTime) {
  for (const bool has_counter : {true, false}) {
    VirtualWatch watch;
    watch.on_sample = [has_counter, held = Sample{}](Sample& sample) mutable {
      if (!has_counter) sample.energy_j.reset();
      if (!Span{100, 220}.holds(sample.time_s)) held = sample;
      held.time_s = sample.time_s;
      sample = held;
      return true;
    };
    EXPECT_NEAR(checked(watch).totals().seconds, watched_s - 120, 6) << has_counter;
  }
}

TEST(Ledger, ImpossibleReadingsAreLeftOut) {
  using Spoil = void (*)(Sample&);
  const Spoil spike = [](Sample& sample) { sample.power_w = trouble.holds(sample.time_s) ? 9000 : *sample.power_w; };
  const Spoil zero = [](Sample& sample) { sample.power_w = trouble.holds(sample.time_s) ? 0 : *sample.power_w; };
  for (const Spoil spoil : {spike, zero}) {
    VirtualWatch watch;
    watch.on_sample = [&](Sample& sample) {
      sample.energy_j.reset();
      sample.instant_power_w.reset();
      spoil(sample);
      return true;
    };
    EXPECT_NEAR(uncounted_s(checked(watch), Cause::readings), trouble.seconds(), 4);
  }
}

TEST(Ledger, ALeapOrAResetOfTheEnergyCounterAddsNoJoules) {
  for (const double leap_j : {3000.0, 1e7, -30'000.0}) {
    VirtualWatch watch;
    watch.on_sample = [&](Sample& sample) {
      if (sample.time_s > 100) sample.energy_j = *sample.energy_j + leap_j;
      return true;
    };
    EXPECT_GT(checked(watch).coverage(), 0.9) << leap_j;
  }
}

TEST(Ledger, ASlowExporterIsCountedUntilItGoesStale) {
  VirtualWatch watch({}, 1, 2);
  watch.on_sample = [due_s = -2.0](const Sample& sample) mutable {
    if (sample.time_s < due_s) return false;
    due_s += 10;
    return !trouble.holds(sample.time_s);
  };
  watch.offer(5, steady);
  watch.run_until(90);
  const double learning_its_period_s = uncounted_s(watch.watched.ledger, Cause::sensor);
  const Ledger& ledger = watch.end_at(watched_s);
  EXPECT_NEAR(j_per_token(ledger) / (2 * true_j_per_token()), 1, 0.01);
  EXPECT_NEAR(uncounted_s(ledger, Cause::sensor) - learning_its_period_s, trouble.seconds() + 10, 4);
}

TEST(Ledger, NothingCountsWhileOneOfSeveralServersIsDown) {
  VirtualWatch watch;
  watch.watched.ledger.expect_server("other \"one\"", 1);
  watch.on_scrape = [&](const Scrape& scrape) {
    if (scrape.time_s >= 100) watch.watched.ledger.take("other \"one\"", scrape);
  };
  watch.offer(5, steady);
  watch.run_until(50);
  EXPECT_NE(metrics_page(watch.watched, {}).find(R"(source_up{kind="server",source="other \"one\""} 0)"),
            std::string::npos);
  const Ledger& ledger = watch.end_at(watched_s);
  EXPECT_EQ(uncounted_s(ledger, Cause::server), 100);
  EXPECT_NEAR(j_per_token(ledger) / true_j_per_token(), 0.5, 0.005);
}

}  // namespace
}  // namespace tokwatt::watch
