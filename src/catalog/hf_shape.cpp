#include "catalog/hf_shape.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "catalog/entry_reader.hpp"
#include "catalog/fields.hpp"
#include "catalog/hf_parts.hpp"
#include "catalog/words.hpp"

namespace tokwatt::catalog {
namespace {

using Keys = std::initializer_list<std::string_view>;

class ShapeReader {
 public:
  ShapeReader(Entry& model, const HfConfig& config) : model_(model), config_(config), text_(config.text) {}

  void read() {
    for (const std::string& pair : split(config_.family.fields, ',')) {
      assign_typed(model_, pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1));
    }
    need("layers", {"num_hidden_layers"});
    need("hidden", {"hidden_size"});
    need("vocab", {"vocab_size"});
    need("max_context", {"max_position_embeddings"});
    read_yarn();
    take("tied_embeddings", config_.either({"tie_word_embeddings"}));
    read_heads();
    read_indexer();
    read_mlps();
    read_layer_kinds();
    read_state();
    read_extras();
    read_needs();
    read_other_parts(model_, config_);
  }

 private:
  /// The stretched context, which max_position_embeddings often does not state.
  void read_yarn() {
    const JsonNode rope = text_.first_of({"rope_scaling", "rope_parameters"});
    if (rope.first_of({"rope_type", "type"}).text() != "yarn") return;
    const double stretched =
        rope["factor"].number().value_or(0) * rope["original_max_position_embeddings"].number().value_or(0);
    if (stretched <= text_["max_position_embeddings"].number().value_or(0)) return;
    assign(model_, "max_context", std::floor(stretched));
    take("stated_context", text_["max_position_embeddings"]);
    if (!text_.key().empty()) assign(model_, "config_section", std::string(text_.key()));
  }

  void read_needs() {
    const JsonNode& root = config_.root;
    // A wrapper with a config class of its own is, as a rule, one that Transformers lacks.
    if (!text_.key().empty() && root["auto_map"]["AutoConfig"]) model_.fields["remote_code"] = true;
    if (!root["vision_config"]) return;
    // Gemma attends both ways within an image. Gemma 4's largest item is a video of 32 frames.
    if (config_.model_type == "gemma3_text") take("whole_item_tokens", root["mm_tokens_per_image"]);
    if (text_["use_bidirectional_attention"].text() == "vision") assign(model_, "whole_item_tokens", 2496.0);
  }

  void take(const char* field, const JsonNode& node) {
    if (!node) return;
    try {
      assign(model_, field, value_of(node, ""));
    } catch (const InputError& error) {
      throw InputError(formatted("its {} cannot be used: {}", node.key(), error.what()));
    }
  }

  void need(const char* field, Keys keys) {
    take(field, text_.first_of(keys));
    if (!model_.has(field)) model_.fields[field] = Unknown{formatted("config.json has no {}", *keys.begin())};
  }

  /// For a key that switches a feature on by being there and not 0.
  [[nodiscard]] bool uses(Keys keys) const {
    const JsonNode node = text_.first_of(keys);
    return node && node.number() != 0.0 && node.flag() != false;
  }

  [[nodiscard]] double size(Keys keys, double absent = 0) const {
    const JsonNode node = text_.first_of(keys);
    const double value = node ? node.number().value_or(-1) : absent;
    if (value < 0 || value > 1e9) throw InputError(formatted("its {} must be a number from 0 to 1e9.", node.key()));
    return value;
  }

  [[nodiscard]] std::optional<double> known(const char* field) const { return model_.figure(field).value; }

  void read_heads() {
    need("heads", {"num_attention_heads"});
    take("qkv_bias", text_["attention_bias"]);
    take("qk_norm", text_["use_qk_norm"]);
    take("gated_attention", text_["attn_output_gate"]);
    take("q_rank", text_["q_lora_rank"]);
    if (model_.text("mixers") == "A") {
      // Under MLA, head_dim and num_key_value_heads describe nothing that is stored.
      need("kv_rank", {"kv_lora_rank"});
      need("head_dim", {"qk_nope_head_dim"});
      need("rope_dim", {"qk_rope_head_dim"});
      need("value_dim", {"v_head_dim"});
      return;
    }
    if (known("heads") && known("hidden")) {
      model_.fields.emplace("head_dim", std::max(1.0, std::floor(*known("hidden") / *known("heads"))));
      if (config_.family.multi_head_by_default) model_.fields.emplace("kv_heads", *known("heads"));
    }
    need("head_dim", {"head_dim", "attention_head_dim"});
    need("kv_heads", {"num_key_value_heads"});
    take("full_head_dim", text_["global_head_dim"]);
    if (uses({"attention_k_eq_v"})) {
      model_.fields["full_k_is_v"] = true;
      take("full_kv_heads", text_["num_global_key_value_heads"]);
    }
  }

