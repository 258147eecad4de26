#pragma once

#include "planner/cost/step.hpp"
#include "planner/network.hpp"
#include "planner/stack.hpp"

namespace tokwatt::planner {

using Engine = StepModel;

}  // namespace tokwatt::planner
