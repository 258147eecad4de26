#pragma once

#include <string_view>

/// The files of data/calibration.
namespace tokwatt::planner::embedded {

std::string_view default_json();
std::string_view reference_json();
std::string_view calculator_models_json();
std::string_view calculator_csv();
std::string_view serving_csv();
std::string_view engines_csv();
std::string_view memory_csv();
std::string_view vllm_h100_served_csv();

}  // namespace tokwatt::planner::embedded
