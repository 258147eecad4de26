#pragma once

#include "analysis/metering.hpp"
#include "analysis/result.hpp"
#include "stats/curve.hpp"

// The conditions on a level's traffic and on its stability. docs/verdict.md lists them all.
namespace tokwatt::analysis {

Condition requests_succeeded(const LevelData& data, Span span);

/// Adds the conditions that requests succeeded, the queue did not grow, the client kept up, nothing stalled, the
/// tokens were counted rightly and no other client used the server.
void judge_traffic(LevelResult& result, const LevelData& data);

/// Adds the published CoV and its condition to a result that has its energy.
void judge_stability(LevelResult& result, const Metering& metering, const stats::Curve& tokens, double tolerance);

}  // namespace tokwatt::analysis
