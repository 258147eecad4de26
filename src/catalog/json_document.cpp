#include "catalog/json_document.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/json.hpp"

namespace tokwatt::catalog {
namespace {

/// Ordered objects are searched key by key.
constexpr std::size_t max_keys = 200'000;

std::string without_python_constants(std::string_view text, std::string_view origin) {
  std::string strict(text);
  std::size_t keys = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < strict.size(); ++at) {
    if (strict[at] == '"') in_string = !in_string;
    if (in_string) {
      at += strict[at] == '\\';
      continue;
    }
    keys += strict[at] == ':';
    for (const std::string_view constant : {"-Infinity", "Infinity", "NaN"}) {
      if (strict[at] != constant.front() || strict.compare(at, constant.size(), constant) != 0) continue;
      // The same length keeps the columns of a later error right. Three letters cannot spell null; no size is a list.
      strict.replace(at, constant.size(), std::string(constant == "NaN" ? "[]" : "null").append(5, ' '), 0,
                     constant.size());
    }
  }
  if (keys > max_keys) throw InputError(formatted("{} has more than the limit of {} keys.", origin, max_keys));
  return strict;
}

}  // namespace

JsonDocument::JsonDocument(std::string_view text, std::string_view origin)
    : json_(std::make_shared<const Json>(parse_json(without_python_constants(text, origin), origin))) {
  if (!json_->is_object()) throw InputError(formatted("{} must hold a JSON object.", origin));
}

}  // namespace tokwatt::catalog
