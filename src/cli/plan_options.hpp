#pragma once

#include <vector>

#include "cli/command.hpp"
#include "planner/search/resolve.hpp"

namespace tokwatt::cli {

/// Adds the flags of `plan`, but for the topics that the command has no use for.
void add_plan_flags(Command& command, planner::Question& request, const std::vector<planner::Topic>& except = {});

/// --constants and --set: a shipped set by name, or a file.
planner::ConstantSet load_constants(const planner::Question& request);

/// Reads the files that the request names.
planner::Inputs load_inputs(const planner::Question& request);

}  // namespace tokwatt::cli
