#include "catalog/mixers.hpp"

#include "base/format.hpp"

namespace tokwatt::catalog {
namespace {

constexpr int whole_on_every_rank = 1;

/// `key_bytes` is what the indexer caches for every `tokens_per_key` tokens.
void make_sparse(Attention& attention, const Entry& model, double key_bytes, double tokens_per_key) {
  attention.top_k_entries = model.number("index_top_k");
  attention.index_bytes_per_token = key_bytes / tokens_per_key;
  attention.index_flops_per_token = 2 * model.number("index_heads") * model.number("index_dim") / tokens_per_key;
}

/// DeepSeek's indexer keeps each key in FP8 with one 32-bit scale.
double fp8_key_bytes(const Entry& model) { return model.number("index_dim") + 4; }

void add_grouped_query(LayerGroup& layer, Mixer kind, const Entry& model, const LayerStorage& storage) {
  const bool full = kind == Mixer::full;
  const double hidden = model.number("hidden");
  const double heads = model.number("heads");
  const double kv_heads = model.number(full && model.has("full_kv_heads") ? "full_kv_heads" : "kv_heads");
  const double head_dim = model.number(full && model.has("full_head_dim") ? "full_head_dim" : "head_dim");
  if (static_cast<int>(heads) % static_cast<int>(kv_heads) != 0) {
    throw InputError(formatted("the model's {} heads are not a multiple of its {} KV heads. Check heads and kv_heads.",
                               heads, kv_heads));
  }
  layer.attention = {.kind = kind,
                     .heads = static_cast<int>(heads),
                     .kv_heads = static_cast<int>(kv_heads),
                     .head_dim = static_cast<int>(head_dim),
                     .qk_norm = model.flag("qk_norm"),
                     .entry_elements = 2 * kv_heads * head_dim,
                     .entries_per_token = full ? 1.0 : 0.0,
                     .window_tokens = full ? 0 : model.number("window"),
                     .decode_flops_per_entry = 4 * heads * head_dim,
                     .prefill_flops_per_entry = 4 * heads * head_dim};
  const double inputs = hidden + model.flag("qkv_bias");
  const double query_matrices = model.flag("gated_attention") ? 2 : 1;
  const double kv_matrices = full && model.flag("full_k_is_v") ? 1 : 2;
  layer.dense = {storage[Part::attention].of(query_matrices * inputs * heads * head_dim),
                 storage[Part::attention].of(kv_matrices * inputs * kv_heads * head_dim, layer.attention.kv_heads),
                 storage[Part::output].of(heads * head_dim * hidden)};
  if (model.flag("qk_norm")) layer.dense.push_back(storage.plain.of(2 * head_dim, whole_on_every_rank));
  if (full && model.has("index_top_k")) {
    const double index_dim = model.number("index_dim");
    make_sparse(layer.attention, model, 2 * index_dim, model.number_or("index_compression", 1));
    layer.dense.push_back(
        storage.plain.of(hidden * (model.number("index_heads") + 1) * index_dim, whole_on_every_rank));
  }
}

void add_latent(LayerGroup& layer, const Entry& model, const LayerStorage& storage, bool own_indexer) {
  const double hidden = model.number("hidden");
  const double heads = model.number("heads");
  const double head_dim = model.number("head_dim");
  const double rope_dim = model.number("rope_dim");
  const double value_dim = model.number("value_dim");
  const double kv_rank = model.number("kv_rank");
  const double q_rank = model.number_or("q_rank", 0);
  const double query_inputs = q_rank > 0 ? q_rank : hidden;
  // Decoding attends in the latent space; prefill expands K and V first.
  layer.attention = {.kind = Mixer::latent,
                     .heads = static_cast<int>(heads),
                     .kv_heads = 1,
                     .head_dim = static_cast<int>(head_dim + rope_dim),
                     .entry_elements = kv_rank + rope_dim,
                     .entries_per_token = 1,
                     .decode_flops_per_entry = 2 * heads * (2 * kv_rank + rope_dim),
                     .prefill_flops_per_entry = 2 * heads * (head_dim + rope_dim + value_dim)};
  double unsharded = hidden * (q_rank + kv_rank + rope_dim) + q_rank + kv_rank;
  if (model.has("index_top_k")) {
    layer.attention.top_k_entries = model.number("index_top_k");
    // Each query picks its own entries, so a sparse prefill stays in the latent space too.
    layer.attention.prefill_flops_per_entry = layer.attention.decode_flops_per_entry;
  }
  if (model.has("index_top_k") && own_indexer) {
    make_sparse(layer.attention, model, fp8_key_bytes(model), 1);
    const double index_heads = model.number("index_heads");
    const double index_dim = model.number("index_dim");
    unsharded += query_inputs * index_heads * index_dim + hidden * (index_dim + index_heads);
  }
  layer.dense = {
      storage[Part::attention].of(unsharded, whole_on_every_rank),
      storage[Part::attention].of(heads * (query_inputs * (head_dim + rope_dim) + kv_rank * (head_dim + value_dim))),
      storage[Part::output].of(heads * value_dim * hidden)};
}

/// DeepSeek-V4: one shared key-value head over a short window, beside one entry per `ratio` earlier tokens (0: none).
void add_compressed(LayerGroup& layer, double ratio, const Entry& model, const LayerStorage& storage) {
  const double hidden = model.number("hidden");
  const double heads = model.number("heads");
  const double head_dim = model.number("head_dim");
  const double q_rank = model.number("q_rank");
  layer.attention = {.kind = Mixer::compressed,
                     .heads = static_cast<int>(heads),
                     .kv_heads = 1,
                     .head_dim = static_cast<int>(head_dim),
                     .entry_elements = head_dim,
                     .entries_per_token = ratio > 0 ? 1 / ratio : 0,
                     .window_tokens = model.number("window"),
                     .decode_flops_per_entry = 4 * heads * head_dim,
                     .prefill_flops_per_entry = 4 * heads * head_dim};
  double unsharded = hidden * (q_rank + head_dim);
  double compressors = ratio > 0 ? 2 * hidden * head_dim : 0;
  if (ratio == 4) {
    // These layers pool overlapping runs, which doubles the compressor, and have an indexer with one of its own.
    const double index_heads = model.number("index_heads");
    const double index_dim = model.number("index_dim");
    make_sparse(layer.attention, model, fp8_key_bytes(model), ratio);
    compressors = 4 * hidden * (head_dim + index_dim);
    unsharded += index_heads * (q_rank * index_dim + hidden);
  }
  layer.dense = {storage[Part::attention].of(unsharded, whole_on_every_rank),
                 storage.plain.of(compressors, whole_on_every_rank),
                 storage[Part::attention].of(q_rank * heads * head_dim),
                 storage[Part::output].of(model.number("output_rank") *
                                          (heads * head_dim + model.number("output_groups") * hidden))};
}

/// Gated DeltaNet and Mamba-2 have one shape: a convolution over keys and values, and a key x value state per head.
void add_recurrent(LayerGroup& layer, Mixer kind, const Entry& model, const LayerStorage& storage) {
  const double hidden = model.number("hidden");
  const double heads = model.number("state_heads");
  const double values = heads * model.number("state_head_dim");
  const double convolved = values + 2 * model.number("state_key_heads") * model.number("state_key_dim");
  const double kernel = model.number("state_conv_kernel");
  const double state = values * model.number("state_key_dim");
  const double gates = kind == Mixer::linear ? 2 * heads : heads;
  layer.attention = {.kind = kind,
                     .heads = static_cast<int>(heads),
                     .head_dim = static_cast<int>(model.number("state_head_dim")),
                     .state_bytes = state * (model.flag("state_fp32") ? 4 : 2) + (kernel - 1) * convolved * 2,
                     .state_flops_per_token = 6 * state};  // Decay, update and read: a multiply-add each.
  layer.dense = {storage[Part::attention].of(hidden * (convolved + values)),
                 storage.plain.of(hidden * gates + kernel * convolved), storage[Part::output].of(values * hidden)};
}

}  // namespace

void add_mixer(LayerGroup& layer, char letter, const Entry& description, const LayerStorage& storage,
               bool own_indexer) {
  switch (letter) {
    case '-':
      return;
    case 'F':
      return add_grouped_query(layer, Mixer::full, description, storage);
    case 'S':
      return add_grouped_query(layer, Mixer::sliding, description, storage);
    case 'C':
      return add_grouped_query(layer, Mixer::chunked, description, storage);
    case 'A':
      return add_latent(layer, description, storage, own_indexer);
    case 'W':
      return add_compressed(layer, 0, description, storage);
    case 'Q':
      return add_compressed(layer, 4, description, storage);
    case 'H':
      return add_compressed(layer, 128, description, storage);
    case 'L':
      return add_recurrent(layer, Mixer::linear, description, storage);
    case 'M':
      return add_recurrent(layer, Mixer::mamba, description, storage);
    default:
      throw InputError(formatted("{}.mixers may hold only the letters F S C A L M W Q H and -.", description.id));
  }
}

}  // namespace tokwatt::catalog
