#pragma once

#include "analysis/metering.hpp"
#include "analysis/result.hpp"
#include "stats/curve.hpp"

namespace tokwatt::analysis {

/// Prices the J/token to publish. Call it again whenever that changes.
void add_cost_and_carbon(Energy& energy, const RunInfo& info);

/// Adds the energy figures, each window's share and the conditions on the sensors to a result that has its service.
void add_energy(LevelResult& result, const LevelData& data, const Metering& metering, const stats::Curve& tokens,
                const RunInfo& info);

}  // namespace tokwatt::analysis
