#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/search/resolve.hpp"

namespace tokwatt::planner {

/// Every TP x PP x DP that makes `gpus`; for a model with experts, with and without EP.
std::vector<Layout> all_layouts(int gpus, bool has_experts);

/// Why a deployment would not start.
struct Obstacle {
  std::string reason;
  std::optional<MemoryMap> memory;  ///< where memory is the reason
};

/// Nothing if vLLM would start it. Where the request leaves max_model_len open, this sets it to the model's own or,
/// failing that, to the longest that fits, provided that it holds the request's workload.
std::optional<Obstacle> settle(Deployment& deployment, const Question& request, const Constants& constants);

/// The flags to change so that a deployment starts: another layout, a shorter max_model_len, or more GPUs.
std::optional<Question> nearest_that_works(const Inputs& inputs, Deployment deployment);

}  // namespace tokwatt::planner
