#pragma once

#include <string>
#include <vector>

#include "analysis/result.hpp"

namespace tokwatt::analysis {

struct MeasuredLevel {
  const LevelResult* result;
  std::string settings_in_force_json;
};

struct WorkloadDifference {
  std::string subject;
  std::string text;  ///< "input length (256 and 64 tokens)"
};

/// How the requests of two levels at one rate or concurrency differ, as far as their recordings show.
std::vector<WorkloadDifference> workload_differences(const MeasuredLevel& a, const MeasuredLevel& b);

}  // namespace tokwatt::analysis
