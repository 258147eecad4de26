#pragma once

#include "planner/fit/own_observation.hpp"
#include "planner/observation.hpp"
