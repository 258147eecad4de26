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
  bool in_any_layout = false;       ///< then the reason has its own remedy
};

/// Nothing if vLLM would start it. Where the request leaves max_model_len open, this sets it to the model's own or,
/// failing that, to the longest that fits with a margin, provided that it holds the request's workload. An open
/// max_num_seqs is lowered likewise.
std::optional<Obstacle> settle(Deployment& deployment, const Question& request, const Constants& constants);

/// The flags to change so that a deployment starts: another layout, a lower max_model_len or max_num_seqs, or more
/// GPUs.
std::optional<Question> nearest_that_works(const Inputs& inputs, Deployment deployment);

}  // namespace tokwatt::planner
