#pragma once

#include <optional>
#include <vector>

#include "planner/search/plan.hpp"

namespace tokwatt::planner {

/// Decoding alone, over all replicas: no prompt takes time from it.
double decode_tokens_per_s(const StepModel& engine, int replicas, double concurrency, double context);

struct DecodeCurve {
  int concurrency = 0;
  std::vector<std::optional<double>> tokens_per_s;  ///< by context; absent where that many cannot run at once
};

struct PrefillPoint {
  int prompt_tokens = 0;
  double tokens_per_s = 0;
  double ttft_s = 0;  ///< beside the plan's other running requests
};

struct LoadPoint {
  double rate = 0;
  Serving serving;
  std::optional<Cost> cost;
};

struct Curves {
  std::vector<int> contexts;
  std::vector<DecodeCurve> decode;  ///< concurrency 1, 2, 4 ... 256
  std::vector<PrefillPoint> prefill;
  std::vector<LoadPoint> load;  ///< up to just under the highest rate
};

Curves curves(const Inputs& inputs, const Plan& plan);

}  // namespace tokwatt::planner
