#pragma once

#include <string>
#include <string_view>

#include "catalog/catalog.hpp"
#include "planner/search/recommend.hpp"

namespace tokwatt::planner {

/// The planner as JSON in and JSON out, for the page and for other languages. It keeps the parsed catalog.
class JsonApi {
 public:
  /// A request has `op` (plan, curves, compare, recommend or calibration) and the flags of `plan` with underscores. In
  /// place of files it has their text: `model_config`, `catalog_file` and `constants_file`. The answer is what the
  /// command prints with --json, or {error}. It never throws.
  [[nodiscard]] std::string answer(std::string_view request_json) const;
  /// The same, and tells how far a `recommend` has come.
  [[nodiscard]] std::string answer(std::string_view request_json, const ProgressObserver& progress) const;

 private:
  catalog::Catalog catalog_ = catalog::Catalog::built_in();
};

}  // namespace tokwatt::planner
