#pragma once

#include "base/shell.hpp"
#include "planner/engines/vllm.hpp"
#include "planner/request.hpp"
#include "planner/search/commands.hpp"
#include "planner/serving.hpp"

namespace tokwatt::planner {

using tokwatt::command_line;

}  // namespace tokwatt::planner
