#pragma once

#include "catalog/entry.hpp"
#include "catalog/hf_families.hpp"
#include "catalog/json_document.hpp"

namespace tokwatt::catalog {

/// A config.json: the language model's part, which multimodal files nest, and the whole.
struct HfConfig {
  JsonNode text;
  JsonNode root;
  std::string model_type;
  Family family;

  /// For the keys that may stand at either level.
  [[nodiscard]] JsonNode either(std::initializer_list<std::string_view> keys) const {
    return text.first_of(keys) ? text.first_of(keys) : root.first_of(keys);
  }
};

/// Fills in every size. One that the file lacks, and its family has no default for, is left as an unknown.
void read_shape(Entry& model, const HfConfig& config);

}  // namespace tokwatt::catalog
