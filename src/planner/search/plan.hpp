#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/search/layouts.hpp"

namespace tokwatt::planner {

/// A deployment that vLLM would not start.
struct Refusal : InputError {
  Refusal(Obstacle found, std::optional<Question> flags, std::optional<catalog::Format> format = {});

  Obstacle obstacle;
  std::optional<Question> nearest;                  ///< the flags to change
  std::optional<catalog::Format> narrower_weights;  ///< with which it would start as it is
};

/// Per million output tokens, in the currency of the prices.
struct Cost {
  std::optional<double> energy;
  std::optional<double> hardware;
  double total = 0;
};

/// Nothing without a price, or if the energy that is priced is unknown.
std::optional<Cost> cost_per_million_tokens(const Question& prices, const Serving& serving, int gpus);

/// Where a measurement would fall four times in five, to judge by those that the constants' fit had left out.
struct Band {
  double low = 0;
  double high = 0;  ///< infinite for a TTFT whose deployment would then be overloaded
  double median_error = 0;
};

inline constexpr std::array banded_quantities{Quantity::tpot,   Quantity::ttft,        Quantity::output_rate,
                                              Quantity::power,  Quantity::j_per_token, Quantity::weights,
                                              Quantity::kv_pool};

/// Something that keeps a deployment from serving more, in plain words.
struct Constraint {
  std::string code;
  std::string message;
};

struct PoolsPlan;

struct Plan {
  Deployment deployment;
  MeanLoad workload;
  MemoryMap memory;
  Serving serving;
  double max_rate = 0;
  std::optional<Cost> cost;
  StepCost decode;   ///< one step of the running batch, without prompts
  StepCost prefill;  ///< one prompt, alone
  /// The same batch at the datasheet's bandwidth, FLOPS and link rates, with no overhead.
  double hardware_limit_tpot_s = 0;
  ByQuantity<Band> bands;
  std::vector<Warning> warnings;
  std::vector<Constraint> limits = {};
  int vllm_minor = 0;        ///< the release that it is for
  std::string measure = {};  ///< the command that would check it
  /// With --prefill and --decode. The deployment and memory above are then one decode worker's.
  std::shared_ptr<const PoolsPlan> pools = {};
};

/// For an engine that reaches the datasheet's figures, with no overhead.
Constants lossless(const Constants& constants);

/// How a time per token stands against what the hardware could do.
struct Headroom {
  double limit_tpot_s = 0;  ///< at the datasheet's bandwidth, FLOPS and link rates, with no overhead
  /// What takes most of the time, of which any that the constants do not explain is overhead.
  /// Nothing for a time below the limit.
  std::optional<Limit> bound;
};

/// For `batch` requests of the workload's lengths on each replica, that got a token every `tpot_s`.
Headroom headroom(const Deployment& deployment, const Constants& constants, MeanLoad workload, double batch,
                  double tpot_s);

/// For the batches that the workload brings to a server that gives a token every `tpot_s`.
Headroom headroom(const Deployment& deployment, const Constants& constants, const MeanLoad& workload, double tpot_s);

/// The deployment that the inputs describe. Throws Refusal if it would not start, and MissingValue or InputError.
Deployment startable_deployment(const Inputs& inputs);

/// Throws as startable_deployment() does.
Plan plan(const Inputs& inputs);

/// Whether the model's own context did not fit, so that a shorter one was settled on.
bool context_lowered(const Deployment& deployment, const Question& request);

/// Adds why this GPU's predicted watts may mislead, unless the warnings already say so.
void add_power_cautions(std::vector<Warning>& warnings, const catalog::Gpu& gpu, const Question& request);

/// What any answer from these constants should say about them.
std::vector<Warning> constants_warnings(const ConstantSet& constants);

/// The quantities that a plan predicts.
ByQuantity<double> quantities_of(const Serving& serving);
ByQuantity<double> quantities_of(const Plan& plan);

}  // namespace tokwatt::planner
