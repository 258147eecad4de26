#include "catalog/hf_parts.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "catalog/fields.hpp"
#include "catalog/words.hpp"

namespace tokwatt::catalog {
namespace {

/// A transformer's blocks and its projection into the language model; its small embeddings are left out.
std::optional<double> encoder_parameters(const JsonNode& encoder, const Family& family, double hidden) {
  const auto size = [&](std::initializer_list<std::string_view> keys, double absent = 0) {
    const double value = encoder.first_of(keys).number().value_or(absent);
    return value > 0 && value <= 1e6 ? value : absent;
  };
  const std::string type = encoder["model_type"].text();
  // A conformer has two MLPs and a convolution in each block, and its makers lay them out differently.
  if (holds_any(type, "conformer,parakeet") || encoder.first_of({"conv_kernel_size", "depthwise_kernel_size"}))
    return std::nullopt;
  const double width = size({"embed_dim", "hidden_size", "vt_hidden_size", "d_model", "width"});
  const double mlp_width =
      size({"intermediate_size", "vt_intermediate_size", "encoder_ffn_dim"}, size({"mlp_ratio"}) * width);
  const double depth = size({"encoder_layers", "depth", "num_hidden_layers", "vt_num_hidden_layers", "layers"});
  if (width * mlp_width * depth == 0) return std::nullopt;
  const bool gated = type == "pixtral" || encoder["hidden_act"].text() == "silu" ||
                     (family.gated_vision_mlp && encoder.key() == "vision_config" && !holds_any(type, "clip,siglip"));
  const double blocks = depth * width * (4 * width + (gated ? 3 : 2) * mlp_width);
  const double merged = width * std::pow(size({"spatial_merge_size"}, 1), 2);
  const auto projections = static_cast<double>(1 + encoder["deepstack_visual_indexes"].children().size());
  return blocks + projections * merged * (merged + hidden);
}

/// The model field that a key's part is counted in; null if its name does not say that it is an encoder.
const char* encoder_field(std::string_view key) {
  if (holds_any(key, "vision,visual,image,img,video,vit_")) return "vision_parameters";
  if (holds_any(key, "audio,speech,sound,whisper")) return "audio_parameters";
  return holds_any(key, "encoder,tower") ? "other_parameters" : nullptr;
}

void add_encoder(Entry& model, const char* field, std::string_view key, std::optional<double> parameters) {
  const std::optional<double> earlier = model.has(field) ? model.figure(field).value : 0;
  if (!parameters) {
    model.fields[field] = Unknown{formatted("config.json's {} is not understood", printable(key, 60))};
  } else if (earlier) {
    assign(model, field, *earlier + *parameters);
  }
}

/// Objects and per-layer lists that are read elsewhere, or hold no weights.
bool is_accounted_for(std::string_view key) {
  constexpr std::string_view known =
      "text_config,llm_config,language_config,quantization_config,compression_config,architectures,auto_map,id2label,"
      "label2id,pruned_heads,task_specific_params,generation_config,transformers.js_config,mtp,layer_types,"
      "layers_block_type,mlp_layer_types,mlp_only_layers,moe_layer_freq,moe_layers,attn_type_list,compress_ratios,"
      "indexer_types,index_topk_pattern,ple_layer_ids,time_step_limit,image_grid_pinpoints";
  return is_any(key, known) || holds_any(key, "rope,token_id,tokens,words");
}

}  // namespace

void read_other_parts(Entry& model, const HfConfig& config) {
  const double hidden = model.figure("hidden").value.value_or(0);
  const double layers = model.figure("layers").value.value_or(0);
  std::vector<JsonNode> members = config.root.children();
  if (config.text.json() != config.root.json()) {
    for (const JsonNode& member : config.text.children()) {
      if (!config.root[member.key()]) members.push_back(member);
    }
  }
  std::vector<std::string> unread;
  std::vector<JsonNode> hints;
  for (const JsonNode& member : members) {
    const std::string_view key = member.key();
    const char* field = encoder_field(key);
    // A plain "encoder_config" tells what it encodes by its type.
    if (field != nullptr && key.starts_with("encoder")) field = encoder_field(member["model_type"].text() + "encoder");
    if (is_accounted_for(key)) continue;
    if (member.is_object() && field != nullptr && (key.ends_with("_config") || !member.children().empty())) {
      add_encoder(model, field, key, encoder_parameters(member, config.family, hidden));
    } else if (member.is_object() ? !member.children().empty()
                                  : member.is_list() && static_cast<double>(member.children().size()) >= layers) {
      unread.emplace_back(key);
    } else if (field != nullptr && ((!member.text().empty() && holds_any(key, "tower,encoder,model_id")) ||
                                    (member.number() > 0 && holds_any(key, "layers,depth")))) {
      hints.push_back(member);
    }
  }
  // Some files give only the name of an encoder's own checkpoint, or its sizes among the language model's.
  for (const JsonNode& name : hints) {
    if (!model.has(encoder_field(name.key()))) add_encoder(model, encoder_field(name.key()), name.key(), std::nullopt);
  }
  if (!unread.empty()) note_not_understood(model, "these parts of config.json are not counted: " + some_of(unread));
}

void note_not_understood(Entry& model, const std::string& clause) {
  const std::string earlier = model.text("not_understood");
  assign(model, "not_understood", earlier.empty() ? clause : earlier + "; " + clause);
}

std::string some_of(std::vector<std::string> names) {
  constexpr std::size_t shown = 5;
  const std::string more = names.size() > shown ? formatted(" and {} more", names.size() - shown) : "";
  names.resize(std::min(names.size(), shown));
  for (std::string& name : names) name = printable(name, 80);
  return joined(names, ", ") + more;
}

}  // namespace tokwatt::catalog
