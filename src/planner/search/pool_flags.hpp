#pragma once

#include <string>

#include "planner/cost/pool_layout.hpp"
#include "planner/search/resolve.hpp"

// From --prefill and --decode to workers.
namespace tokwatt::planner {

inline bool asks_for_pools(const Question& request) { return request.prefill || request.decode; }

/// One whole node of the request's GPU, box or preset.
catalog::Hardware node_of(const Question& request, const catalog::Catalog& catalog);

/// One worker on such nodes, as asked, whether or not it would start.
Deployment worker_of(Question request, Role role, const Layout& layout, const catalog::Model& model,
                     const catalog::Catalog& catalog);

/// "workers=1,dp=16,ep"
std::string pool_flag(int workers, const Layout& layout);

/// What --prefill or --decode says.
struct PoolFlag {
  int workers = 1;
  Layout layout;
  Question request;  ///< the whole one, with this pool's own server flags and without the pools
};

/// Throws InputError.
PoolFlag read_pool_flag(const Question& request, Role role);

/// The pools that the inputs describe. Throws Refusal if a worker would not start, and MissingValue or InputError.
Pools startable_pools(const Inputs& inputs);

}  // namespace tokwatt::planner
