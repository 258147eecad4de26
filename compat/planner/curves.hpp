#pragma once

#include "planner/plan.hpp"
#include "planner/search/curves.hpp"
