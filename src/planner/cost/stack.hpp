#pragma once

#include <vector>

#include "planner/cost/constants.hpp"
#include "planner/cost/deployment.hpp"

namespace tokwatt::planner {

/// What multiplying by some matrices asks of one rank.
struct Multiply {
  double bytes = 0;
  double compute_s_per_row = 0;  ///< at the rate that the engine reaches

  void add(const Multiply& other, double times);
};

struct ExpertLayers {
  double layers = 0;
  double experts = 0;
  double per_token = 0;
  double token_bytes = 0;       ///< what a token sends to an expert
  double extra_s_per_byte = 0;  ///< of kernels that cannot keep up with fast memory
  Multiply each;                ///< one whole expert
};

struct AttentionLayers {
  double layers = 0;
  catalog::Attention attention;
};

/// A run of layers and the lm_head after it, summed up for one TP rank so that a step is cheap to work out.
struct Stack {
  double layers = 0;
  double blocks = 0;
  double latency_s = 0;
  Multiply dense;
  Multiply lm_head;
  std::vector<ExpertLayers> experts;
  std::vector<AttentionLayers> attention;
  double kernels = 0;
};

/// Throws MissingValue for a tensor rate that is needed and not known.
Stack stack_of(const std::vector<catalog::LayerGroup>& groups, const Deployment& deployment,
               const Constants& constants);

}  // namespace tokwatt::planner
