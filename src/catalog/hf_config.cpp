#include "catalog/hf_config.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "catalog/entry_reader.hpp"
#include "catalog/fields.hpp"
#include "catalog/hf_quantisation.hpp"
#include "catalog/words.hpp"

namespace tokwatt::catalog {
namespace {

HfConfig identify(const JsonNode& root) {
  const JsonNode nested = root.first_of({"text_config", "llm_config", "language_config"});
  const JsonNode text = nested ? nested : root;
  const std::string outer_type = root["model_type"].text();
  const std::string type = text["model_type"] ? text["model_type"].text() : outer_type + (nested ? "_text" : "");
  const std::vector<JsonNode> classes = root["architectures"].children();
  const std::string architecture = classes.empty() ? "" : classes.front().text();
  const Family* family = family_of(type);
  const bool generates =
      classes.empty() || architecture.ends_with("ForCausalLM") || architecture.ends_with("ForConditionalGeneration");
  // vLLM goes by the class, not the model_type. A wrapper's class says nothing of the model inside it.
  const bool known_class = classes.empty() || nested || is_of_known_family(architecture);
  if (family == nullptr || !generates || !known_class) {
    throw InputError(
        formatted("the architecture {}(model_type \"{}\") is not known, so its layers cannot be counted. "
                  "Type the model in flat instead: `tokwatt catalog models --fields` lists the fields.",
                  classes.empty() ? "" : printable(architecture, 80) + " ", printable(type, 80)));
  }
  return {text, root, type, *family};
}

/// ModelOpt may declare a format in hf_quant_config.json alone, so a name is all that is left to notice it by.
void caution_if_named_quantised(Entry& model, std::string_view origin) {
  const std::string name = lower_case(origin);
  for (const char* mark : {"-fp8", "-nvfp4", "-fp4", "-mxfp4", "-awq", "-gptq", "-int4", "-int8"}) {
    if (name.find(mark) == std::string::npos) continue;
    assign(model, "caution",
           formatted("{} declares no quantisation, though its name suggests one. Its checkpoint is taken as 16-bit: "
                     "pass --weights, or the folder that also holds hf_quant_config.json.",
                     printable(origin)));
  }
}

Entry describe(const JsonNode& root, const JsonNode& separate_quantisation, std::string_view origin) {
  if (!root.first_of({"model_type", "architectures", "hidden_size", "num_hidden_layers", "text_config"})) {
    return read_entry(Kind::model, "model", root);
  }
  const HfConfig config = identify(root);
  Entry model{.kind = Kind::model, .id = "model"};
  read_shape(model, config);
  const JsonNode declared = config.either({"quantization_config", "compression_config"});
  // ModelOpt's own file is the fuller one, except where it amends an FP8 checkpoint.
  const JsonNode quantisation = declared && (!separate_quantisation || declared["quant_method"].text() != "modelopt")
                                    ? declared
                                    : separate_quantisation;
  if (quantisation) {
    read_quantisation(model, config, quantisation);
  } else {
    // vLLM serves a 32-bit checkpoint in 16 bits.
    model.fields["format"] = std::string(config.either({"dtype", "torch_dtype"}).text() == "float16" ? "fp16" : "bf16");
    caution_if_named_quantised(model, origin);
  }
  return model;
}

}  // namespace

Entry read_model_file(std::string_view text, std::string_view origin, std::string_view quant_config_text) {
  const JsonDocument file(text, origin);
  const JsonDocument beside(quant_config_text.empty() ? "{}" : quant_config_text,
                            formatted("the quantiser's file beside {}", origin));
  const JsonNode separate = quant_config_text.empty()       ? JsonNode()
                            : beside.root()["quantization"] ? beside.root()["quantization"]
                                                            : beside.root();
  try {
    Entry model = describe(file.root(), separate, origin);
    model.fields.emplace("name", printable(origin));
    return model;
  } catch (const MissingValue&) {
    throw;
  } catch (const InputError& error) {
    throw InputError(formatted("{}: {}", origin, error.what()));
  }
}

}  // namespace tokwatt::catalog
