#pragma once

#include "planner/search/evidence.hpp"
#include "planner/search/plan.hpp"
#include "planner/serving/pools.hpp"

namespace tokwatt::planner {

/// What a plan of separate pools has besides. The plan's own deployment and memory are one decode worker's.
struct PoolsPlan {
  PoolsModel model;
  PoolsSimulation simulation;
  MemoryMap prefill_memory;

  /// The share of a stage's highest rate that the plan's load takes.
  [[nodiscard]] double utilization(PoolStage stage) const;
};

/// Throws as startable_pools() does.
Plan plan_pools(const Inputs& inputs);

// These are of any plan, with pools or without.
int total_gpus(const Plan& plan);
std::vector<LaunchStep> launch_steps(const Plan& plan, const Constants& constants);
Evidence evidence_for(const ConstantSet& constants, const Plan& plan);

}  // namespace tokwatt::planner
