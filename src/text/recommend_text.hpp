#pragma once

#include <string>

#include "planner/search/recommend.hpp"

namespace tokwatt::text {

std::string recommend_text(const planner::Inputs& inputs, const planner::Goal& goal,
                           const planner::Recommendation& result, bool verbose);

}  // namespace tokwatt::text
