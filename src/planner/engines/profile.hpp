#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "base/shell.hpp"
#include "planner/engines/engine.hpp"

// What the engines' profiles are written with.
namespace tokwatt::planner {

extern const EngineProfile vllm_engine;
extern const EngineProfile sglang_engine;
extern const EngineProfile trtllm_engine;

inline constexpr int first_port = 8000;

/// How one server's ranks lie on boxes.
struct Placement {
  int replicas;
  int replica_gpus;
  int gpus_per_box;

  explicit Placement(const Deployment& deployment)
      : replicas(deployment.layout.dp / server_count(deployment)),
        replica_gpus(deployment.layout.tp * deployment.layout.pp),
        gpus_per_box(deployment.hardware.gpus_per_box) {}

  [[nodiscard]] int gpus() const { return replicas * replica_gpus; }
  [[nodiscard]] int boxes() const { return (gpus() + gpus_per_box - 1) / gpus_per_box; }
  [[nodiscard]] bool replica_spans_boxes() const { return replica_gpus > gpus_per_box; }
  [[nodiscard]] int replicas_per_box() const { return std::max(gpus_per_box / replica_gpus, 1); }
};

/// Where one server runs.
struct Site {
  int first_box = 0;
  std::optional<int> port = {};  ///< with the next, for a server that shares its box
  std::string environment = {};
  Additions additions = {};

  /// `line` with the additions, in the environment.
  [[nodiscard]] std::string command(CommandWords line) const;
};

std::string address_of(int box);

/// The variable that gives a server only these GPUs of its box, and a space.
std::string visible_devices(const catalog::Gpu& gpu, int first, int count);

bool has_mixer(const catalog::Model& model, catalog::Mixer kind);

/// Whether FP8 is to be made from a 16-bit checkpoint, which vLLM and SGLang do as they load it.
bool quantized_on_load(const catalog::Model& model);

/// The repository, or a placeholder where the format takes a checkpoint that the user must supply.
std::string checkpoint_of(const catalog::Model& model, bool can_quantize);

/// Whether the checkpoint asks for a narrower cache than the 16 bits that are planned.
bool widens_checkpoints_cache(const Deployment& deployment);

/// Whether max_model_len is past the context that config.json states, which YaRN stretches.
bool stretches_context(const Deployment& deployment);

}  // namespace tokwatt::planner
