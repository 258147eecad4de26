#pragma once

#include "planner/constants.hpp"
#include "planner/cost/memory.hpp"
#include "planner/deployment.hpp"
