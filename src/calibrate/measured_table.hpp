#pragma once

#include <string>

#include "calibrate/observations.hpp"

namespace tokwatt::calibrate {

/// Figures that were measured elsewhere, a load to a row. Columns are flags of `plan`, which `flags` override, and the
/// figures by their names in JSON.
void observe_table(Observed& observed, const std::string& path, const planner::Question& flags);

}  // namespace tokwatt::calibrate
