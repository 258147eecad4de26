#pragma once

#include "planner/constants.hpp"
#include "planner/cost/stack.hpp"
#include "planner/deployment.hpp"
