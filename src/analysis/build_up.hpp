#pragma once

#include <optional>

#include "analysis/result.hpp"

// A level of conversations begins with first turns alone. Its load is the one that was asked for only once there are
// conversations of every age, which takes as long as they last.
namespace tokwatt::analysis {

bool has_conversations(const LevelData& data);

/// When the load had built up: at the start for requests that stand alone, and unknown if it never did.
std::optional<double> built_up_s(const LevelData& data);

/// How long that took, or 0 if it never did.
double build_up_seconds(const LevelData& data);

/// The part of the span in which built-up traffic was arriving. It may be empty.
Span under_steady_traffic(const LevelData& data, Span span);

/// Adds load_built_up.
void judge_build_up(LevelResult& result, const LevelData& data);

}  // namespace tokwatt::analysis
