#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/search/resolve.hpp"

namespace tokwatt::planner {

/// One `vllm serve` on some GPUs, of which a deployment is so many copies.
struct CandidateServer {
  Question flags;  ///< with which `plan` gives this server
  catalog::Hardware hardware;
  Layout layout;
  int gpus_per_host = 1;               ///< a host is the box that it runs in, which may have room for more servers
  std::optional<double> host_rated_w;  ///< GPUs included
};

/// Every distinct server that the presets have room for, or the hardware that the request names: whole boxes, and
/// equal parts of one. A GPU named alone stands for up to four boxes, or a rack. The request's layout flags filter
/// them.
std::vector<CandidateServer> candidate_servers(const Inputs& inputs);

/// Their layouts as workers of separate pools, GPU by GPU. The flags name only the nodes, of which pools take any
/// number.
std::vector<CandidateServer> candidate_workers(const Inputs& inputs, const std::vector<CandidateServer>& servers);

}  // namespace tokwatt::planner
