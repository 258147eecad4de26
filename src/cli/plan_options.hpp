#pragma once

#include <vector>

#include "cli/command.hpp"
#include "planner/search/question.hpp"

namespace tokwatt::cli {

/// Adds the flags of `plan`, but for the topics that the command has no use for.
void add_plan_flags(Command& command, planner::Question& request, const std::vector<planner::Topic>& except = {});

}  // namespace tokwatt::cli
