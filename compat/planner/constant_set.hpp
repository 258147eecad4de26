#pragma once

#include "planner/constants.hpp"
#include "planner/search/constant_set.hpp"
#include "planner/serving.hpp"
