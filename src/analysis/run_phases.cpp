#include "analysis/run_phases.hpp"

#include <algorithm>

namespace tokwatt::analysis {

RunPhases::RunPhases(const std::vector<Level>& recorded, const RunResult& result) {
  const auto index_of = [](const LevelResult& one) { return one.level.index; };
  for (const Level& level : recorded) {
    if (const auto counted = std::ranges::find(result.levels, level.index, index_of); counted != result.levels.end()) {
      parts_.push_back({counted->level, ""});
    } else {
      parts_.push_back({level, std::ranges::count(result.search, level.index, index_of) > 0 ? "search" : "left_out"});
    }
  }
}

PlaceInRun RunPhases::in_level(int index, double time_s) const {
  const auto& [level, throughout] =
      *std::ranges::lower_bound(parts_, index, {}, [](const Part& part) { return part.level.index; });
  if (!throughout.empty()) return {index, throughout};
  const auto after = std::ranges::upper_bound(level.windows, time_s, {}, &Span::from_s);
  if (after == level.windows.begin())
    return {index, level.warmup && time_s >= level.start_s + level.warmup->seconds ? "ramp" : "warmup"};
  if (time_s >= level.windows.back().to_s) return {index, "drain"};
  return {index, "window", static_cast<int>(after - level.windows.begin()) - 1};
}

PlaceInRun RunPhases::at(double time_s) const {
  const auto next = std::ranges::upper_bound(parts_, time_s, {}, [](const Part& part) { return part.level.start_s; });
  if (next != parts_.end() && next->level.idle && next->level.idle->holds(time_s)) return {.phase = "idle"};
  if (next == parts_.begin()) return {.phase = "pause"};
  const Level& level = std::prev(next)->level;
  const PlaceInRun place = in_level(level.index, time_s);
  return !place.window && time_s > level.drained_s.value_or(time_s) ? PlaceInRun{.phase = "pause"} : place;
}

}  // namespace tokwatt::analysis
