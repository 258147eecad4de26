#pragma once

#include <optional>
#include <string>

#include "base/shell.hpp"
#include "planner/cost/deployment.hpp"

namespace tokwatt::planner {

/// `vllm serve` with the flags that all boxes of a server have in common. A `headless` box takes no requests itself.
CommandWords vllm_flags(const Deployment& deployment, bool headless);

/// Why no flags put the ranks on these boxes.
std::optional<std::string> placement_doubt(const Deployment& deployment);

}  // namespace tokwatt::planner
