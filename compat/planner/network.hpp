#pragma once

#include "planner/constants.hpp"
#include "planner/cost/network.hpp"
#include "planner/deployment.hpp"
