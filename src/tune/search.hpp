#pragma once

#include "tune/budget.hpp"
#include "tune/ordering.hpp"

namespace tokwatt::tune {

/// What to measure next, from the trials so far; nothing once the run is over. In order:
///  1. the baseline;
///  2. limits, by bisection, with no restart;
///  3. variants at the best of those limits, the most promising first, and then the leaders again;
///  4. the leader, warmed, at the lowest limit that seems safe, for as long as more runs may lower that;
///  5. its confirmation, for which time was set aside.
std::optional<Step> next_step(const Registration& registered, const Targets& targets, const std::vector<Trial>& trials,
                              const Pace& pace, const Forecast& forecast = {});

}  // namespace tokwatt::tune
