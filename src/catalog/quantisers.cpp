#include "catalog/quantisers.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "catalog/storage.hpp"
#include "catalog/words.hpp"

namespace tokwatt::catalog {
namespace {

constexpr std::string_view sparing_keys =
    "modules_to_not_convert,ignore,ignored_layers,exclude_modules,exclude,llm_int8_skip_modules,skip_modules";

[[noreturn]] void refuse(const std::string& what) {
  throw InputError(formatted("{} is not known", printable(what, 80)));
}

Packing weight_only(Packing packing) {
  if (packing.quantised() && packing.format != "int4") packing.format += weight_only_suffix;
  return packing;
}

/// Each group of integer weights has a 16-bit scale, and perhaps a zero point of their own width.
Packing integers(std::optional<double> bits, std::optional<double> group_size, bool zero_points) {
  if (bits >= 16) return {};
  if (!bits || *bits < 2 || *bits > 8) refuse(formatted("a {:g}-bit format", bits.value_or(0)));
  const double bytes = *bits / 8;
  const double scales = group_size >= 4 ? (2 + (zero_points ? bytes : 0)) / *group_size : 0;
  return {*bits <= 4 ? "int4" : "int8", bytes + scales};
}

/// Groups of 32 share an 8-bit exponent, and groups of 16 an FP8 scale.
Packing floats(std::optional<double> bits, std::optional<double> group_size) {
  if (bits >= 16) return {};
  if (bits == 4.0) return usual_packing(group_size == 32.0 ? "mxfp4" : "nvfp4");
  if (bits != 6.0 && bits != 8.0) refuse(formatted("a {:g}-bit float format", bits.value_or(0)));
  return {"fp8", *bits / 8 + (group_size == 32.0 ? 1.0 / 32 : 0)};
}

/// ModelOpt's names, such as "FP8", "NVFP4", "W4A16_NVFP4" and "W4A16_AWQ", and Quark's, such as "fp8_e4m3".
Packing algorithm_packing(const std::string& algorithm, std::optional<double> group_size = {}) {
  const std::string lower = lower_case(algorithm);
  const auto has = [&](const char* word) { return lower.find(word) != std::string::npos; };
  if (has("float16") || lower == "bf16" || lower == "fp16") return {};
  Packing packing;
  if (has("fp4")) {
    packing = floats(4, has("mxfp4") ? 32 : has("nvfp4") ? 16 : group_size.value_or(32));
  } else if (has("w4a") || has("int4")) {
    packing = integers(4, group_size.value_or(128), true);
  } else if (has("fp8") || has("fp6")) {
    packing = floats(has("fp8") ? 8 : 6, has("mxfp") ? 32 : group_size);
  } else if (has("int8") || has("w8a")) {
    packing = usual_packing("int8");
  } else {
    refuse("the format " + algorithm);
  }
  return has("a16") ? weight_only(packing) : packing;
}

void list(Scheme& scheme, std::string pattern, Packing packing) {
  scheme.listed.add(std::move(pattern));
  scheme.listed_as.push_back(std::move(packing));
}

/// The names in a list, in a list of lists, or between commas.
std::vector<std::string> names_in(const JsonNode& node) {
  std::vector<std::string> names = split(node.text(), ',');
  for (const JsonNode& item : node.children()) {
    for (const JsonNode& name : item.items()) {
      if (!name.text().empty()) names.push_back(name.text());
    }
  }
  return names;
}

/// compressed-tensors, and ModelOpt where it writes the same. A target is a class, a name or an expression.
void read_groups(Scheme& scheme, const JsonNode& groups) {
  for (const JsonNode& group : groups.children()) {
    if (group.is_list()) refuse(formatted("the preset {}", group.key()));
    const JsonNode weights = group["weights"];
    const auto bits = weights["num_bits"].number();
    const auto group_size = weights["group_size"].number();
    Packing packing;
    if (weights) {
      packing = weights["type"].text() == "float" ? floats(bits, group_size)
                                                  : integers(bits, group_size, weights["symmetric"].flag() == false);
    }
    if (!group["input_activations"]) packing = weight_only(packing);
    if (!group["targets"]) scheme.usual = packing;
    for (const std::string& target : names_in(group["targets"])) {
      if (target == "Linear") {
        scheme.usual = packing;
      } else if (target == "Embedding") {
        scheme.embedding = packing;
      } else if (target == "FusedMoE" || target == "RoutedExperts") {
        scheme.experts = packing;
      } else if (weights) {
        list(scheme, target, packing);
      }
    }
  }
}

/// The width that GPTQ, AWQ and AutoRound give in `rule`, or else in the whole `config`.
Packing packed_as(const JsonNode& rule, const JsonNode& config) {
  const auto given = [&](std::initializer_list<std::string_view> keys) {
    return rule.first_of(keys) ? rule.first_of(keys) : config.first_of(keys);
  };
  const auto bits = given({"bits", "w_bit"}).number();
  const auto group_size = given({"group_size", "q_group_size"}).number();
  if (given({"data_type"}).text().find("fp") == std::string::npos) return weight_only(integers(bits, group_size, true));
  const Packing packing = floats(bits, group_size);
  return given({"act_bits"}).number().value_or(16) >= 16 ? weight_only(packing) : packing;
}

/// Under `dynamic` the first expression that matches holds: "-:" spares, and "+:" or none changes the width.
void read_gptq(Scheme& scheme, const JsonNode& config) {
  scheme.usual = packed_as(config, config);
  if (config["lm_head"].flag() == true) scheme.lm_head = scheme.usual;
  for (const JsonNode& rule : config["dynamic"].children()) {
    const std::string key(rule.key());
    const std::string expression = "re:" + key.substr(key.starts_with("-:") || key.starts_with("+:") ? 2 : 0);
    list(scheme, expression, key.starts_with("-:") ? Packing{} : packed_as(rule, config));
  }
  if (!scheme.lm_head.quantised()) scheme.spared.add("lm_head");
  scheme.spared.add("embed_tokens");
  const std::vector<std::string> chosen = names_in(config["modules_in_block_to_quantize"]);
  if (chosen.empty()) return;
  scheme.only.emplace().add("lm_head");
  for (const std::string& name : chosen) scheme.only->add(name);
}

/// A key of extra_config is a name, or else an expression that is searched for. Names come first.
void read_auto_round(Scheme& scheme, const JsonNode& config) {
  for (const bool expressions : {false, true}) {
    for (const JsonNode& rule : config["extra_config"].children()) {
      const std::string key(rule.key());
      if (expressions != (key.find_first_of("*+?^$()[]{}|\\") != std::string::npos)) continue;
      const bool anchored = key.starts_with('^') || key.starts_with(".*");
      const bool alternatives = key.find('|') != std::string::npos;
      const std::string searched = anchored ? key : alternatives ? ".*(" + key + ")" : ".*" + key;
      list(scheme, expressions ? "re:" + searched : key, packed_as(rule, config));
    }
  }
  const std::vector<std::string> blocks = names_in(config.first_of({"block_name_to_quantize", "to_quant_block_names"}));
  if (blocks.empty()) scheme.usual = packed_as(config, config);
  for (const std::string& block : blocks) list(scheme, block, packed_as(config, config));
}

Packing quark_packing(const JsonNode& rule) {
  // A weight that is quantised in two stages is stored as the last leaves it.
  const std::vector<JsonNode> stages = rule["weight"].items();
  if (stages.empty() || !stages.back()) return {};
  const Packing packing = algorithm_packing(stages.back()["dtype"].text(), stages.back()["group_size"].number());
  return rule["input_tensors"] ? packing : weight_only(packing);
}

void read_quark(Scheme& scheme, const JsonNode& config) {
  const JsonNode linear = config["layer_type_quant_config"]["Linear"];
  scheme.usual = quark_packing(linear ? linear : config["global_quant_config"]);
  for (const JsonNode& rule : config["layer_quant_config"].children())
    list(scheme, std::string(rule.key()), quark_packing(rule));
}

/// Each 64 weights have a 32-bit scale, or an 8-bit one and a share of another.
Packing bitsandbytes_packing(const JsonNode& config) {
  if (config.first_of({"load_in_8bit", "_load_in_8bit"}).flag() == true) return weight_only(usual_packing("int8"));
  return {"int4", 0.5 + (config["bnb_4bit_use_double_quant"].flag() == true ? 1 + 4.0 / 256 : 4) / 64};
}

/// The files that AutoGPTQ and AutoAWQ keep beside config.json name no method.
std::string method_of(const JsonNode& config) {
  std::string method = lower_case(config["quant_method"].text());
  if (method.find("round") != std::string::npos || method == "inc") return "auto-round";
  if (method.find("gptq") != std::string::npos || (method.empty() && config["desc_act"])) return "gptq";
  if (method.find("awq") != std::string::npos || (method.empty() && config["w_bit"])) return "awq";
  return method;
}

void read_method(Scheme& scheme, const JsonNode& config, const std::string& method) {
  if (config["config_groups"]) {
    read_groups(scheme, config["config_groups"]);
  } else if (config["quant_algo"]) {
    scheme.usual = algorithm_packing(config["quant_algo"].text(), config["group_size"].number());
  } else if (method == "fp8" || method == "fbgemm_fp8" || method == "mxfp8" || method == "mxfp4") {
    scheme.usual = algorithm_packing(method);
  } else if (method == "w4afp8") {
    scheme.usual = usual_packing("fp8");
    scheme.experts = integers(4, config["group_size"].number().value_or(128), false);
  } else if (method == "gptq" || method == "awq") {
    read_gptq(scheme, config);
  } else if (method == "auto-round") {
    read_auto_round(scheme, config);
  } else if (method == "quark") {
    read_quark(scheme, config);
  } else if (method == "bitsandbytes") {
    scheme.usual = bitsandbytes_packing(config);
  } else {
    refuse(formatted("quant_method \"{}\"", method));
  }
}

/// ".*v_proj" also matches "qkv_proj", but says nothing of Q.
bool fused_by_accident(const std::string& module, const std::string& pattern) {
  return (module.ends_with("qkv_proj") && !holds_any(pattern, "qkv")) ||
         (module.ends_with("gate_up_proj") && !holds_any(pattern, "gate_up"));
}

}  // namespace

Packing usual_packing(const std::string& format) {
  const std::string name = format.substr(0, format.find('/'));
  if (name == "nvfp4") return {format, 0.5 + 1.0 / 16};
  if (name == "mxfp4") return {format, 0.5 + 1.0 / 32};
  if (name == "int4") return {format, 0.5 + 2.5 / 128};
  return {format, name == "bf16" ? 2.0 : 1.0};
}

Packing Scheme::packing_of(const std::vector<std::string>& spellings, const Packing& unlisted) const {
  const auto first_in = [&](const ModulePatterns& patterns) {
    std::optional<std::size_t> first;
    for (const std::string& name : spellings) {
      const std::optional<std::size_t> index = patterns.first_match(name);
      if (index && !fused_by_accident(name, patterns.patterns()[*index]))
        first = std::min(*index, first.value_or(*index));
    }
    return first;
  };
  // Every list is asked, so that each learns which of its patterns select something.
  const bool chosen = !only || first_in(*only);
  const std::optional<std::size_t> rule = first_in(listed);
  if (first_in(spared) || !chosen) return {};
  return rule ? listed_as[*rule] : unlisted;
}

Scheme read_scheme(const JsonNode& config) {
  Scheme scheme;
  const std::string method = method_of(config);
  const std::vector<JsonNode> layers = config["quantized_layers"].children();
  for (const JsonNode& layer : layers)
    list(scheme, std::string(layer.key()), algorithm_packing(layer["quant_algo"].text(), layer["group_size"].number()));
  if (!layers.empty() && method == "fp8") {
    // An FP8 checkpoint was amended: what the amendment ignores is still FP8.
    scheme.usual = usual_packing("fp8");
    return scheme;
  }
  if (layers.empty()) read_method(scheme, config, method);
  if (const JsonNode stored = config.first_of({"store_dtype", "expert_dtype", "moe_quant_algo"}))
    scheme.experts = algorithm_packing(stored.text());
  scheme.reaches_encoders = scheme.usual.quantised() && method != "gptq" && method != "awq" && method != "auto-round";
  for (const std::string& key : split(sparing_keys, ',')) {
    for (const std::string& name : names_in(config[key])) {
      // AWQ spares every module whose path holds the name. A router's name is also the start of gate_proj.
      const bool anywhere = method == "awq" && !name.starts_with("re:") && !name.ends_with("gate");
      scheme.spared.add(anywhere ? "*" + name + "*" : name);
    }
  }
  return scheme;
}

std::vector<std::string> unread_quantiser_keys(const JsonNode& config) {
  constexpr std::string_view read =
      "bits,w_bit,act_bits,lm_head,dynamic,modules_in_block_to_quantize,block_name_to_quantize,to_quant_block_names,"
      "extra_config,config_groups,quantized_layers,global_quant_config,layer_quant_config,layer_type_quant_config,"
      "expert_dtype,weight_block_size,kv_cache_scheme";
  constexpr std::string_view weightless =
      "meta,producer,dataset,export,algo_config,module_name_preceding_first_block,supported_types,transform_config,"
      "kv_cache_quant_config";
  std::vector<std::string> unread;
  for (const JsonNode& member : config.children()) {
    const std::string key(member.key());
    const bool set = member.flag() == true || member.number() || !member.text().empty();
    const bool chooses = set && holds_any(key, "bits,head,embed,skip,expert,layer,module");
    const bool known = is_any(key, sparing_keys) || is_any(key, read) || is_any(key, weightless);
    if ((chooses || !member.children().empty()) && !known) unread.push_back(key);
  }
  return unread;
}

}  // namespace tokwatt::catalog
