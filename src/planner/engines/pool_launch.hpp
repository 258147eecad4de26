#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/cost/pool_layout.hpp"
#include "planner/engines/engine.hpp"

// What each engine does differently as a worker of separate pools.
namespace tokwatt::planner {

/// Changes the defaults that differ for the worker's role. `budget_given` says that its token budget is no default.
void take_role_defaults(Deployment& worker, bool budget_given);

/// Why the engine may not run this worker in its role; nothing for a server that has none.
std::optional<std::string> worker_doubt(const Deployment& worker);

/// Why these two kinds of worker may not exchange their caches.
std::optional<std::string> pairing_doubt(const Pools& pools);

/// Every worker's commands, and last the router's, which takes the requests at port 8000 of node 0.
std::vector<LaunchStep> pool_launch_steps(const Pools& pools, const Constants& constants);

/// What gives each pool's GPUs their own power limit.
std::vector<LaunchStep> pool_limit_steps(const Pools& pools);

}  // namespace tokwatt::planner
