#pragma once

#include <functional>
#include <string>
#include <vector>

#include "planner/search/resolve.hpp"

namespace tokwatt::planner {

/// One deployment under one load, and what was measured there.
struct Observation {
  std::string name;
  std::string source;
  std::string group;  ///< observations that are near-copies share one, and are left out of a fit together
  Deployment deployment;
  MeanLoad workload;
  ByQuantity<double> measured;
  ByQuantity<double> weight;  ///< in a fit; a measurement without one is shown, but not fitted
};

/// At least the quantities that were measured, where the model has them.
ByQuantity<double> predict(const Observation& observation, const Constants& constants);

using Predictor = std::function<ByQuantity<double>(const Constants&)>;

/// The API server that was measured streamed what it was offered. If by `constants` that takes over `most_share` of its
/// time, these make it quicker.
Constants keeping_up(const Observation& observation, Constants constants, double most_share = 0.95);

/// predict() for a fit, which asks thousands of times. It simulates once, under `near` and at the measured speed, and
/// prices those same steps under any constants. It keeps a reference to the observation.
Predictor quick_predictor(const Observation& observation, const Constants& near);

/// The throughput calculator's thirteen points, in its order. `as_calculator` takes its round parameter counts, which
/// its constants were fitted to, in place of the catalog's exact bytes.
/// `inferred_fp4_rate` gives the GB10 the rate that the calculator's prefill figures imply.
std::vector<Observation> calculator_observations(catalog::Catalog catalog, bool as_calculator, bool inferred_fp4_rate);
inline constexpr std::string_view inferred_fp4_setting = "gb10.fp4_tflops";
inline constexpr std::string_view inferred_fp4_tflops = "323";

inline constexpr std::string_view own_source = "tokwatt";

/// Public vLLM benchmarks with some levels of our own, and public start-up logs.
std::vector<Observation> serving_observations(const catalog::Catalog& catalog);
std::vector<Observation> memory_observations(const catalog::Catalog& catalog);
/// Public benchmarks of SGLang, of TensorRT-LLM, and on AMD GPUs.
std::vector<Observation> software_observations(const catalog::Catalog& catalog);

}  // namespace tokwatt::planner
