#pragma once

#include "planner/fit/calibration.hpp"
#include "planner/observation.hpp"
