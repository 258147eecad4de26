#pragma once

#include <optional>
#include <string>

#include "catalog/hardware.hpp"
#include "catalog/model.hpp"

namespace tokwatt::planner {

inline constexpr int usual_box = 8;  ///< GPUs

/// Without `ep`, the `dp` replicas share nothing. With it, each layer's experts are dealt out over TP x DP ranks.
struct Layout {
  int tp = 1;
  int pp = 1;
  int dp = 1;
  bool ep = false;

  [[nodiscard]] int gpus() const { return tp * pp * dp; }
  [[nodiscard]] int expert_ranks() const { return ep ? tp * dp : tp; }
  bool operator==(const Layout&) const = default;
};

/// "TP 4 x DP 2 + EP"
std::string describe(const Layout& layout);

/// What a server does of each request: all of it, or its part as a worker of separate pools.
enum class Role { both, prefill, decode };

enum class EngineId { vllm, sglang, trtllm };

/// The server's flags that the planner models, by vLLM's names. Limits are for one replica.
struct Settings {
  catalog::Format kv = catalog::Format::bf16;
  double kv_bytes_per_element = 2;
  int mtp = 0;  ///< tokens drafted each step
  int max_model_len = 0;
  double gpu_memory_utilization = 0.9;
  int max_num_batched_tokens = 8192;
  int max_num_seqs = 1024;
  bool weight_only = false;              ///< narrow weights are widened even where the GPU has their tensor path
  std::optional<double> cuda_graph_gib;  ///< typed in from a log; it then comes out of the KV pool

  std::optional<int> vllm_minor;       ///< 10 for vLLM 0.10; absent for the release that the constants name
  std::optional<bool> prefix_caching;  ///< absent for the engine's default
  bool top_p = false;                  ///< whether requests sample from only the likeliest tokens
  int api_server_count = 1;
  int stream_interval = 1;              ///< tokens in each streamed chunk
  std::optional<double> power_limit_w;  ///< of each GPU, where it is below the rating
  EngineId engine = EngineId::vllm;
  std::optional<int> release = {};  ///< of another engine than vLLM: 512 for 0.5.12, 10300 for 1.3; absent for today's
  std::optional<int> graph_tokens = {};  ///< the largest step that vLLM captures as a CUDA graph, if a flag sets it
};

struct Deployment {
  catalog::Model model;
  catalog::Hardware hardware;
  Layout layout;
  Settings settings;
  Role role = Role::both;
};

/// "Qwen2.5 7B in bf16 on 1 x H100 SXM, TP 1"
std::string describe(const Deployment& deployment);

/// What the software sees, or the nameplate where that is unknown.
double memory_gib(const catalog::Gpu& gpu);

/// How much larger vLLM makes each expert so that its kernels' tiles divide it: 1, but for MXFP4.
double expert_padding(const catalog::Experts& experts, const Deployment& deployment);

/// Whether the GPU multiplies these weights at 16-bit rates although they are stored narrower.
bool widened(const catalog::Weights& weights, const Deployment& deployment);

}  // namespace tokwatt::planner
