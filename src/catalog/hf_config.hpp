#pragma once

#include <string_view>

#include "catalog/entry.hpp"

namespace tokwatt::catalog {

/// Describes the model in a Hugging Face config.json, or in a JSON object of the catalog's own model fields.
/// `quant_config_text` is the file that a quantiser keeps beside it, such as hf_quant_config.json, if there is one.
/// Throws InputError, naming `origin`, for bad JSON or an architecture that is not known.
Entry read_model_file(std::string_view text, std::string_view origin, std::string_view quant_config_text = {});

}  // namespace tokwatt::catalog
