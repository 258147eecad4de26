#pragma once

#include "planner/layouts.hpp"
#include "planner/search/plan.hpp"
