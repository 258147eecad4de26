#pragma once

#include <algorithm>
#include <optional>

#include "analysis/prefix_cache.hpp"

namespace tokwatt::watch {

/// What servers did, by their own counters.
struct Work {
  double input_tokens = 0;
  double output_tokens = 0;
  double requests = 0;
  analysis::CacheUse cache;

  void add(const Work& other, double share = 1) {
    input_tokens += share * other.input_tokens;
    output_tokens += share * other.output_tokens;
    requests += share * other.requests;
    cache.hits += share * other.cache.hits;
    cache.queries += share * other.cache.queries;
  }
  [[nodiscard]] std::optional<double> cached_share() const { return cache.share(input_tokens); }
  [[nodiscard]] double uncached_tokens() const {
    return cache.queries > 0 ? input_tokens * std::max(1 - cache.hits / cache.queries, 0.0) : input_tokens;
  }
};

/// Energy and work over the same counted time.
struct Totals {
  double seconds = 0;
  double joules = 0;
  Work work;
  double busy_s = 0;     ///< with a request running
  double resting_s = 0;  ///< so far from any request that the power is the idle power
  double resting_j = 0;

  void add(const Totals& other, double share = 1) {
    seconds += share * other.seconds;
    joules += share * other.joules;
    work.add(other.work, share);
    busy_s += share * other.busy_s;
    resting_s += share * other.resting_s;
    resting_j += share * other.resting_j;
  }
};

}  // namespace tokwatt::watch
