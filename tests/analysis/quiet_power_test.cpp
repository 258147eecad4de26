#include "analysis/spoilt_level.hpp"
#include "analysis/stretches.hpp"

namespace tokwatt::analysis::spoilt {
namespace {

LevelData sparse_level(std::uint64_t seed, double rate = 0.3) {
  return level_of({.rate = rate, .seconds = 700}, 100, 1, seed);
}

/// The GPU served them all, but the chosen requests were another client's.
template <typename Chosen>
LevelData with_foreign_requests(LevelData data, Chosen chosen) {
  std::erase_if(data.requests, chosen);
  data.tokens.clear();
  data.tokens_recorded = false;
  return data;
}

LevelData shared_level(std::uint64_t seed) {
  return with_foreign_requests(sparse_level(seed), [](const Request& request) { return request.id % 8 == 0; });
}

/// As nvidia-smi logs it: the average of a second, once a second.
LevelData with_slow_power_only(LevelData data) {
  std::vector<Sample> kept;
  for (std::size_t at = 0; at < data.devices[0].samples.size(); at += 10)
    kept.push_back({.time_s = data.devices[0].samples[at].time_s, .power_w = data.devices[0].samples[at].power_w});
  data.devices[0].samples = std::move(kept);
  return data;
}

void expect_no_sign_of_others(const LevelData& data) {
  for (const LevelData& read : {data, with_slow_power_only(data)}) {
    EXPECT_EQ(verdict_on("no_other_client", read), Verdict::unchecked);
    EXPECT_FALSE(warns("work_between_requests", read));
  }
}

TEST(QuietPower, ShowsAnotherClientOfAServerWithNoMetrics) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    expect_no_sign_of_others(sparse_level(seed));
    EXPECT_EQ(verdict_on("no_other_client", shared_level(seed)), Verdict::failed);
    EXPECT_EQ(verdict_on("no_other_client", with_slow_power_only(shared_level(seed))), Verdict::failed);
  }
}

TEST(QuietPower, OnlyWarnsOfOneRequest) {
  const LevelData whole = sparse_level(1);
  const std::vector<Span> open = open_stretches(whole);
  std::size_t at = open.size() / 2;
  while (open.at(at).seconds() > 2 || open[at].from_s - open[at - 1].to_s < 3) ++at;
  const LevelData data =
      with_foreign_requests(whole, [&](const Request& request) { return request.due_s == open[at].from_s; });
  EXPECT_EQ(verdict_on("no_other_client", data), Verdict::unchecked);
  EXPECT_TRUE(warns("work_between_requests", data));
}

TEST(QuietPower, IsNotABoardThatLingers) {
  LevelData data = sparse_level(1, 0.15);
  const std::vector<Span> open = open_stretches(data);
  double joules = 0;
  for (Sample& sample : data.devices[0].samples) {
    const bool high = std::ranges::any_of(open, [&](const Span& stretch) {
      return Span{stretch.from_s, stretch.to_s + std::fmod(stretch.to_s, 6)}.holds(sample.time_s);
    });
    sample.power_w = sample.instant_power_w = high ? 300.0F : 60.0F;
    sample.energy_j = joules += 0.1 * *sample.power_w;
  }
  expect_no_sign_of_others(data);
}

TEST(QuietPower, IsNotASensorOnAnotherClock) {
  for (const double offset_s : {-20.0, -3.0, -2.5, -2.0, -1.8, -1.6, -1.0, -0.5, 0.5, 1.0, 1.6, 2.0, 3.0, 20.0}) {
    for (const int tokens : {40, 256, 600, 1000}) {
      SCOPED_TRACE(testing::Message() << offset_s << " s, " << tokens << " tokens");
      LevelData data = level_of({.rate = 0.3, .mean_output_tokens = tokens, .seconds = 400}, 50);
      for (Sample& sample : data.devices[0].samples) sample.time_s += offset_s;
      expect_no_sign_of_others(data);
    }
  }
}

TEST(QuietPower, IsNotAStaleReading) {
  for (const std::size_t readings_held : {20, 50, 300}) {
    LevelData data = sparse_level(1);
    std::vector<Sample>& samples = data.devices[0].samples;
    for (std::size_t at = 0; at < samples.size(); ++at)
      samples[at] = {.time_s = samples[at].time_s, .power_w = samples[at - at % readings_held].power_w};
    expect_no_sign_of_others(data);
  }
}

TEST(QuietPower, IsNotARequestThatTheClientGaveUp) {
  LevelData data = shared_level(1);
  data.requests.front().outcome = Outcome::failed;
  expect_no_sign_of_others(data);
}

}  // namespace
}  // namespace tokwatt::analysis::spoilt
