#pragma once

#include <vector>

#include "base/error.hpp"
#include "base/json_fwd.hpp"

namespace tokwatt::report {

/// The document as every command gives it: `schema`, then the fields of `result`, then `warnings`.
Json json_document(const Json& result, const std::vector<Warning>& warnings);

}  // namespace tokwatt::report
