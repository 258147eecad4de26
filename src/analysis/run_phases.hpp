#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "analysis/result.hpp"

namespace tokwatt::analysis {

struct PlaceInRun {
  std::optional<int> level;  ///< Level::index
  /// idle, warmup, ramp, window, drain or pause; search for a trial of --rate auto; left_out for any other level that
  /// the result does not hold. The result's levels rest on `window` alone.
  std::string_view phase;
  std::optional<int> window;  ///< position in its level's windows
};

/// Says in which part of a run a moment falls, by the warm-ups and windows that were really analysed.
class RunPhases {
 public:
  RunPhases(const std::vector<Level>& recorded, const RunResult& result);

  /// For a request of the level with that index.
  [[nodiscard]] PlaceInRun in_level(int index, double time_s) const;
  [[nodiscard]] PlaceInRun at(double time_s) const;

 private:
  struct Part {
    Level level;
    std::string_view throughout;  ///< its one phase, if it does not count
  };
  std::vector<Part> parts_;
};

}  // namespace tokwatt::analysis
