#pragma once

#include "planner/compare.hpp"
#include "planner/search/recommend.hpp"
#include "planner/tails.hpp"
