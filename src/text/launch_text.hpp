#pragma once

#include <string>
#include <vector>

#include "planner/engines/vllm.hpp"

namespace tokwatt::text {

/// A line for each command, under its box's number where there are several boxes.
std::string launch_text(const std::vector<planner::LaunchStep>& steps, const std::string& indent);

}  // namespace tokwatt::text
