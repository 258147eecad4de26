#pragma once

#include "analysis/metering.hpp"
#include "analysis/result.hpp"

// From a level's first minute to its warm J/token. docs/method.md gives the model.
namespace tokwatt::analysis {

/// Moves `energy.at_rate`, which was measured over the result's window, to where the dies are heading, and widens its
/// interval by the error of that. If that cannot be done, withdraws it and says why.
void project_to_warm(Energy& energy, const LevelResult& result, const LevelData& data, const Metering& metering);

/// The condition that a quick level's figure could be projected.
void judge_projection(LevelResult& result, const LevelData& data);

}  // namespace tokwatt::analysis
