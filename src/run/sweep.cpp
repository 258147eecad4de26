#include "run/sweep.hpp"

#include <algorithm>

#include "recording/recording.hpp"

namespace tokwatt::run {

Sweep::Sweep(std::filesystem::path folder, const std::vector<Level>& recorded) : folder_(std::move(folder)) {
  for (const Level& level : recorded) {
    next_index_ = std::max(next_index_, level.index + 1);
    next_segment_ = std::max(next_segment_, level.segment + 1);
    if (!cut_short(level)) finished_[level.step] = level;
  }
}

Level Sweep::take(LevelRunner& runner, const LevelSpec& plan) {
  const int step = plan.load.step;
  if (!finished(step)) {
    began_a_level_ = true;
    finished_.emplace(step, runner.measure(plan, next_index_++));
  }
  return finished_.at(step);
}

LevelData Sweep::read(const Level& level) const { return recording::open_recording(folder_)->read(level); }

}  // namespace tokwatt::run
