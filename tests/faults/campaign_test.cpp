#include "faults/campaign.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace tokwatt::faults {
namespace {

constexpr double steady_s = 1000;

TEST(Campaign, CallsNoWrongFigureValidAndEveryFaultFreeRunValid) {
  Campaign campaign(steady_s);
  int off = 0;
  for (std::uint64_t seed = 0; seed < jobs().size(); ++seed) {
    for (const faults::Run& run : campaign.round(seed, 2)) {
      EXPECT_FALSE(run.is_miss() || run.is_seen_miss()) << run.story();
      EXPECT_TRUE(run.fault.kind != Kind::none || run.result.valid()) << run.story();
      off += run.published && run.published->is_off() ? 1 : 0;
    }
  }
  EXPECT_GT(off, 0) << "no fault was large enough to need a verdict";
}

TEST(Campaign, SeesAnotherClientInThePowerBetweenRequests) {
  const Job& job = *std::ranges::find(jobs(), "0.5 req/s, --precision", &Job::name);
  const faults::Run run =
      Campaign(steady_s).with_fault(draw_setting(job, 10'144), {Kind::other_unmetered, {338.7, 1126.6}, 0.154});
  EXPECT_TRUE(run.story().find("no_other_client: in ") != std::string::npos) << run.story();
}

TEST(Campaign, ScoresAMissWhereNothingCanRevealTheFault) {
  const Job& job = *std::ranges::find(jobs(), "1 client, 3 x 30 s", &Job::name);
  const faults::Run run = Campaign(steady_s).with_fault({&job, 1}, {Kind::sensor_gain, {-10, 1e6}, 0.1});
  EXPECT_TRUE(run.is_miss()) << run.story();
  EXPECT_NEAR(run.seen->error, 0.1, 0.002);
}

}  // namespace
}  // namespace tokwatt::faults
