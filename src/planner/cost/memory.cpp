#include "planner/cost/memory.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "planner/cost/release.hpp"

namespace tokwatt::planner {
namespace {

using catalog::LayerGroup;

double bytes_on_rank(const catalog::Weights& weights, int tp) { return weights.bytes * weights.share(tp); }

double bytes_on_rank(const std::vector<LayerGroup>& groups, const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  double bytes = 0;
  for (const LayerGroup& group : groups) {
    for (const catalog::Weights& weights : group.dense) bytes += group.count * bytes_on_rank(weights, layout.tp);
    const double experts = group.experts.count;
    const double held = layout.ep ? std::ceil(experts / layout.expert_ranks()) : experts / layout.tp;
    bytes += group.count * held * group.experts.each.bytes * expert_padding(group.experts, deployment);
  }
  return bytes;
}

bool windowed(const catalog::Attention& attention) {
  return attention.window_tokens > 0 && attention.entries_per_token == 0;
}

/// vLLM keeps layers in equal groups of one kind, and pads the last group of the commoner kind.
double window_padding(const catalog::Model& model) {
  double window_layers = 0;
  double full_layers = 0;
  for (const LayerGroup& group : model.layers) {
    if (windowed(group.attention)) window_layers += group.count;
    if (group.attention.entries_per_token > 0) full_layers += group.count;
  }
  if (full_layers == 0 || window_layers <= full_layers) return 1;
  return std::ceil(window_layers / full_layers) * full_layers / window_layers;
}

/// A recurrent layer keeps its state once more for each draft, which may be rejected, and for the prefix cache.
double states_kept(const Settings& settings) { return 1 + settings.mtp + (settings.prefix_caching == true ? 1 : 0); }

/// One request's cache on one TP rank, over all stages. While a prompt is read, a window also holds the chunk.
double request_bytes(const Deployment& deployment, double context, double chunk_tokens = 0) {
  const double element_bytes = deployment.settings.kv_bytes_per_element;
  const int tp = deployment.layout.tp;
  const auto of_layers = [&](const LayerGroup& group) {
    const catalog::Attention& attention = group.attention;
    if (attention.state_bytes > 0) return group.count * states_kept(deployment.settings) * attention.state_bytes / tp;
    if (!windowed(attention)) return group.count * attention.bytes_kept(context, element_bytes, tp);
    const double entries = std::min(context, attention.window_tokens + chunk_tokens);
    return group.count * window_padding(deployment.model) * entries * attention.entry_bytes(element_bytes, tp);
  };
  double bytes = 0;
  for (const LayerGroup& group : deployment.model.layers) bytes += of_layers(group);
  if (deployment.settings.mtp > 0) {
    for (const LayerGroup& group : deployment.model.mtp) bytes += of_layers(group);
  }
  return std::max(bytes, 1.0);
}

double reserved_bytes(const Deployment& deployment, double model_len) {
  return request_bytes(deployment, model_len, deployment.settings.max_num_batched_tokens);
}

double growth_bytes_per_token(const Deployment& deployment) {
  constexpr double past_every_window = 1 << 24;
  const double growth = request_bytes(deployment, 2 * past_every_window) - request_bytes(deployment, past_every_window);
  // With windows alone nothing grows for good, so give what a token takes until the window is full.
  return growth > 0 ? growth / past_every_window : request_bytes(deployment, 2) - request_bytes(deployment, 1);
}

/// The widest MLP's inner size on one rank, judged by the parameters that a token meets in its layer.
double inner_width(const Deployment& deployment) {
  constexpr double matrices = 3;
  double parameters = 0;
  for (const LayerGroup& group : deployment.model.layers) parameters = std::max(parameters, group.active_parameters());
  return parameters / (matrices * deployment.model.hidden * deployment.layout.tp);
}

bool is_vllm_from(int minor, const Deployment& deployment, const Constants& constants) {
  return deployment.settings.engine == EngineId::vllm && vllm_minor(constants, deployment.settings) >= minor;
}

/// From 0.26, vLLM gives dense models a second model runner.
bool has_second_runner(const Deployment& deployment, const Constants& constants) {
  return is_vllm_from(26, deployment, constants) && !deployment.model.has_experts() &&
         !deployment.model.has_recurrent_state();
}

/// The second runner's trial run sorts no logits: it holds them in 16 bits and once more in 32.
double logit_bytes(const Deployment& deployment, const Constants& constants) {
  constexpr double unsorted_bytes = 6;
  return has_second_runner(deployment, constants) ? std::min(constants.logit_bytes, unsorted_bytes)
                                                  : constants.logit_bytes;
}

/// From 0.21 the first runner sets room aside for its graphs before it sizes the pool. The second does not.
bool takes_graphs_from_pool(const Deployment& deployment, const Constants& constants) {
  return deployment.settings.cuda_graph_gib ||
         (is_vllm_from(21, deployment, constants) && !has_second_runner(deployment, constants));
}

/// vLLM counts only the buffers that are made after its ranks have met: TP's, and those of a pool's all-to-all kernels.
bool takes_collectives_from_pool(const Deployment& deployment) {
  const bool made_at_the_start = deployment.settings.engine == EngineId::vllm && deployment.role == Role::both;
  return (made_at_the_start ? deployment.layout.tp : deployment.layout.expert_ranks()) > 1;
}

/// The sampler runs after the forward pass has let go of its MLP activations, so only the larger of the two counts.
double activation_bytes(const Deployment& deployment, const Constants& constants, bool samples) {
  const double chunk_bytes = 2.0 * deployment.settings.max_num_batched_tokens;
  const double mlp = constants.mlp_copies * chunk_bytes * inner_width(deployment);
  const double logits =
      samples ? logit_bytes(deployment, constants) * deployment.model.vocab * deployment.settings.max_num_seqs : 0;
  return constants.activation_copies * chunk_bytes * deployment.model.hidden + std::max(mlp, logits);
}

RankMemory stage_memory(const Deployment& deployment, const Constants& constants, int stage, double budget_gib) {
  const catalog::Model& model = deployment.model;
  const Layout& layout = deployment.layout;
  const bool first = stage == 0;
  const bool last = stage == layout.pp - 1;
  RankMemory rank{.layers = model.layer_count() / layout.pp + (stage < model.layer_count() % layout.pp ? 1 : 0)};

  double weights = bytes_on_rank(model.layers, deployment) * rank.layers / model.layer_count();
  if (first) {
    weights += bytes_on_rank(model.embedding, layout.tp) + model.encoder_bytes() / layout.tp +
               bytes_on_rank(model.lookup_tables, layout.tp);
  }
  if (last && !(first && model.tied_embeddings)) weights += bytes_on_rank(model.lm_head, layout.tp);
  if (last && deployment.settings.mtp > 0) weights += bytes_on_rank(model.mtp, deployment);

  rank.weights_gib = (weights + model.rotary_table_bytes) / gib;
  rank.activations_gib = activation_bytes(deployment, constants, last) / gib;
  rank.non_torch_gib =
      constants.non_torch_gib + (takes_collectives_from_pool(deployment) ? constants.collective_gib : 0);
  rank.cuda_graph_gib = deployment.settings.cuda_graph_gib.value_or(constants.cuda_graph_gib);
  rank.graphs_from_pool = takes_graphs_from_pool(deployment, constants);
  rank.kv_pool_gib = budget_gib - rank.weights_gib - rank.activations_gib - rank.non_torch_gib -
                     (rank.graphs_from_pool ? rank.cuda_graph_gib : 0);
  return rank;
}

}  // namespace

MemoryMap memory_map(const Deployment& deployment, const Constants& constants) {
  MemoryMap map{.total_gib = memory_gib(deployment.hardware.gpu), .pool_bytes = std::numeric_limits<double>::max()};
  map.budget_gib = map.total_gib * deployment.settings.gpu_memory_utilization;
  for (int stage = 0; stage < deployment.layout.pp; ++stage) {
    const RankMemory rank = stage_memory(deployment, constants, stage, map.budget_gib);
    map.ranks.push_back(rank);
    if (stage == 0) map.worst = rank;
    map.worst.weights_gib = std::max(map.worst.weights_gib, rank.weights_gib);
    map.worst.activations_gib = std::max(map.worst.activations_gib, rank.activations_gib);
    map.worst.kv_pool_gib = std::min(map.worst.kv_pool_gib, rank.kv_pool_gib);
    map.pool_bytes =
        std::min(map.pool_bytes, std::max(rank.kv_pool_gib, 0.0) * gib * deployment.model.layer_count() / rank.layers);
  }
  const double stage_share = static_cast<double>(map.worst.layers) / deployment.model.layer_count();
  const double model_len = deployment.settings.max_model_len;
  map.kv_bytes_per_token = growth_bytes_per_token(deployment) * stage_share;
  map.kv_bytes_per_request = request_bytes(deployment, model_len) * stage_share;
  map.max_concurrency = map.pool_bytes / reserved_bytes(deployment, model_len);
  map.kv_tokens = std::floor(map.max_concurrency * model_len);
  return map;
}

double cache_bytes(const Deployment& deployment, double context) { return request_bytes(deployment, context); }

double running_limit(const Deployment& deployment, const MemoryMap& memory, double context) {
  const Settings& settings = deployment.settings;
  const double per_step = static_cast<double>(settings.max_num_batched_tokens) / (1 + settings.mtp);
  return std::min(
      {memory.pool_bytes / request_bytes(deployment, context), static_cast<double>(settings.max_num_seqs), per_step});
}

int longest_model_len(const Deployment& deployment, const MemoryMap& memory) {
  int fitting = 0;
  for (int too_long = deployment.settings.max_model_len + 1; too_long - fitting > 1;) {
    const int middle = fitting + (too_long - fitting) / 2;
    (reserved_bytes(deployment, middle) <= memory.pool_bytes ? fitting : too_long) = middle;
  }
  return fitting;
}

}  // namespace tokwatt::planner
