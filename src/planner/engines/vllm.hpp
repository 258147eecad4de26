#pragma once

#include <optional>
#include <string>

#include "planner/cost/deployment.hpp"

// What is particular to vLLM: its defaults, its refusals and its command.
namespace tokwatt::planner {

struct StepLimits {
  int max_num_batched_tokens;
  int max_num_seqs;
};

/// Where no flag sets them.
StepLimits vllm_step_limits(const catalog::Gpu& gpu);

/// Why vLLM would not start this model in this layout, memory apart.
std::optional<std::string> layout_refusal(const Deployment& deployment);

/// Why many versions of vLLM would not start it, though some may. A plan warns of this, and a search passes it over.
std::optional<std::string> layout_doubt(const Deployment& deployment);

/// How many copies of vllm_serve_command() make the deployment. vLLM's own DP shards a MoE model's experts even
/// without EP, so replicas of one that share nothing are separate servers.
int server_count(const Deployment& deployment);

std::string vllm_serve_command(const Deployment& deployment);

}  // namespace tokwatt::planner
