#pragma once

#include "planner/plan.hpp"
#include "planner/search/compare.hpp"
