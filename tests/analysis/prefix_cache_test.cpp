#include "analysis/prefix_cache.hpp"

#include <gtest/gtest.h>

#include <map>

namespace tokwatt::analysis {
namespace {

std::optional<double> share_of_counters(const std::map<std::string_view, double>& counters) {
  const auto increase = [&](std::string_view name) {
    return counters.contains(name) ? std::optional(counters.at(name)) : std::nullopt;
  };
  return cache_use(increase).share(counters.at("prompt_tokens_total"));
}

// As vLLM 0.26 counted on an H100, while requests waited for room in a small pool.
TEST(CachedShare, IsNotThinnedByPromptsThatWereLookedUpAgainAndAgain) {
  std::map<std::string_view, double> counters{{"prompt_tokens_total", 848'000},
                                              {"prefix_cache_hits_total", 163'000},
                                              {"prefix_cache_queries_total", 1'179'000}};
  EXPECT_EQ(share_of_counters(counters), std::nullopt);
  counters["prompt_tokens_cached_total"] = 160'600;
  EXPECT_NEAR(share_of_counters(counters).value_or(0), 0.189, 0.001);
}

TEST(CachedShare, IsHitsOverQueriesOrElseOverPrompts) {
  EXPECT_EQ(share_of_counters(
                {{"prompt_tokens_total", 98}, {"prefix_cache_hits_total", 25}, {"prefix_cache_queries_total", 100}}),
            0.25);
  EXPECT_EQ(share_of_counters({{"prompt_tokens_total", 50}, {"prefix_cache_hits_total", 25}}), 0.5);
  EXPECT_EQ(share_of_counters({{"prompt_tokens_total", 50}}), std::nullopt);
}

}  // namespace
}  // namespace tokwatt::analysis
