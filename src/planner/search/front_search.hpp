#pragma once

#include <vector>

#include "planner/search/space.hpp"

namespace tokwatt::planner {

struct Findings {
  std::vector<Option> options;  ///< inside the budget, and in no order
  std::size_t simulated = 0;    ///< contenders
};

/// The options that no other beats in GPUs, watts and cost together; the smallest of each kind of GPU and of each value
/// of a lever; and those that were sized on the way. It simulates only what its estimate leaves a chance.
Findings search_front(const Space& space, Misses& misses, const ProgressObserver& progress);

}  // namespace tokwatt::planner
