#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "planner/cost/constants.hpp"
#include "planner/cost/deployment.hpp"

// Separate pools: prefill workers read the prompts, and hand their KV cache to decode workers, which answer.
namespace tokwatt::planner {

constexpr std::string_view name_of(Role role) {
  return role == Role::prefill ? "prefill" : role == Role::decode ? "decode" : "both";
}

struct Pool {
  Deployment worker;
  int workers = 1;

  [[nodiscard]] int gpus() const { return workers * worker.layout.gpus(); }
};

/// Where a worker lies: on whole nodes from `node` on, or in that node from `first_gpu` on.
struct Seat {
  const Deployment* worker = nullptr;
  int node = 0;
  int first_gpu = 0;
};

struct Pools {
  Pool prefill;
  Pool decode;
  catalog::Hardware node;  ///< a whole one, which small workers share

  [[nodiscard]] int gpus() const { return prefill.gpus() + decode.gpus(); }
  /// The larger workers come first, and none is cut in two that a node or a rack could hold. They point into this.
  [[nodiscard]] std::vector<Seat> seats() const;
  [[nodiscard]] int nodes() const;
};

/// "2 prefill workers (TP 4) and 1 decode worker (TP 1 x DP 16 + EP)"
std::string describe(const Pools& pools);

/// Moving one prompt's KV cache between the pools, after the prompt has been read.
struct KvTransfer {
  double bytes = 0;      ///< that the decode ranks take together; each TP rank takes a latent cache whole
  double seconds = 0;    ///< with the links to itself
  double max_per_s = 0;  ///< that the links of the smaller pool carry
  bool over_network = false;

  /// With the wait behind other transfers, as at a queue of equal jobs.
  [[nodiscard]] double seconds_at(double per_s) const;
};

/// Of a prompt of `tokens`, of which the decode worker already has `cached_share`. It goes over the GPUs' link if that
/// joins all of them. Throws MissingValue for a network that is needed and not known.
KvTransfer kv_transfer(const Pools& pools, const Constants& constants, double tokens, double cached_share);

}  // namespace tokwatt::planner
