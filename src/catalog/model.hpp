#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "catalog/format.hpp"

namespace tokwatt::catalog {

/// Matrices that are stored and sharded alike. Sizes are whole, before any sharding.
struct Weights {
  double parameters = 0;
  double bytes = 0;  ///< Scales included.
  Format format = Format::bf16;
  bool weight_only = false;  ///< Widened to 16 bits before it is multiplied, whatever the GPU (AWQ, GPTQ, W4A16).
  int max_shards = 0;        ///< 0: splits over any TP. 1: whole on every rank. N: over at most N ranks (KV heads).

  /// The fraction that one of `tp` ranks holds.
  [[nodiscard]] double share(int tp) const { return 1.0 / (max_shards > 0 && max_shards < tp ? max_shards : tp); }
};

/// What mixes a layer's tokens.
enum class Mixer { none, full, sliding, chunked, latent, compressed, linear, mamba };

std::string_view name_of(Mixer kind);

/// One layer's attention or recurrent state. A cache *entry* is what one token (or one compressed run of tokens)
/// leaves.
struct Attention {
  Mixer kind = Mixer::none;
  int heads = 0;     ///< Query or state heads: TP must divide them.
  int kv_heads = 0;  ///< The cache splits over at most this many ranks; 1 for latent attention.
  int head_dim = 0;
  bool qk_norm = false;

  double entry_elements = 0;  ///< K and V (or the latent) of one entry, all KV heads; each takes the KV format's bytes.
  double entries_per_token =
      0;                     ///< Entries kept for good: 1 for full attention, 0 for a window, 1/4 at 4:1 compression.
  double window_tokens = 0;  ///< Recent tokens kept besides: the sliding window or chunk; 0 if none.
  double top_k_entries = 0;  ///< Sparse attention reads at most this many of the kept entries; 0 if dense.

  double decode_flops_per_entry = 0;  ///< For one query position against one entry, all heads.
  double prefill_flops_per_entry =
      0;                             ///< Less than decode's under latent attention, which expands K and V for prefill.
  double index_bytes_per_token = 0;  ///< A sparse indexer's own cache: on every rank, and read whole each step.
  double index_flops_per_token = 0;  ///< For one query position against one token of context.

  double state_bytes = 0;  ///< Linear attention and Mamba: per request, split over TP, read and written each step.
  double state_flops_per_token = 0;  ///< To update and query that state.

  /// Entries that a request holds, and that one query position attends to, after `context` tokens.
  [[nodiscard]] double entries_kept(double context) const;
  [[nodiscard]] double entries_read(double context) const;
  /// Bytes of one entry on one of `tp` ranks.
  [[nodiscard]] double entry_bytes(double bytes_per_element, int tp) const;
  /// What one request holds on one rank, and what one decode step moves for it: entries, index and state.
  [[nodiscard]] double bytes_kept(double context, double bytes_per_element, int tp) const;
  [[nodiscard]] double bytes_moved(double context, double bytes_per_element, int tp) const;
};

/// A layer's routed experts. Shared experts are among its dense weights.
struct Experts {
  int count = 0;  ///< 0 in a dense layer.
  int per_token = 0;
  int width = 0;        ///< The inner size, which TP splits.
  int input_width = 0;  ///< What a token sends to an expert: the hidden size, or a latent size.
  Weights each;
  bool beside_shared = false;  ///< Whether the layer also has a shared expert.
};

/// `count` layers of one shape. Every figure is for one layer.
struct LayerGroup {
  int count = 0;
  Attention attention;
  std::vector<Weights> dense;  ///< Read by every token: projections, MLP, shared experts, router, norms.
  int mlp_width = 0;           ///< Of a dense MLP, which TP splits; 0 if there is none.
  Experts experts;
  int blocks = 2;  ///< Attention and MLP, or only one of them (Nemotron-H). Under TP each ends in an all-reduce.

  [[nodiscard]] double dense_parameters() const;
  [[nodiscard]] double parameters() const;
  [[nodiscard]] double active_parameters() const;
  [[nodiscard]] double bytes() const;
};

/// A model with its weights in a chosen format.
struct Model {
  std::string id;
  std::string name;
  std::string repository;  ///< What `vllm serve` takes: a Hugging Face id or a folder; empty if typed in.
  int hidden = 0;
  int vocab = 0;
  std::optional<int> max_context;  ///< Unknown only for a typed-in model that leaves it out.

  Format checkpoint_format = Format::bf16;     ///< The main format as published.
  Format format = Format::bf16;                ///< The main format here.
  std::optional<Format> checkpoint_kv_format;  ///< The KV format that the checkpoint asks for, if it does.
  std::optional<int> weight_block;             ///< Rows that share a scale in a block-wise FP8 checkpoint.

  std::vector<LayerGroup> layers;
  Weights embedding;  ///< Held, but not read by a step.
  Weights lm_head;    ///< Read by every step. With `tied_embeddings` it is the embedding, and is held once.
  bool tied_embeddings = false;
  Weights final_norm;
  Weights vision;                 ///< An image encoder: loaded, but not read for text.
  Weights lookup_tables;          ///< N-gram embeddings kept on the GPU: only a few rows are read for a token.
  double rotary_table_bytes = 0;  ///< Position tables that vLLM builds on every rank, and logs among the weights.
  /// One MTP module, its input projection included; empty if there is none. It shares the embedding and lm_head,
  /// and is loaded only for speculative decoding.
  std::vector<LayerGroup> mtp;

  /// The round figures that the model's card gives, where the catalog has them.
  std::optional<double> nominal_parameters;
  std::optional<double> nominal_active_parameters;

  std::vector<Warning> warnings;  ///< What the description leaves open, for the user to see.

  Weights audio;        ///< An audio encoder, loaded as `vision` is.
  Weights other_parts;  ///< Whatever else is loaded, and not read for text.

  /// What a server must be told, or cannot do, to start with this model.
  struct Needs {
    bool remote_code = false;           ///< Its tokenizer or config is code in its repository.
    bool bf16 = false;                  ///< It overflows in FP16.
    int whole_item_tokens = 0;          ///< The largest image or video, where one cannot be split between steps.
    std::optional<int> stated_context;  ///< What config.json states, where YaRN stretches it to `max_context`.
    std::string config_section;         ///< The key under which it states that; empty at the top.
  } needs;

  [[nodiscard]] int layer_count() const;
  [[nodiscard]] bool has_experts() const;
  [[nodiscard]] bool has_recurrent_state() const;
  [[nodiscard]] double encoder_bytes() const { return vision.bytes + audio.bytes + other_parts.bytes; }
  /// The language model: layers, embedding and lm_head (once if tied). Not encoders, MTP or lookup tables.
  [[nodiscard]] double parameters() const;
  /// The same, with only the experts that one token uses.
  [[nodiscard]] double active_parameters() const;
  /// All that is loaded without speculative decoding, unsharded: the language model, encoders and lookup tables.
  [[nodiscard]] double bytes() const;
};

}  // namespace tokwatt::catalog
