#pragma once

#include <vector>

#include "cli/command.hpp"
#include "planner/search/resolve.hpp"

namespace tokwatt::cli {

/// Adds the flags of `plan`, but for the topics that the command has no use for.
void add_plan_flags(Command& command, planner::Question& request, const std::vector<planner::Topic>& except = {});

/// With the files that the flags name, a trace among them.
planner::Inputs plan_inputs(const planner::Question& request);

}  // namespace tokwatt::cli
