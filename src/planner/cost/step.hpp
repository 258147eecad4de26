#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "planner/cost/network.hpp"
#include "planner/cost/power_limit.hpp"
#include "planner/cost/stack.hpp"

namespace tokwatt::planner {

/// What one replica does in one step.
struct Work {
  double decodes = 0;  ///< requests that get tokens
  double context = 0;  ///< their mean length so far
  double prefill_tokens = 0;
  double prefill_context = 0;  ///< what a prompt token attends to on average: earlier chunks, and half of its own
  double prompts = 1;          ///< that those tokens belong to
  double prompt_lanes = 0;     ///< the micro-batches of a pipeline that each have so many; 0 for all of them
  double least_s = 0;          ///< that it must take, for the API server to keep up
};

enum class Limit { memory, compute, network, overhead };
inline constexpr std::array<std::string_view, 4> limit_names{"memory", "compute", "network", "overhead"};

constexpr std::string_view name_of(Limit limit) { return limit_names[static_cast<std::size_t>(limit)]; }

/// `dense` has projections, MLPs, shared experts and lm_head, with norms and sampling as memory traffic. `routing`
/// moves each token to its experts and back. `launch` is a few microseconds for each kernel, and the gap between steps.
/// `host` is per-request work and launches outside a CUDA graph, as far as the GPU's work does not hide them.
enum class Part { dense, experts, routing, attention, drafts, network, launch, host };
inline constexpr std::array<std::string_view, 8> part_names{"dense",  "experts", "routing", "attention",
                                                            "drafts", "network", "launch",  "host"};

/// Either breakdown sums to `seconds`.
struct StepCost {
  double seconds = 0;
  double joules = 0;  ///< of the replica's TP x PP GPUs; it means nothing unless StepModel::idle_power_w() is known
  std::array<double, limit_names.size()> by_limit_s{};
  std::array<double, part_names.size()> by_part_s{};

  void add(const StepCost& other, double times);
  [[nodiscard]] Limit bound() const;
};

/// One replica of a deployment, prepared so that a step takes about 100 ns to work out. It keeps no references.
/// Under expert parallelism the other replicas are taken to be as busy.
class StepModel {
 public:
  /// Throws MissingValue for a catalog figure that this deployment needs.
  StepModel(const Deployment& deployment, const Constants& constants);

  /// The time until every decode has its next tokens and the prompt tokens are read.
  [[nodiscard]] StepCost step(const Work& work) const;

  /// How many micro-batches a pipeline has in flight. A step's prompt tokens are those of one of them, and its
  /// energy is that of all.
  [[nodiscard]] double micro_batches(double decodes) const;
  /// What a step yields for each decode: above 1 with speculation.
  [[nodiscard]] double tokens_per_step() const { return tokens_per_step_; }
  /// What is left of max_num_batched_tokens for prompts.
  [[nodiscard]] double prefill_budget(double decodes) const;
  /// What a request spends outside the engine before its first token.
  [[nodiscard]] double frontend_s(double input_tokens) const;
  /// What it waits besides, for an API server that streams to `decodes` requests every `step_s`.
  [[nodiscard]] double streaming_wait_s(double decodes, double step_s) const;
  /// What an API server takes to stream one step's tokens.
  [[nodiscard]] double streaming_s(double decodes) const { return decodes * stream_s_; }
  /// The steps that pass before a busy engine takes up a new request; half a step is the least.
  [[nodiscard]] double queue_steps() const { return constants_.queue_steps; }
  /// Of the replica's GPUs. Unknown, and all energy with it, if the catalog has no TDP.
  [[nodiscard]] std::optional<double> idle_power_w() const;

 private:
  struct Pass;

  [[nodiscard]] StepCost shared_step(const Work& work) const;
  void forward(Pass& pass, const Stack& stack, const Work& work, double positions) const;
  void dense(Pass& pass, const Stack& stack, double tokens, double logit_rows) const;
  void experts(Pass& pass, const ExpertLayers& layers, double tokens) const;
  void attention(Pass& pass, const Stack& stack, const Work& work, double positions) const;
  /// Sets its joules, and slows it to keep the power limit.
  void draw_power(Pass& pass, double busy_stages) const;

  Constants constants_;
  Layout layout_;
  Settings settings_;
  Stack model_;
  Stack draft_;
  Collectives collectives_;
  double stream_s_;  ///< of each decode
  double token_bytes_;
  double logit_row_bytes_;
  double bytes_per_s_;
  double flops_per_s_;  ///< of a dense multiply at 16 bits
  double tokens_per_step_ = 1;
  double busiest_rank_lead_ = 0;  ///< in standard deviations
  std::optional<double> tdp_w_;
  double idle_w_;
  double power_factor_;
  std::optional<PowerLimit> power_limit_;
};

}  // namespace tokwatt::planner