  void read_indexer() {
    if (!uses({"index_topk", "indexer_budget"})) return;
    need("index_top_k", {"index_topk", "indexer_budget"});
    need("index_heads", {"index_n_heads", "indexer_n_heads"});
    need("index_dim", {"index_head_dim", "indexer_head_dim"});
    take("index_compression", text_["indexer_compress_ratio"]);
    if (const std::string owners = shortest_cycle(indexer_pattern()); owners != "F") {
      if (model_.text("mixers") == "A") return assign(model_, "indexers", owners);
      note_not_understood(model_, "some layers reuse another's indexer, but each is counted with its own");
    }
  }

  [[nodiscard]] std::string indexer_pattern() const {
    const auto layers = static_cast<std::size_t>(known("layers").value_or(max_layers));
    if (const JsonNode listed = text_.first_of({"indexer_types", "index_topk_pattern"}))
      return spell(listed, {"full", "shared", "F", "S"}, "FSFS").substr(0, layers);
    // The first layers each own one, and after them every so many.
    const double period = std::max(size({"index_topk_freq"}), 1.0);
    const double first = size({"index_skip_topk_offset"}, 2);
    std::string pattern;
    for (std::size_t layer = 0; layer < layers; ++layer)
      pattern += std::fmod(std::max(static_cast<double>(layer) + 1 - first, 0.0), period) == 0 ? 'F' : 'S';
    return pattern;
  }

  void read_mlps() {
    const Keys expert_counts{"num_experts", "num_local_experts", "n_routed_experts"};
    const bool by_name = config_.model_type.find("moe") != std::string::npos || config_.model_type == "mixtral";
    if (!by_name && !uses({"num_experts_per_tok"}) && !uses(expert_counts)) {
      return need("ffn_width", {"intermediate_size"});
    }
    need("experts", expert_counts);
    need("experts_per_token", {"num_experts_per_tok", "experts_per_token", "top_k_experts"});
    need("expert_width", {config_.family.expert_width_key});
    take("ffn_width", text_.first_of({"intermediate_size_mlp", "intermediate_size"}));
    take("expert_input_width", text_["moe_latent_size"]);
    if (uses({"first_k_dense_replace"})) take("dense_layers", text_["first_k_dense_replace"]);
    // Llama 4's shared expert, and the dense MLP beside Gemma 4's experts, have no key of their own.
    const bool implied = config_.model_type == "llama4_text" || config_.model_type == "gemma4_text";
    const double counted = size({"n_shared_experts"}) * known("expert_width").value_or(0);
    const double shared_width =
        size({"shared_expert_intermediate_size", "moe_shared_expert_intermediate_size", "shared_intermediate_size"},
             implied ? size({"intermediate_size"}) : counted);
    if (shared_width > 0) assign(model_, "shared_width", shared_width);
  }

  /// The letter of each item of a per-layer list. `spellings` pairs with `letters`.
  [[nodiscard]] std::string spell(const JsonNode& list, Keys spellings, std::string_view letters) const {
    std::vector<std::string> items;
    for (const char letter : list.text()) items.emplace_back(1, letter);
    for (const JsonNode& item : list.children())
      items.push_back(item.number() ? formatted("{}", *item.number()) : item.text());
    std::string pattern;
    for (const std::string& item : items) {
      const auto* const found = std::find(spellings.begin(), spellings.end(), item);
      if (found == spellings.end()) {
        throw InputError(
            formatted("its {} has a kind of layer that is not known, \"{}\".", list.key(), printable(item, 60)));
      }
      pattern += letters[found - spellings.begin()];
    }
    if (list && static_cast<double>(pattern.size()) < known("layers").value_or(0)) {
      throw InputError(
          formatted("its {} describes only {} of its {} layers.", list.key(), pattern.size(), *known("layers")));
    }
    return pattern;
  }

  /// `count` - 1 of `usual`, then one `last`.
  static std::string every(double count, char usual, char last) {
    return std::string(static_cast<std::size_t>(std::clamp<double>(count, 1, max_layers + 1)) - 1, usual) + last;
  }

  [[nodiscard]] std::string mixer_pattern() const {
    if (model_.text("mixers") == "A") return "A";
    if (config_.model_type == "deepseek_v4") return spell(text_["compress_ratios"], {"0", "4", "128"}, "WQH");
    if (config_.model_type == "nemotron_h") return nemotron_pattern("MF--MF--MF");
    if (!text_["layer_types"].children().empty()) {
      return spell(text_["layer_types"],
                   {"full_attention", "sliding_attention", "chunked_attention", "linear_attention"}, "FSCL");
    }
    if (!text_["no_rope_layers"].children().empty() && config_.model_type == "llama4_text") {
      return spell(text_["no_rope_layers"], {"0", "1"}, "FC");
    }
    if (uses({"full_attention_interval"})) return every(size({"full_attention_interval"}), 'L', 'F');
    if (uses({"sliding_window_pattern"})) return every(size({"sliding_window_pattern"}), 'S', 'F');
    if (model_.has("mixers")) return model_.text("mixers");
    // Qwen states a window that it does not use; where it does, the first layers are spared.
    const bool switched = text_["use_sliding_window"] || config_.model_type.starts_with("qwen");
    if (!uses({"sliding_window"}) || (switched && !uses({"use_sliding_window"}))) return "F";
    return every(size({"max_window_layers"}) + 1, 'F', 'S') + std::string(max_layers, 'S');
  }

