#pragma once

#include <string_view>

#include "analysis/result.hpp"

namespace tokwatt::analysis {

inline constexpr std::string_view from_usage = "usage";
inline constexpr std::string_view from_counters = "counters";

/// Adds the share of the prompts' tokens that the server had cached, to a result that has the server's metrics.
void add_cached_share(LevelResult& result, const LevelData& data);

}  // namespace tokwatt::analysis
