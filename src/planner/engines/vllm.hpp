#pragma once

#include <string>
#include <vector>

#include "planner/engines/engine.hpp"

// What is particular to vLLM: its defaults, its refusals and its command.
namespace tokwatt::planner {

/// Where no flag sets them, in vLLM 0.`minor`.
StepLimits vllm_step_limits(const catalog::Gpu& gpu, int minor);
/// Those of releases 0.10 to 0.26, which a plan takes.
StepLimits vllm_step_limits(const catalog::Gpu& gpu);

/// The share of memory that vLLM 0.`minor` takes where no flag sets it.
double vllm_memory_share(int minor);

inline bool is_older_than(const Settings& settings, int minor) {
  return settings.vllm_minor && *settings.vllm_minor < minor;
}

/// The KV format where no flag sets it.
catalog::Format vllm_kv_format(const catalog::Model& model);

/// Before 0.12, only Ray joins the boxes of one replica.
bool vllm_needs_ray(const Deployment& deployment);

/// serve_command() and launch_steps() of a deployment whose engine is vLLM, which needs no constants for them.
std::string vllm_serve_command(const Deployment& deployment);
std::vector<LaunchStep> vllm_launch_steps(const Deployment& deployment);

}  // namespace tokwatt::planner
