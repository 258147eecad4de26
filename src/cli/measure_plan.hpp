#pragma once

#include "cli/measure_options.hpp"

// What the flags of `measure` mean. Each function throws InputError, naming the flag at fault.
namespace tokwatt::cli {

/// The phases of every level, with no load chosen yet.
run::LevelSpec level_template(const MeasureOptions& options);

/// The levels in order; none for --rate auto, which finds its own.
std::vector<run::LevelSpec> planned_levels(const MeasureOptions& options);

/// The template as a recording holds it.
Json plan_json(const run::LevelSpec& plan);

/// "12 min", or "41 min to 1 h 22 min"; empty where it cannot be known.
std::string time_needed_text(const std::vector<run::LevelSpec>& plans, double extra_s);

}  // namespace tokwatt::cli
