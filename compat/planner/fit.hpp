#pragma once

#include "planner/fit/fit.hpp"
#include "planner/observation.hpp"
