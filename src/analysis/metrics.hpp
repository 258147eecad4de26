#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/result.hpp"

namespace tokwatt::analysis {

/// A figure of a level that `diff` compares and `--require` limits.
struct Metric {
  std::string name;
  std::function<std::optional<Figure>(const LevelResult&)> of;
  bool higher_is_better = false;
};

std::vector<Metric> all_metrics();

/// Throws InputError, listing the names.
Metric metric_named(const std::string& name);

}  // namespace tokwatt::analysis
