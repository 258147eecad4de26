#pragma once

#include "analysis/metering.hpp"
#include "analysis/result.hpp"
#include "stats/curve.hpp"

// Each adds one condition of conditions.hpp to a result that has its windows, or says why it cannot be judged.
namespace tokwatt::analysis {

/// readings_plausible
void judge_readings(LevelResult& result, const Metering& metering, const stats::Curve& tokens);

/// no_other_client
void judge_other_clients(LevelResult& result, const LevelData& data);

/// no_stall
void judge_stalls(LevelResult& result, const LevelData& data);

/// token_counts_agree
void judge_token_counts(LevelResult& result, const LevelData& data);

/// stable, for a result that has its energy. Beyond the published rule, it looks for a shift inside the windows.
void judge_steadiness(LevelResult& result, const LevelData& data, const Metering& metering, const stats::Curve& tokens,
                      double tolerance);

}  // namespace tokwatt::analysis
