#pragma once

#include <optional>
#include <string>

#include "analysis/result.hpp"

namespace tokwatt::analysis {

/// Every figure of a level, and its verdict. With `span`, just that span, as one window.
/// A level with no warm-up and no windows that did end (a capture's) gets both from the gate.
LevelResult analyze_level(const LevelData& data, const RunInfo& info, std::optional<Span> span = std::nullopt);

struct LevelTrial {
  bool keeps_up = false;       ///< the queue is not growing, and at most 1 % of requests failed
  bool meets_targets = false;  ///< true when there are none
  std::string detail;
  [[nodiscard]] bool sustained() const { return keeps_up && meets_targets; }
};

using Trial = LevelTrial;  ///< its name in 0.1.0

/// Whether the server sustained the requests that were due in `span`. Ask after the drain: an open request is a
/// failure.
LevelTrial judge_trial(const LevelData& data, Span span, const Targets& targets);

}  // namespace tokwatt::analysis
