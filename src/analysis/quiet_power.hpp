#pragma once

#include "analysis/metering.hpp"
#include "analysis/result.hpp"
#include "stats/curve.hpp"

namespace tokwatt::analysis {

/// Fails no_other_client if a GPU works while none of this run's requests is open. It never meets that condition, since
/// others may work only while this run does. The result must have its other clients and its readings judged.
void judge_quiet_power(LevelResult& result, const LevelData& data, const Metering& metering,
                       const stats::Curve& tokens);

}  // namespace tokwatt::analysis
