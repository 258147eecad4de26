#pragma once

#include <optional>

#include "analysis/result.hpp"
#include "stats/series.hpp"

// The means that turn a level's rate into the work that it offers.
namespace tokwatt::analysis {

struct Mean {
  double value = 0;
  stats::StandardError error;
};

/// The tokens that a request yields. Unknown with fewer than two that ended.
std::optional<Mean> mean_length(const LevelData& data, Span span);

/// The turns of a conversation: 1 for requests that stand alone.
std::optional<Mean> mean_turns(const LevelData& data, Span span);

Mean times(const Mean& a, const Mean& b);
Interval times(const Interval& interval, const Mean& mean);

}  // namespace tokwatt::analysis
