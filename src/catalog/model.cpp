#include "catalog/model.hpp"

#include <algorithm>

namespace tokwatt::catalog {
namespace {

double outside_layers(const Model& model, double Weights::* size) {
  return model.embedding.*size + (model.tied_embeddings ? 0 : model.lm_head.*size) + model.final_norm.*size;
}

double over_layers(const Model& model, double (LayerGroup::*size)() const) {
  double total = 0;
  for (const LayerGroup& group : model.layers) total += group.count * (group.*size)();
  return total;
}

}  // namespace

std::string_view name_of(Mixer kind) {
  constexpr std::array names{"none", "full", "sliding", "chunked", "latent", "compressed", "linear", "mamba"};
  return names[static_cast<std::size_t>(kind)];
}

double Attention::entries_kept(double context) const {
  return std::min(context, window_tokens) + context * entries_per_token;
}

double Attention::entries_read(double context) const {
  // A chunked layer starts afresh at each chunk, so past the first it reads half a chunk on average.
  const bool restarts = kind == Mixer::chunked && context > window_tokens;
  const double recent = restarts ? window_tokens / 2 : std::min(context, window_tokens);
  const double kept = context * entries_per_token;
  return recent + (top_k_entries > 0 ? std::min(kept, top_k_entries) : kept);
}

double Attention::entry_bytes(double bytes_per_element, int tp) const {
  return entry_elements * bytes_per_element / std::max(1, std::min(tp, kv_heads));
}

double Attention::bytes_kept(double context, double bytes_per_element, int tp) const {
  return entries_kept(context) * entry_bytes(bytes_per_element, tp) + context * index_bytes_per_token +
         state_bytes / tp;
}

double Attention::bytes_moved(double context, double bytes_per_element, int tp) const {
  return entries_read(context) * entry_bytes(bytes_per_element, tp) + context * index_bytes_per_token +
         2 * state_bytes / tp;
}

double LayerGroup::dense_parameters() const {
  double total = 0;
  for (const Weights& weights : dense) total += weights.parameters;
  return total;
}

double LayerGroup::parameters() const { return dense_parameters() + experts.count * experts.each.parameters; }

double LayerGroup::active_parameters() const {
  return dense_parameters() + experts.per_token * experts.each.parameters;
}

double LayerGroup::bytes() const {
  double total = experts.count * experts.each.bytes;
  for (const Weights& weights : dense) total += weights.bytes;
  return total;
}

int Model::layer_count() const {
  int total = 0;
  for (const LayerGroup& group : layers) total += group.count;
  return total;
}

bool Model::has_experts() const {
  return std::any_of(layers.begin(), layers.end(), [](const LayerGroup& group) { return group.experts.count > 0; });
}

bool Model::has_recurrent_state() const {
  return std::any_of(layers.begin(), layers.end(),
                     [](const LayerGroup& group) { return group.attention.state_bytes > 0; });
}

double Model::parameters() const {
  return outside_layers(*this, &Weights::parameters) + over_layers(*this, &LayerGroup::parameters);
}

double Model::active_parameters() const {
  return outside_layers(*this, &Weights::parameters) + over_layers(*this, &LayerGroup::active_parameters);
}

double Model::bytes() const {
  return outside_layers(*this, &Weights::bytes) + over_layers(*this, &LayerGroup::bytes) + encoder_bytes() +
         lookup_tables.bytes;
}

}  // namespace tokwatt::catalog
