#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_node.hpp"
#include "catalog/module_patterns.hpp"

namespace tokwatt::catalog {

/// How one matrix is stored.
struct Packing {
  std::string format = "bf16";  ///< the nearest that the catalog names, perhaps with weight_only_suffix
  double bytes_per_parameter = 2;

  [[nodiscard]] bool quantised() const { return format != "bf16"; }
  bool operator==(const Packing&) const = default;
};

/// In a format whose size the catalog knows.
Packing usual_packing(const std::string& format);

/// Which modules a quantiser stored how. For each module the first of these that applies holds.
struct Scheme {
  ModulePatterns spared;               ///< left at 16 bits
  std::optional<ModulePatterns> only;  ///< whatever is not among these is spared too
  ModulePatterns listed;               ///< each with its item of `listed_as`
  std::vector<Packing> listed_as;
  std::optional<Packing> experts;  ///< routed experts
  Packing lm_head;
  Packing embedding;
  Packing usual;  ///< any other linear layer

  bool reaches_encoders = false;  ///< this quantiser takes an encoder's layers too, unless it is told to spare them

  /// `spellings` name one matrix, and `unlisted` is its packing if no list names it.
  [[nodiscard]] Packing packing_of(const std::vector<std::string>& spellings, const Packing& unlisted) const;
};

/// From a quantization_config. Throws InputError for a method, format or pattern that is not known.
Scheme read_scheme(const JsonNode& config);

/// Its keys that are not read, and look as if they choose modules or widths.
std::vector<std::string> unread_quantiser_keys(const JsonNode& config);

}  // namespace tokwatt::catalog
