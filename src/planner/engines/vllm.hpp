#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/cost/constants.hpp"
#include "planner/cost/deployment.hpp"

// What is particular to vLLM: its defaults, its refusals and its command.
namespace tokwatt::planner {

struct StepLimits {
  int max_num_batched_tokens;
  int max_num_seqs;
};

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

/// Why vLLM would not start this model on this GPU with these settings, in any layout; with the remedy.
std::optional<std::string> model_refusal(const Deployment& deployment);

/// Why vLLM would not start this model in this layout, memory apart.
std::optional<std::string> layout_refusal(const Deployment& deployment);

/// Why many versions of vLLM would not start it, though some may. A plan warns of this, and a search passes it over.
std::optional<std::string> layout_doubt(const Deployment& deployment);

/// That, or why the printed command may not start although the layout is sound: its KV format, or a pool too tight.
std::optional<std::string> start_doubt(const Deployment& deployment, const Constants& constants);

/// How many copies of vllm_serve_command() make the deployment. vLLM's own DP shards a MoE model's experts even
/// without EP, so replicas of one that share nothing are separate servers.
int server_count(const Deployment& deployment);

/// For the first box of one server.
std::string vllm_serve_command(const Deployment& deployment);

struct LaunchStep {
  int box = 0;
  std::string command;  ///< BOX-N-ADDRESS in it stands for that box's address
};

/// All that starts the deployment, in order. A `vllm serve` keeps running, so each takes a shell of its own.
std::vector<LaunchStep> vllm_launch_steps(const Deployment& deployment);

}  // namespace tokwatt::planner
