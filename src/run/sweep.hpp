#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "run/level_runner.hpp"

namespace tokwatt::run {

/// A run's steps in order. Those that an earlier process finished are not measured again, which is all that resuming
/// takes.
class Sweep {
 public:
  /// `recorded` are the levels that the run in `folder` holds already.
  Sweep(std::filesystem::path folder, const std::vector<Level>& recorded);

  [[nodiscard]] bool finished(int step) const { return finished_.contains(step); }
  /// Whether this process has.
  [[nodiscard]] bool began_a_level() const { return began_a_level_; }
  /// The level of the plan's step: as it was finished before, or measured now.
  Level take(LevelRunner& runner, const LevelSpec& plan);
  [[nodiscard]] LevelData read(const Level& level) const;
  /// The segment for the next start of the instruments.
  [[nodiscard]] int next_segment() const { return next_segment_; }
  void begin_segment() { ++next_segment_; }

 private:
  std::filesystem::path folder_;
  std::map<int, Level> finished_;
  bool began_a_level_ = false;
  int next_index_ = 0;
  int next_segment_ = 0;
};

}  // namespace tokwatt::run
