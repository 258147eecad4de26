#pragma once

#include <vector>

#include "run/level_spec.hpp"
#include "run/patch.hpp"

// What the flags of `measure` say of its levels. Each takes a patch with its defaults, and throws InputError.
namespace tokwatt::run {

/// The phases of every level, with no load chosen yet.
LevelSpec level_pattern(const RunPatch& patch);

/// The levels in order; none for --rate auto, which finds its own, or if no load is chosen.
std::vector<LevelSpec> levels_from(const RunPatch& patch, const LevelSpec& pattern);

}  // namespace tokwatt::run
