#pragma once

#include <memory>

#include "recording/recording.hpp"

// A quick level: a minute of traffic, from which the warm J/token is projected.
namespace tokwatt::analysis {

inline constexpr double quick_level_s = 60;
/// Left out at the start, while the batch fills and the die makes its first leap. Slow requests take longer.
inline constexpr double quick_lead_s = 10;

bool is_projected(const Level& level);

/// The level as --quick would have recorded it: its first minute, and what became of the requests due in that.
LevelData first_minute(LevelData data);

/// The same for each level of a recording.
std::unique_ptr<recording::Recording> first_minutes(std::unique_ptr<recording::Recording> recording);

}  // namespace tokwatt::analysis