  [[nodiscard]] std::string ffn_pattern(std::size_t layers) const {
    if (config_.model_type == "nemotron_h") return nemotron_pattern("--ED--ED--");
    if (!model_.has("experts")) return "D";
    if (text_["mlp_layer_types"])
      return spell(text_["mlp_layer_types"], {"dense", "sparse", "moe", "hash_moe"}, "DEEE");
    if (text_["moe_layer_freq"].is_list()) return spell(text_["moe_layer_freq"], {"0", "1"}, "DE");
    std::string cycle =
        every(size({"decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_freq"}, 1), 'D', 'E');
    if (text_["moe_layer_freq"]) std::reverse(cycle.begin(), cycle.end());
    std::string pattern;
    while (pattern.size() < layers) pattern += cycle;
    for (const JsonNode& dense : text_["mlp_only_layers"].children()) {
      const double index = dense.number().value_or(-1);
      if (index >= 0 && index < static_cast<double>(layers)) pattern[static_cast<std::size_t>(index)] = 'D';
    }
    return pattern;
  }

  /// Each of Nemotron-H's layers is one block only.
  [[nodiscard]] std::string nemotron_pattern(std::string_view letters) const {
    return spell(text_.first_of({"hybrid_override_pattern", "layers_block_type"}),
                 {"M", "*", "E", "-", "mamba", "attention", "moe", "mlp", "linear_attention", "full_attention"},
                 letters);
  }

  void read_layer_kinds() {
    const std::string mixers = mixer_pattern();
    if (mixers.empty())
      throw InputError("it does not say what kind each layer is (compress_ratios or hybrid_override_pattern).");
    if (!known("layers") && config_.model_type == "nemotron_h")
      assign(model_, "layers", static_cast<double>(mixers.size()));
    const auto layers = static_cast<std::size_t>(known("layers").value_or(max_layers));
    const auto set_pattern = [&](const char* field, const std::string& pattern, const char* usual) {
      const std::string cycle = shortest_cycle(pattern.substr(0, layers));
      model_.fields.erase(field);
      if (cycle != usual) model_.fields[field] = cycle;
    };
    set_pattern("mixers", mixers, model_.has("kv_rank") ? "A" : "F");
    set_pattern("ffns", ffn_pattern(layers), model_.has("experts") ? "E" : "D");
    if (model_.has("experts") && !model_.has("dense_layers") && model_.text("ffns").find('D') == std::string::npos) {
      model_.fields.erase("ffn_width");
    }
    if (model_.text("mixers").find_first_of("SCWQH") == std::string::npos) {
      model_.fields.erase("window");
    } else {
      need("window", {"sliding_window", "attention_chunk_size"});
    }
    if (config_.model_type == "deepseek_v4") {
      need("q_rank", {"q_lora_rank"});
      need("rope_dim", {"qk_rope_head_dim"});
      need("output_rank", {"o_lora_rank"});
      need("output_groups", {"o_groups"});
    }
  }

  void read_state() {
    if (model_.text("mixers").find_first_of("LM") == std::string::npos) return;
    need("state_heads", {"linear_num_value_heads", "mamba_num_heads"});
    need("state_head_dim", {"linear_value_head_dim", "mamba_head_dim"});
    need("state_key_heads", {"linear_num_key_heads", "n_groups"});
    need("state_key_dim", {"linear_key_head_dim", "ssm_state_size"});
    need("state_conv_kernel", {"linear_conv_kernel_dim", "conv_kernel"});
    model_.fields["state_fp32"] = text_.first_of({"mamba_ssm_dtype", "mamba_ssm_cache_dtype"}).text() == "float32";
  }

  void read_extras() {
    if (uses({"num_kv_shared_layers"}) || uses({"hidden_size_per_layer_input"})) {
      throw InputError(
          "layers that share a KV cache or have embeddings of their own are not modelled. Type the model in flat.");
    }
    const Keys mtp_counts{"num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_modules"};
    if (text_.first_of(mtp_counts)) model_.fields["mtp"] = uses(mtp_counts);
    const double hidden = known("hidden").value_or(0);
    if (const double streams = size({"hc_count", "hc_mult"}); streams > 0) {
      // Before each of a layer's two blocks: Qwen mixes the streams through a low rank, DeepSeek by a small matrix.
      const double outputs = text_["hc_lowrank"] ? 2 * size({"hc_lowrank"}) + streams : streams * (streams + 2);
      assign(model_, "residual_parameters", 2 * streams * hidden * outputs);
    }
    if (const auto tables = static_cast<double>(text_["ple_layer_ids"].children().size()); tables > 0) {
      assign(model_, "table_parameters", tables * size({"ngram_vocab_size_base"}) * size({"ple_embed_dim"}));
    }
  }

  Entry& model_;
  const HfConfig& config_;
  JsonNode text_;
};

}  // namespace

void read_shape(Entry& model, const HfConfig& config) { ShapeReader(model, config).read(); }

}  // namespace tokwatt::catalog
