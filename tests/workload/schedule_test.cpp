#include "workload/schedule.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "stats/summary.hpp"

namespace tokwatt::workload {
namespace {

std::vector<PlannedRequest> planned(const Spec& spec, const LevelLoad& order, Share share = {}) {
  std::vector<PlannedRequest> requests;
  Schedule schedule(spec, order, share);
  while (const auto request = schedule.next()) requests.push_back(*request);
  return requests;
}

std::vector<double> gaps_of(const std::vector<PlannedRequest>& requests) {
  std::vector<double> gaps;
  for (std::size_t at = 1; at < requests.size(); ++at) gaps.push_back(requests[at].due_s - requests[at - 1].due_s);
  return gaps;
}

TEST(Schedule, GapsHaveTheRateAndTheBurstinessAsked) {
  for (const std::optional<double> shape : {std::optional(1.0), std::optional(0.25), std::optional<double>()}) {
    const std::vector<double> gaps = gaps_of(planned({.burstiness = shape}, {.rate = 20, .request_count = 40'000}));
    EXPECT_NEAR(stats::mean(gaps).value(), 0.05, 0.0015);
    EXPECT_NEAR(stats::coefficient_of_variation(gaps).value(), shape ? 1 / std::sqrt(*shape) : 0, 0.06);
  }
}

TEST(Schedule, TheSeedAndTheStepFixIt) {
  const auto gaps = [](std::uint64_t seed, int step, int level) {
    return gaps_of(planned({.seed = seed}, {.level = level, .step = step, .rate = 1, .request_count = 9}));
  };
  EXPECT_EQ(gaps(1, 0, 0), gaps(1, 0, 4));
  EXPECT_NE(gaps(1, 0, 0), gaps(2, 0, 0));
  EXPECT_NE(gaps(1, 0, 0), gaps(1, 1, 0));
}

TEST(Schedule, SharesAddUpToTheOneStream) {
  const Spec spec{.input = Lengths::uniform(1, 999)};
  for (const std::optional<int> cap : {std::optional<int>(), std::optional(2), std::optional(7)}) {
    const LevelLoad order{.rate = 5, .concurrency = cap, .request_count = 100};
    const std::vector<PlannedRequest> whole = planned(spec, order);
    std::multiset<std::int64_t> ids;
    int slots = 0;
    for (int index = 0; index < 3; ++index) {
      slots += Schedule(spec, order, {index, 3}).slots().value_or(0);
      for (const PlannedRequest& request : planned(spec, order, {index, 3})) {
        ids.insert(request.id);
        EXPECT_EQ(request.due_s, whole.at(request.id).due_s);
        EXPECT_EQ(request.input_tokens, whole.at(request.id).input_tokens);
      }
    }
    EXPECT_EQ(ids.size(), 100U);
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 100U);
    EXPECT_EQ(slots, cap.value_or(0));
  }
}

TEST(Schedule, TheStatedMeanLengthIsTheTrueOne) {
  for (const char* form : {"17", "uniform:10:30", "normal:20:30", "lognormal:20:25:60", "exponential:20"}) {
    const Spec spec{.output = parse_lengths(form, "--output-len")};
    const LevelLoad order{.concurrency = 1, .request_count = 50'000};
    std::vector<double> lengths;
    for (const PlannedRequest& request : planned(spec, order)) lengths.push_back(request.output_tokens);
    EXPECT_NEAR(stats::mean(lengths).value(), mean_lengths(spec, order).output_tokens, 0.3) << form;
    EXPECT_GE(*std::min_element(lengths.begin(), lengths.end()), 1);
  }
  EXPECT_NEAR(parse_lengths("lognormal:500:200", "").mean(), 500, 2);
  EXPECT_EQ(parse_lengths("lognormal:20:25:60", "").high(), 60);
  for (const char* bad :
       {"", "0", "-3", "1.5", "1e9", "uniform:9:2", "normal:5", "normal:5:0", "normal:50:5:9", "zipf:1:2", "normal:"}) {
    EXPECT_THROW(parse_lengths(bad, "--input-len"), InputError) << bad;
  }
}

}  // namespace
}  // namespace tokwatt::workload
