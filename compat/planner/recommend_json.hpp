#pragma once

#include "planner/api/recommend_json.hpp"
#include "planner/recommend.hpp"
