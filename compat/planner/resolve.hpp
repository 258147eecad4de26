#pragma once

#include "planner/constant_set.hpp"
#include "planner/request.hpp"
#include "planner/search/resolve.hpp"
#include "planner/serving.hpp"
