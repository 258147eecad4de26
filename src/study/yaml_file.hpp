#pragma once

#include <filesystem>
#include <string>

#include "base/json.hpp"
#include "base/json_node.hpp"

namespace tokwatt::study {

/// A YAML file as JSON in which every key is in lower case and every scalar is a string, as it was written: "no" and
/// "1e3" mean what their key says.
class YamlFile {
 public:
  /// Throws InputError for a file over 1 MiB, 16 levels or 100,000 values, a repeated key, or a second document.
  explicit YamlFile(const std::filesystem::path& path);
  YamlFile(const YamlFile&) = delete;
  YamlFile& operator=(const YamlFile&) = delete;

  [[nodiscard]] JsonNode root() const { return JsonNode::root_of(source_); }

 private:
  Json json_;
  JsonSource source_;
};

}  // namespace tokwatt::study
