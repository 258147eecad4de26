#include "catalog/hf_quantisation.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "catalog/build_model.hpp"
#include "catalog/fields.hpp"
#include "catalog/hf_parts.hpp"
#include "catalog/module_names.hpp"
#include "catalog/quantisers.hpp"
#include "catalog/words.hpp"

namespace tokwatt::catalog {
namespace {

using Names = std::vector<std::string>;

/// Some matrices together: the format that most of their parameters have, at the mean size of all.
class Mixture {
 public:
  void add(const Packing& packing, double parameters) {
    const auto same =
        std::find_if(shares_.begin(), shares_.end(), [&](const Share& share) { return share.packing == packing; });
    if (same == shares_.end()) return shares_.push_back({packing, parameters});
    same->parameters += parameters;
  }

  [[nodiscard]] std::optional<Packing> commonest() const {
    if (shares_.empty()) return std::nullopt;
    const auto fewer = [](const Share& left, const Share& right) { return left.parameters < right.parameters; };
    return std::max_element(shares_.begin(), shares_.end(), fewer)->packing;
  }

  [[nodiscard]] std::optional<Packing> mean() const {
    if (shares_.size() < 2) return commonest();
    double parameters = 0;
    double bytes = 0;
    for (const Share& share : shares_) {
      parameters += share.parameters;
      bytes += share.parameters * share.packing.bytes_per_parameter;
    }
    return Packing{commonest()->format, bytes / parameters};
  }

 private:
  struct Share {
    Packing packing;
    double parameters;
  };
  std::vector<Share> shares_;
};

Names all_patterns(const Scheme& scheme) {
  Names patterns = scheme.spared.patterns();
  patterns.insert(patterns.end(), scheme.listed.patterns().begin(), scheme.listed.patterns().end());
  return patterns;
}

bool singles_out_experts(const std::string& pattern) {
  const std::size_t name = pattern.rfind("experts");
  const std::size_t next = name == std::string::npos ? name : pattern.find_first_not_of("\\.([?:", name + 7);
  return next != std::string::npos && pattern[next] >= '0' && pattern[next] <= '9';
}

class FormatReader {
 public:
  FormatReader(Entry& model, const HfConfig& config, Scheme scheme)
      : model_(model), config_(config), scheme_(std::move(scheme)), letters_(layer_letters(model)) {
    // DeepSeek-V4 declares FP8, and its experts' format apart.
    if (!scheme_.experts && config.either({"expert_dtype"}).text() == "fp4" && scheme_.usual.bytes_per_parameter >= 1)
      scheme_.experts = usual_packing("mxfp4");
    constexpr double most_experts_read = 16;
    const Names patterns = all_patterns(scheme_);
    if (std::any_of(patterns.begin(), patterns.end(), singles_out_experts))
      experts_read_ = static_cast<int>(std::min(expert_count(), most_experts_read));
  }

  void read() {
    std::map<Part, std::vector<Packing>> packings;
    // Parts come in order of size, so the last that is quantised gives the main format.
    for (const Part part : all_parts) {
      quantised_ = {};
      packings[part] = packings_of(part);
      main_ = quantised_.commonest().value_or(main_);
    }
    model_.fields["format"] = main_.format;
    if (main_.format.starts_with("int") || main_ != usual_packing(main_.format))
      assign(model_, "bytes_per_parameter", main_.bytes_per_parameter);
    for (const auto& [part, layers] : packings) {
      const std::string usual = part == Part::output ? cycle_of(packings[Part::attention]) : main_.format;
      if (!layers.empty() && cycle_of(layers) != usual) model_.fields[std::string(field_of(part))] = cycle_of(layers);
    }
    read_outer("lm_head_format", {"lm_head"}, scheme_.lm_head);
    read_outer("embedding_format", {"embed_tokens"}, scheme_.embedding);
    if (model_.flag("mtp")) read_mtp(packings);
    note_doubts();
  }

 private:
  [[nodiscard]] double expert_count() const { return model_.figure("experts").value.value_or(1); }

  /// Of a part of the layer that goes by any of `paths`; nothing if it lacks the part.
  std::optional<Packing> packing_of(Part part, const Names& paths, char mixer, char ffn) {
    const bool routed = part == Part::expert;
    const Packing unlisted = routed ? scheme_.experts.value_or(scheme_.usual) : scheme_.usual;
    Mixture whole;
    std::optional<Packing> first_expert;
    for (int sample = 0; sample < (routed ? experts_read_ : 1); ++sample) {
      const int expert = static_cast<int>(sample * (expert_count() - 1) / std::max(experts_read_ - 1, 1));
      Mixture one;
      for (const NamedMatrix& matrix : matrices_of(part, mixer, ffn, expert, model_, config_.family)) {
        Names spellings;
        for (const std::string& path : paths) {
          for (const std::string& name : matrix.spellings) spellings.push_back(path + name);
        }
        const Packing packing = scheme_.packing_of(spellings, unlisted);
        one.add(packing, matrix.parameters);
        whole.add(packing, matrix.parameters);
        if (packing.quantised()) quantised_.add(packing, matrix.parameters);
      }
      if (sample == 0) first_expert = one.mean();
      experts_differ_ |= one.mean() != first_expert;
    }
    return whole.mean();
  }

