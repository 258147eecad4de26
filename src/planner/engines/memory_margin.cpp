#include "planner/engines/memory_margin.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "planner/engines/vllm.hpp"

namespace tokwatt::planner {
namespace {

/// vLLM 0.20 began to take CUDA graphs from the pool, and to hold max_num_seqs to its blocks.
bool counts_graphs(const Settings& settings) { return !is_older_than(settings, 20); }

MemoryMap with_margin(const Deployment& deployment, const Constants& constants) {
  constexpr double fixed_gib = 0.5;
  constexpr double share_of_weights = 0.005;
  MemoryMap memory = memory_map(deployment, constants);
  const double graphs_gib =
      counts_graphs(deployment.settings) && !memory.worst.graphs_from_pool ? memory.worst.cuda_graph_gib : 0;
  const double margin_gib = graphs_gib + fixed_gib + share_of_weights * memory.worst.weights_gib;
  const double kept = memory.worst.kv_pool_gib > margin_gib ? 1 - margin_gib / memory.worst.kv_pool_gib : 0;
  memory.worst.kv_pool_gib *= kept;
  memory.pool_bytes *= kept;
  return memory;
}

/// An engine that sets every sequence's recurrent state aside as it starts must leave room for the KV cache too. The
/// split is SGLang's default: 0.9 bytes of state for each byte of cache.
double preallocated_states(const Deployment& deployment, const MemoryMap& memory) {
  constexpr double share_for_state = 0.9 / 1.9;
  return std::floor(share_for_state * memory.pool_bytes / cache_bytes(deployment, 0));
}

/// Each sequence needs a block. One block is a recurrent state for each layer of a group, and the layers of each kind
/// are cut into groups as large as the rarer kind. Nothing for a model, or a release, with no such rule.
std::optional<double> state_blocks(const Deployment& deployment, const MemoryMap& memory) {
  if (!deployment.model.has_recurrent_state() || !counts_graphs(deployment.settings)) return std::nullopt;
  if (engine_of(deployment).preallocates_state) return std::floor(memory.pool_bytes / cache_bytes(deployment, 0));
  double state_layers = 0;
  double attention_layers = deployment.settings.mtp > 0 ? 1 : 0;
  double state_bytes = 0;
  for (const catalog::LayerGroup& group : deployment.model.layers) {
    if (group.attention.kind == catalog::Mixer::none) continue;
    (group.attention.state_bytes > 0 ? state_layers : attention_layers) += group.count;
    state_bytes = std::max(state_bytes, group.attention.state_bytes / deployment.layout.tp);
  }
  const auto [fewer, more] = std::minmax(state_layers, attention_layers);
  const double group_layers = fewer == 0 || more < 1.5 * fewer ? more : fewer;
  const double on_a_stage = std::ceil(group_layers / deployment.layout.pp);
  return std::floor(std::max(memory.worst.kv_pool_gib, 0.0) * gib / (on_a_stage * state_bytes));
}

bool has_blocks_to_spare(const Deployment& deployment, const Constants& constants) {
  // A state is padded to a whole number of attention blocks.
  constexpr double padding = 1.1;
  const MemoryMap memory = with_margin(deployment, constants);
  if (engine_of(deployment).preallocates_state && deployment.model.has_recurrent_state())
    return deployment.settings.max_num_seqs <= preallocated_states(deployment, memory);
  const std::optional<double> blocks = state_blocks(deployment, memory);
  return !blocks || padding * deployment.settings.max_num_seqs <= *blocks;
}

}  // namespace

int safe_model_len(const Deployment& deployment, const Constants& constants) {
  MemoryMap memory = with_margin(deployment, constants);
  // With prefix caching, which later releases turn on, a request may hold two more states while it is checkpointed.
  for (const catalog::LayerGroup& group : deployment.model.layers)
    memory.pool_bytes -= 2 * group.count * group.attention.state_bytes / deployment.layout.tp;
  return longest_model_len(deployment, memory);
}

int safe_num_seqs(Deployment deployment, const Constants& constants) {
  int& seqs = deployment.settings.max_num_seqs;
  if (has_blocks_to_spare(deployment, constants)) return seqs;
  // Fewer sequences also leave a larger pool, since the sampler needs less.
  int safe = 1;
  for (int too_many = seqs; too_many - safe > 1;) {
    seqs = (safe + too_many) / 2;
    (has_blocks_to_spare(deployment, constants) ? safe : too_many) = seqs;
  }
  constexpr int graph_step = 8;
  return safe < graph_step ? safe : safe - safe % graph_step;
}

std::optional<std::string> num_seqs_refusal(const Deployment& deployment, const MemoryMap& memory) {
  const std::optional<double> blocks = state_blocks(deployment, memory);
  if (!blocks || deployment.settings.max_num_seqs <= *blocks) return std::nullopt;
  return formatted("--max-num-seqs {} is more than the {} blocks of recurrent state that the KV pool holds",
                   deployment.settings.max_num_seqs, *blocks);
}

std::optional<std::string> memory_doubt(const Deployment& deployment, const Constants& constants) {
  const Settings& settings = deployment.settings;
  if (safe_model_len(deployment, constants) < settings.max_model_len) {
    return formatted("One request of {} tokens fits only without a margin for CUDA graphs and the pool's error",
                     settings.max_model_len);
  }
  if (has_blocks_to_spare(deployment, constants)) return std::nullopt;
  return formatted("--max-num-seqs {} is close to the pool's blocks of recurrent state; {} would leave a margin",
                   settings.max_num_seqs, safe_num_seqs(deployment, constants));
}

}  // namespace tokwatt::planner
