#pragma once

#include <string>
#include <vector>

#include "planner/fit/calibration.hpp"
#include "planner/search/compare.hpp"
#include "planner/search/curves.hpp"

// The planner's answers for a terminal.
namespace tokwatt::text {

std::string plan_text(const planner::Plan& plan, const planner::ConstantSet& constants, bool verbose);
/// One deployment under several loads.
std::string plans_text(const std::vector<planner::Plan>& plans, const planner::ConstantSet& constants, bool verbose);
std::string curves_text(const planner::Curves& curves);
std::string compare_text(const planner::Comparison& comparison, const planner::Inputs& inputs, bool every_layout);
std::string calibration_text(const planner::Calibration& calibration, bool every_point);

}  // namespace tokwatt::text
