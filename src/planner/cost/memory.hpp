#pragma once

#include <vector>

#include "planner/cost/constants.hpp"
#include "planner/cost/deployment.hpp"

namespace tokwatt::planner {

inline constexpr double gib = 1024.0 * 1024 * 1024;

/// One GPU of a pipeline stage.
struct RankMemory {
  int layers = 0;
  double weights_gib = 0;
  double activations_gib = 0;
  double non_torch_gib = 0;
  double cuda_graph_gib = 0;
  double kv_pool_gib = 0;         ///< negative by as much as the rest overflows
  bool graphs_from_pool = false;  ///< or else they lie beyond the server's share
};

/// Sizes are per GPU, and counts per replica.
struct MemoryMap {
  double total_gib = 0;
  double budget_gib = 0;  ///< the share that gpu_memory_utilization allows
  std::vector<RankMemory> ranks;
  RankMemory worst;                 ///< the largest of each part over the ranks, and the smallest pool
  double kv_bytes_per_token = 0;    ///< what one more token of context takes
  double kv_bytes_per_request = 0;  ///< at max_model_len, with windows and recurrent state
  double max_concurrency = 0;       ///< requests of max_model_len, as vLLM's start-up log counts them
  double kv_tokens = 0;             ///< that times max_model_len
  double pool_bytes = 0;            ///< all stages together, as far as the fullest one lets them fill

  [[nodiscard]] bool fits() const { return max_concurrency >= 1; }
};

MemoryMap memory_map(const Deployment& deployment, const Constants& constants);

/// What a request with `context` tokens takes of MemoryMap::pool_bytes.
double cache_bytes(const Deployment& deployment, double context);

/// How many requests with `context` tokens each run at once on one replica: the KV pool's limit, or max_num_seqs.
double running_limit(const Deployment& deployment, const MemoryMap& memory, double context);

/// The longest max_model_len, up to the present one, that vLLM would start with; 0 if there is none.
int longest_model_len(const Deployment& deployment, const MemoryMap& memory);

}  // namespace tokwatt::planner
