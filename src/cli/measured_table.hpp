#pragma once

#include <string>

#include "cli/run_observations.hpp"

namespace tokwatt::cli {

/// Figures that were measured elsewhere, a load to a row. Columns are flags of `plan`, which `flags` override, and the
/// figures by their names in JSON.
void observe_table(Observed& observed, const std::string& path, const planner::Question& flags);

}  // namespace tokwatt::cli
