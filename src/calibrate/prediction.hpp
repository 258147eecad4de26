#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/result.hpp"

namespace tokwatt::calibrate {

/// What the planner expected of one level.
struct PredictedLevel {
  std::optional<double> tpot_ms;
  std::optional<double> ttft_ms;
  std::optional<double> output_tokens_per_s;
  std::optional<double> power_w;
  std::optional<double> j_per_token;
  std::optional<double> hardware_limit_tpot_ms;  ///< at the datasheet's bandwidth and FLOPs, with no overhead
  std::string deployment;                        ///< what was modelled, in words
  std::string bound;                             ///< memory, compute, network or overhead
};

struct Prediction {
  std::string deployment;                             ///< each that was modelled, with semicolons between
  std::vector<std::optional<PredictedLevel>> levels;  ///< as RunResult::levels; empty when nothing could be predicted
  std::vector<std::string> remarks;                   ///< what was assumed, and why a level has no prediction
};

/// What the reader of a run may add to the run's own account of what served.
struct PredictionOptions {
  std::vector<std::string> deployment;  ///< NAME=VALUE pairs
  std::optional<std::string> constants;

  [[nodiscard]] bool given() const { return !deployment.empty() || constants; }
};

/// What the planner expects of each level, on the server that it was measured on. A server that cannot be modelled gets
/// a remark that says why; if `options` asked for the prediction, that is an InputError.
Prediction predict_run(const analysis::RunResult& result, const PredictionOptions& options = {});

}  // namespace tokwatt::calibrate
