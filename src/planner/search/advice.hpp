#pragma once

#include "planner/search/space.hpp"

namespace tokwatt::planner {

/// Adds what is to be said of ranked options: their handicaps, the warnings of the picks, the levers that were not
/// tried, and the formats with which blocked GPUs would fit.
void add_advice(Recommendation& result, const Space& space, const Misses& misses);

}  // namespace tokwatt::planner
