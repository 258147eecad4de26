#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "analysis/result.hpp"

namespace tokwatt::analysis {

inline constexpr std::string_view from_usage = "usage";
inline constexpr std::string_view from_counters = "counters";

/// Prompt tokens that a server found in its prefix cache, and those that it looked up: 0 where it reports no cache.
struct CacheUse {
  double hits = 0;
  double queries = 0;

  /// Unknown where prompts were looked up repeatedly, which weighs those that waited for memory many times over.
  [[nodiscard]] std::optional<double> share(double prompt_tokens) const;
};

/// From how much each of the server's counters rose, asked by its common name.
CacheUse cache_use(const std::function<std::optional<double>(std::string_view)>& increase);

/// Adds the share of the prompts' tokens that the server had cached, to a result that has the server's metrics.
void add_cached_share(LevelResult& result, const LevelData& data);

}  // namespace tokwatt::analysis