  /// One for each layer; none if no layer has the part. A layer that lacks it repeats a neighbour's.
  std::vector<Packing> packings_of(Part part) {
    std::vector<Packing> packings;
    for (std::size_t layer = 0; layer < letters_.mixers.size(); ++layer) {
      const auto packing =
          packing_of(part, {formatted("layers.{}.", layer)}, letters_.mixers[layer], letters_.ffns[layer]);
      if (packing) packings.resize(layer + 1, *packing);
    }
    if (!packings.empty()) packings.resize(letters_.mixers.size(), Packing(packings.back()));
    return packings;
  }

  [[nodiscard]] std::string written(const Packing& packing) const {
    const auto plain_name = [](const Packing& of) { return of.format.substr(0, of.format.find('/')); };
    const Packing implied = plain_name(packing) == plain_name(main_) ? main_ : usual_packing(packing.format);
    if (packing.bytes_per_parameter == implied.bytes_per_parameter) return packing.format;
    return formatted("{}{}{:.9g}", packing.format, size_mark, packing.bytes_per_parameter);
  }

  [[nodiscard]] std::string cycle_of(const std::vector<Packing>& packings) const {
    Names names;
    for (const Packing& packing : packings) names.push_back(written(packing));
    return joined(shortest_cycle(names), ",");
  }

  void read_outer(const char* field, const Names& spellings, const Packing& unlisted) {
    const Packing packing = scheme_.packing_of(spellings, unlisted);
    if (packing.quantised()) model_.fields[field] = written(packing);
  }

  /// Checkpoints keep the module under "mtp", or as one more layer.
  void read_mtp(const std::map<Part, std::vector<Packing>>& of_layers) {
    const Names paths{"mtp.layers.0.", "mtp.0.", formatted("layers.{}.", letters_.mixers.size())};
    const LayerLetters letters = mtp_letters(letters_);
    std::vector<Packing> parts;
    bool differs = false;
    for (const Part part : all_parts) {
      const std::optional<Packing> packing = packing_of(part, paths, letters.mixers[0], letters.ffns[0]);
      differs |= packing && *packing != of_layers.at(part).back();
      if (packing) parts.resize(static_cast<std::size_t>(part) + 1, *packing);
    }
    if (!differs) return;
    parts.resize(all_parts.size(), Packing(parts.back()));
    model_.fields["mtp_format"] = cycle_of(parts);
  }

  void note_doubts() {
    // What is too small to matter, what is counted at 16 bits anyway, and what only some of a family's models have.
    constexpr std::string_view harmless =
        "norm,gate,router,embed,conv,bias,index,compressor,project,merger,mtp,nextn,eh_proj,head,expert,in_proj_a,"
        "in_proj_b,latent,hc_,hyper,A_log,sinks,output_layer,_fc,multi_modal,patch_merge";
    Names strangers;
    for (const ModulePatterns* patterns : {&scheme_.spared, &scheme_.listed}) {
      for (const std::string& pattern : patterns->unmatched()) {
        if (!holds_any(pattern, harmless)) strangers.push_back(pattern);
      }
    }
    if (!strangers.empty()) {
      note_not_understood(model_, formatted("the quantiser names modules that match none of the model's, so they "
                                            "change nothing: {}",
                                            some_of(strangers)));
    }
    if (experts_differ_ && experts_read_ < expert_count()) {
      note_not_understood(model_, formatted("the experts of one layer are stored differently, and are sized from {} "
                                            "of its {}",
                                            experts_read_, expert_count()));
    }
    if (model_.figure("vision_parameters").value && may_be_quantised("vis"))
      note_not_understood(model_, "the image encoder may be quantised too, but is counted at 16 bits");
    if (model_.figure("audio_parameters").value && may_be_quantised("audio,whisper"))
      note_not_understood(model_, "the audio encoder may be quantised too, but is counted at 16 bits");
  }

  /// Of the encoder whose modules have one of these words in their names.
  [[nodiscard]] bool may_be_quantised(std::string_view words) const {
    const auto names_it = [&](const std::string& pattern) { return holds_any(pattern, words); };
    const Names& spared = scheme_.spared.patterns();
    if (std::any_of(spared.begin(), spared.end(), names_it)) return false;
    for (std::size_t rule = 0; rule < scheme_.listed_as.size(); ++rule) {
      if (names_it(scheme_.listed.patterns()[rule])) return scheme_.listed_as[rule].quantised();
    }
    return scheme_.reaches_encoders;
  }

  Entry& model_;
  const HfConfig& config_;
  Scheme scheme_;
  LayerLetters letters_;
  Packing main_;
  Mixture quantised_;  ///< of the part that is being read
  int experts_read_ = 1;
  bool experts_differ_ = false;
};

}  // namespace

void read_quantisation(Entry& model, const HfConfig& config, const JsonNode& quantisation) {
  try {
    FormatReader(model, config, read_scheme(quantisation)).read();
    if (const Names unread = unread_quantiser_keys(quantisation); !unread.empty())
      note_not_understood(model, "these settings of the quantiser are not read: " + some_of(unread));
  } catch (const InputError& error) {
    model.fields["format"] = Unknown{formatted("the checkpoint is quantised, but {}", error.what())};
  }
  const std::vector<JsonNode> block = quantisation["weight_block_size"].children();
  const auto* format = std::get_if<std::string>(&model.fields["format"]);
  if (!block.empty() && block.front().number() && format != nullptr && *format == "fp8")
    assign(model, "weight_block", *block.front().number());
  const JsonNode cache = quantisation["kv_cache_scheme"];
  if (cache["num_bits"].number() == 8.0 || cache.text() == "FP8" || quantisation["kv_cache_quant_algo"].text() == "FP8")
    model.fields["kv_format"] = std::string("fp8");
}

}  // namespace tokwatt::catalog
