#pragma once

#include <memory>
#include <string_view>

#include "base/json_node.hpp"

namespace tokwatt::catalog {

using tokwatt::JsonNode;

/// JSON as Python writes it: a bare Infinity or NaN is no error, and no number.
class JsonDocument {
 public:
  /// Throws InputError, naming `origin`, unless the text is a JSON object.
  JsonDocument(std::string_view text, std::string_view origin);

  [[nodiscard]] JsonNode root() const { return JsonNode(*json_); }

 private:
  std::shared_ptr<const Json> json_;
};

}  // namespace tokwatt::catalog
