#pragma once

#include <gtest/gtest.h>

#include "analysis/level.hpp"
#include "support/simulated_level.hpp"

// Healthy simulated levels, for tests that spoil them in one way and read the verdict.
namespace tokwatt::analysis::spoilt {

enum class Verdict { met, failed, unchecked };

/// It has a fixed warm-up, and the rest of its traffic in equal windows.
inline LevelData level_of(const support::Scenario& scenario, double from_s, int windows = 1, std::uint64_t seed = 1) {
  LevelData data = support::simulated_level(scenario, seed);
  data.devices[0].device.power_limit_w = scenario.gpu.power_limit_w;
  data.level.warmup = Warmup{WarmupOutcome::fixed, from_s};
  const double window_s = (scenario.seconds - from_s) / windows;
  for (int at = 0; at < windows; ++at)
    data.level.windows.push_back({from_s + at * window_s, from_s + (at + 1) * window_s});
  return data;
}

inline Verdict verdict_on(const std::string& name, const LevelResult& result) {
  const auto condition = std::ranges::find(result.conditions, name, &Condition::name);
  if (condition != result.conditions.end()) return condition->met ? Verdict::met : Verdict::failed;
  EXPECT_EQ(std::ranges::count(result.unchecked, name, &Unchecked::name), 1) << name;
  return Verdict::unchecked;
}

inline Verdict verdict_on(const std::string& name, const LevelData& data) {
  return verdict_on(name, analyze_level(data, {}));
}

inline bool warns(const std::string& code, const LevelData& data) {
  return std::ranges::count(analyze_level(data, {}).warnings, code, &Warning::code) > 0;
}

/// The server stands still: whatever it would have done from then on comes later.
inline LevelData with_hang(LevelData data, Span hang) {
  const auto later_s = [&](double time_s) { return time_s > hang.from_s ? time_s + hang.seconds() : time_s; };
  for (Request& request : data.requests) {
    request.due_s = later_s(request.due_s);
    for (Compact<double>* time_s : {&request.sent_s, &request.first_token_s, &request.last_token_s, &request.done_s})
      *time_s = later_s(**time_s);
  }
  for (TokenBin& bin : data.tokens) bin.bin = std::llround(later_s(token_bin_s * (bin.bin + 0.01)) / token_bin_s);
  return data;
}

}  // namespace tokwatt::analysis::spoilt
