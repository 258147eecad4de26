#pragma once

#include "planner/fit/observation.hpp"
#include "planner/resolve.hpp"
