#pragma once

#include <optional>
#include <vector>

#include "run/sweep.hpp"

// --rate auto: the highest rate that the server sustains within the latency targets.
namespace tokwatt::run {

struct SearchRules {
  double first_rate = 2;
  double window_s = 20;
  double resolution = 0.08;  ///< the search ends when a rate that fails is within this share of one that passes
  int confirming_windows = 3;
  int sweep_levels = 4;
};

struct RateTrial {
  double rate = 0;
  bool confirming = false;  ///< a longer look at the rate that the short trials found
  bool sustained = false;
  std::optional<double> served_rate;  ///< of a server that fell behind, which is all that it can do
  std::optional<double> median_latency_s;
};

/// The trial to make after `trials`. There is none once a confirming trial has passed, or no rate is left to try.
std::optional<RateTrial> next_trial(const std::vector<RateTrial>& trials, const SearchRules& rules);

/// Searches, then measures evenly spaced rates up to the one found, each by `plan`. Returns that rate.
std::optional<double> sweep_to_highest_rate(Sweep& sweep, LevelRunner& runner, const LevelSpec& plan,
                                            const Targets& targets, const SearchRules& rules);

}  // namespace tokwatt::run
