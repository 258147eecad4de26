#include "planner/engines/engine.hpp"

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/format.hpp"
#include "planner/engines/profile.hpp"
#include "planner/engines/vllm.hpp"

namespace tokwatt::planner {
namespace {

/// Servers that share a box each get GPUs and a port of their own.
Site site_of(const Deployment& deployment, int server, const Additions& additions) {
  const Placement placement(deployment);
  const int per_box = server_count(deployment) > 1 ? placement.replicas_per_box() : 1;
  if (per_box == 1) return {.first_box = server * placement.boxes(), .additions = additions};
  const int slot = server % per_box;
  const int gpus = placement.replica_gpus;
  return {server / per_box, first_port + slot, visible_devices(deployment.hardware.gpu, slot * gpus, gpus), additions};
}

}  // namespace

const EngineProfile& engine_of(EngineId id) {
  return id == EngineId::vllm ? vllm_engine : id == EngineId::sglang ? sglang_engine : trtllm_engine;
}

const EngineProfile& engine_named(std::string_view name) {
  const auto same = [&](std::string_view known) {
    return std::equal(
        name.begin(), name.end(), known.begin(), known.end(),
        [](unsigned char first, unsigned char second) { return std::tolower(first) == std::tolower(second); });
  };
  for (const EngineId id : all_engines) {
    if (same(engine_of(id).key) || same(engine_of(id).name)) return engine_of(id);
  }
  throw InputError(formatted("--engine takes vllm, sglang or trtllm, not '{}'.", printable(name)));
}

StepLimits usual_step_limits(const Deployment& deployment) {
  // A prefill worker has no answers to stall, so each of its ranks takes a whole budget.
  const bool shared = deployment.layout.ep && deployment.role != Role::prefill;
  return engine_of(deployment).step_limits(deployment.hardware.gpu, shared ? deployment.layout.dp : 1);
}

int most_decodes(const Settings& settings) {
  if (engine_of(settings.engine).rules.prompts_first) return settings.max_num_seqs;
  return std::min(settings.max_num_seqs, std::max(settings.max_num_batched_tokens / (1 + settings.mtp), 1));
}

int server_count(const Deployment& deployment) {
  const bool own_dp = deployment.settings.engine == EngineId::vllm && !deployment.model.has_experts();
  return deployment.layout.ep || own_dp ? 1 : deployment.layout.dp;
}

std::string serve_command(const Deployment& deployment, const Constants& constants, const Additions& additions) {
  const std::vector<LaunchStep> steps =
      engine_of(deployment).server_steps(deployment, constants, {.additions = additions});
  return (vllm_needs_ray(deployment) ? steps.back() : steps.front()).command;
}

std::vector<LaunchStep> launch_steps(const Deployment& deployment, const Constants& constants,
                                     const Additions& additions) {
  std::vector<LaunchStep> steps;
  for (int server = 0; server < server_count(deployment); ++server) {
    const Site site = site_of(deployment, server, additions);
    for (LaunchStep& step : engine_of(deployment).server_steps(deployment, constants, site))
      steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace tokwatt::planner
