#include "analysis/conditions.hpp"

#include <functional>

#include "analysis/spoilt_level.hpp"

namespace tokwatt::analysis::spoilt {
namespace {

/// Ways for a recording to lack something, or to be of another kind.
const std::vector<std::function<void(LevelData&)>> lacks{
    [](LevelData& data) { data.devices.clear(); },
    [](LevelData& data) { std::ranges::for_each(data.devices, [](DeviceTrace& trace) { trace.samples.clear(); }); },
    [](LevelData& data) { std::ranges::for_each(data.devices, [](DeviceTrace& trace) { trace.idle.clear(); }); },
    [](LevelData& data) {
      std::ranges::for_each(data.devices, [](DeviceTrace& trace) {
        trace.samples.resize(std::min<std::size_t>(trace.samples.size(), 150));
      });
    },
    [](LevelData& data) { data.requests.clear(); },
    [](LevelData& data) {
      std::ranges::for_each(data.requests, [](Request& request) { request = {.due_s = request.due_s}; });
    },
    [](LevelData& data) { data.tokens.clear(); },
    [](LevelData& data) { data.tokens_recorded = false; },
    [](LevelData& data) { data.level.windows.clear(); },
    [](LevelData& data) { data.level.warmup.reset(); },
    [](LevelData& data) { data.level.warmup = {WarmupOutcome::projected, 10}; },
    [](LevelData& data) { data.level.ending = Ending::open; },
    [](LevelData& data) { data.level.traffic = {}; },
    [](LevelData& data) { data.level.traffic.concurrency = 3; },
    [](LevelData& data) { data.end_s = 12; },
    [](LevelData& data) { data.events.push_back({.message = "Lost.", .invalidates = true}); },
    [](LevelData& data) { data.processes.push_back({}); },
    [](LevelData& data) {
      for (int second = 0; second < 40; ++second) {
        const double time_s = second;
        data.metrics.push_back({time_s, "generation_tokens_total", std::fmod(1000 * time_s, 25'000)});
        data.metrics.push_back({time_s, "prompt_tokens_total", 1000 * time_s});
      }
    },
};

TEST(Conditions, EachIsListedExactlyOnceWhateverTheRecordingLacks) {
  const std::array wholes{level_of({.rate = 4, .seconds = 40}, 10, 3), level_of({.concurrency = 2, .seconds = 40}, 10)};
  stats::Random random(1);
  for (int round = 0; round < 600; ++round) {
    LevelData data = wholes[round % 2];
    for (const auto& lack : lacks) {
      if (random.uniform() < 0.15) lack(data);
    }
    const LevelResult result = analyze_level(data, {}, round % 5 == 0 ? std::optional(Span{11, 30}) : std::nullopt);
    ASSERT_EQ(result.conditions.size() + result.unchecked.size(), condition_kinds.size()) << round;
    for (const ConditionKind& kind : condition_kinds) {
      ASSERT_EQ(std::ranges::count(result.conditions, kind.name, &Condition::name) +
                    std::ranges::count(result.unchecked, kind.name, &Unchecked::name),
                1)
          << kind.name << " in round " << round;
    }
    for (const Unchecked& one : result.unchecked) ASSERT_FALSE(one.reason.empty()) << one.name;
    for (const Condition& one : result.conditions) ASSERT_EQ(one.remedy.empty(), one.met) << one.name;
  }
}

}  // namespace
}  // namespace tokwatt::analysis::spoilt
