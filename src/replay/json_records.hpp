#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"

namespace tokwatt::replay {

/// The objects of a JSON array or a JSON Lines file, one at a time, so that a large file never has to fit in memory.
class JsonRecords {
 public:
  JsonRecords(std::istream& input, std::string origin, std::vector<Warning>& warnings);

  /// Whether the text begins as JSON does. Takes only a byte order mark and white space.
  bool is_json();
  /// Empty at the end, and good until the next call. A last record that was cut off is left out, with a warning.
  JsonNode next();
  /// The file and line of the record that `next` gave.
  [[nodiscard]] const std::string& place() const { return source_.name; }

 private:
  [[noreturn]] void fail(std::string_view cause) const;
  int take();
  bool take_object();

  std::streambuf* input_;
  std::string origin_;
  std::vector<Warning>* warnings_;
  std::string text_;
  Json record_;
  JsonSource source_;
  std::size_t bytes_taken_ = 0;
  std::int64_t line_ = 1;
  std::int64_t record_line_ = 1;
};

}  // namespace tokwatt::replay
