#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "planner/cost/constants.hpp"
#include "planner/cost/deployment.hpp"

// What differs between serving engines, speed apart: their defaults, scheduling rules, refusals and commands.
namespace tokwatt::planner {

struct StepLimits {
  int max_num_batched_tokens;
  int max_num_seqs;
};

/// As initialised here, they are vLLM's.
struct SchedulingRules {
  /// Prompts get steps of their own, during which answers stall, and the token budget is theirs alone.
  bool prompts_first = false;
  /// A request is admitted only if there is room for this share of all the answers' tokens that are still to come.
  double answer_share_reserved = 0;
};

struct LaunchStep {
  int box = 0;
  std::string command;         ///< NODE-N-ADDRESS in it stands for that node's address
  std::string_view role = {};  ///< among pools: prefill, decode or router
};

/// What every server of a deployment is given besides, such as its role in a pool.
struct Additions {
  std::vector<std::string> flags = {};
  std::vector<std::pair<std::string, std::string>> options = {};  ///< for TensorRT-LLM's file: a key and its JSON
};

struct Site;

struct EngineProfile {
  using Check = std::optional<std::string> (*)(const Deployment&);

  EngineId id;
  std::string_view key;  ///< what --engine takes
  std::string_view name;
  SchedulingRules rules;
  bool preallocates_state;  ///< of recurrent layers, for all of max_num_seqs

  // Where no flag sets them. Limits are for one replica, of `attention_dp` that share their experts.
  StepLimits (*step_limits)(const catalog::Gpu& gpu, int attention_dp);
  double (*memory_share)(const catalog::Gpu& gpu);

  // Its own reasons, beyond those that all engines have. The functions below say what each is.
  Check model_refusal;
  Check layout_refusal;
  Check format_doubt;

  std::vector<LaunchStep> (*server_steps)(const Deployment&, const Constants&, const Site&);
};

inline constexpr std::array all_engines{EngineId::vllm, EngineId::sglang, EngineId::trtllm};

const EngineProfile& engine_of(EngineId id);
inline const EngineProfile& engine_of(const Deployment& deployment) { return engine_of(deployment.settings.engine); }
/// By its key or its name, in any case. Throws InputError.
const EngineProfile& engine_named(std::string_view name);

/// The engine's limits for this GPU and layout.
StepLimits usual_step_limits(const Deployment& deployment);

/// The most requests that one step can decode.
int most_decodes(const Settings& settings);

/// Why the engine would not start this model on this GPU with these settings, in any layout; with the remedy.
std::optional<std::string> model_refusal(const Deployment& deployment);

/// Why it would not start this model in this layout, memory apart.
std::optional<std::string> layout_refusal(const Deployment& deployment);

/// Why many of its releases would not start it, though some may. A plan warns of this, and a search passes it over.
std::optional<std::string> layout_doubt(const Deployment& deployment);

/// That, or why the printed command may not start although the layout is sound: a format, or a pool too tight.
std::optional<std::string> start_doubt(const Deployment& deployment, const Constants& constants);

/// How many copies of serve_command() make the deployment. Replicas that share nothing are separate servers, but for
/// those of a dense model under vLLM, whose own DP shards a MoE model's experts even without EP.
int server_count(const Deployment& deployment);

/// For the first box of one server.
std::string serve_command(const Deployment& deployment, const Constants& constants, const Additions& additions = {});

/// All that starts the deployment, in order. A server keeps running, so each takes a shell of its own.
std::vector<LaunchStep> launch_steps(const Deployment& deployment, const Constants& constants,
                                     const Additions& additions = {});

}  // namespace tokwatt::planner
