#pragma once

#include "planner/memory.hpp"
#include "planner/serving/serving.hpp"
#include "planner/step.hpp"

namespace tokwatt::planner {

using Workload = MeanLoad;

}  // namespace tokwatt::planner
