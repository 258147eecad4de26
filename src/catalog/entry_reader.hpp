#pragma once

#include <string>
#include <vector>

#include "catalog/entry.hpp"
#include "catalog/json_document.hpp"

namespace tokwatt::catalog {

inline constexpr int catalog_version = 1;

/// The value as an entry would hold it; null is an unknown with this reason.
Value value_of(const JsonNode& node, const std::string& reason_if_null);

/// One entry's fields. Throws InputError for a field that its kind lacks, or a value that does not suit.
Entry read_entry(Kind kind, const std::string& id, const JsonNode& object);

/// Every entry of a catalog file, in its order.
std::vector<Entry> read_entries(const JsonNode& file);

}  // namespace tokwatt::catalog
