#pragma once

#include "planner/cost/constants.hpp"
#include "planner/cost/deployment.hpp"

namespace tokwatt::planner {

/// The time that some exchanges take, as a line in the bytes that one rank brings to each.
struct Transfer {
  double latency_s = 0;
  double seconds_per_byte = 0;

  [[nodiscard]] double seconds(double bytes) const { return latency_s + seconds_per_byte * bytes; }
};

/// Each is zero for a layout that has no such traffic.
struct Collectives {
  Transfer all_reduce;       ///< over a TP group
  Transfer expert_exchange;  ///< of an MoE layer's tokens between the DP ranks, out and back
  Transfer pipeline;         ///< all hand-overs between stages
};

/// Ranks are placed as vLLM places them: TP innermost, then PP, then DP. Throws MissingValue for a link that is
/// needed and not known.
Collectives collectives(const Deployment& deployment, const Constants& constants);

/// Wide expert parallelism: a pool's worker of more than 8 ranks sends each token only to its own experts. Any other
/// server gathers every token on every rank, as the engines do by default.
bool exchanges_all_to_all(const Deployment& deployment);

/// What one GPU of `node` sends to one other. Throws MissingValue as collectives() does.
double peer_bytes_per_s(const catalog::Hardware& node, bool over_network, const Constants& constants);

}  // namespace tokwatt::planner
