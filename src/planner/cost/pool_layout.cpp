#include "planner/cost/pool_layout.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "planner/cost/memory.hpp"
#include "planner/cost/network.hpp"

namespace tokwatt::planner {
namespace {

/// Hands each worker's seat to `seat`, and returns the nodes that they take.
template <typename Take>
int seat_workers(const Pools& pools, Take seat) {
  const int node_gpus = pools.node.gpus_per_box;
  const bool decode_first = pools.decode.worker.layout.gpus() > pools.prefill.worker.layout.gpus();
  int next = 0;
  for (const Pool* pool :
       {decode_first ? &pools.decode : &pools.prefill, decode_first ? &pools.prefill : &pools.decode}) {
    const int gpus = pool->worker.layout.gpus();
    for (int worker = 0; worker < pool->workers; ++worker) {
      for (const int group : {node_gpus, pools.node.linked_gpus()}) {
        if (gpus <= group && next % group + gpus > group) next += group - next % group;
      }
      seat(Seat{&pool->worker, next / node_gpus, next % node_gpus});
      next += gpus;
    }
  }
  return (next + node_gpus - 1) / node_gpus;
}

}  // namespace

std::vector<Seat> Pools::seats() const {
  std::vector<Seat> seats;
  seat_workers(*this, [&](const Seat& seat) { seats.push_back(seat); });
  return seats;
}

int Pools::nodes() const {
  return seat_workers(*this, [](const Seat&) {});
}

std::string describe(const Pools& pools) {
  const auto of_pool = [](const Pool& pool) {
    const std::optional<double> limit_w = pool.worker.settings.power_limit_w;
    return formatted("{} {} worker{} ({}{})", pool.workers, name_of(pool.worker.role), pool.workers == 1 ? "" : "s",
                     describe(pool.worker.layout), limit_w ? formatted(", at {:g} W", *limit_w) : "");
  };
  return of_pool(pools.prefill) + " and " + of_pool(pools.decode);
}

double KvTransfer::seconds_at(double per_s) const {
  constexpr double fullest = 0.99;
  const double busy = std::min(per_s / max_per_s, fullest);
  return seconds * (1 + busy / (2 * (1 - busy)));
}

KvTransfer kv_transfer(const Pools& pools, const Constants& constants, double tokens, double cached_share) {
  const Deployment& to = pools.decode.worker;
  KvTransfer transfer{.over_network = pools.nodes() * pools.node.gpus_per_box > pools.node.linked_gpus()};
  const double on_a_rank = cache_bytes(to, tokens) - cache_bytes(to, cached_share * tokens) + cache_bytes(to, 0);
  transfer.bytes = to.layout.tp * on_a_rank;
  const double gpu_s = transfer.bytes / peer_bytes_per_s(pools.node, transfer.over_network, constants);
  const Layout& from = pools.prefill.worker.layout;
  transfer.seconds = gpu_s / std::min(from.tp * from.pp, to.layout.tp * to.layout.pp);
  transfer.max_per_s = std::min(pools.prefill.gpus(), pools.decode.gpus()) / gpu_s;
  return transfer;
}

}  // namespace tokwatt::planner
