#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "planner/cost/pool_layout.hpp"
#include "planner/serving/worker.hpp"

namespace tokwatt::planner {

/// What a request passes through, in order.
enum class PoolStage { prefill, kv_transfer, decode };
inline constexpr std::array<std::string_view, 3> pool_stage_names{"prefill", "kv_transfer", "decode"};

constexpr std::string_view name_of(PoolStage stage) { return pool_stage_names[static_cast<std::size_t>(stage)]; }

struct PoolsSimulation {
  Simulation whole;
  Serving prefill;  ///< of the pool; its TTFT is its part of the whole one, as is the next's
  Serving decode;
  double transfer_s = 0;
};

/// Two pools in series. One replica of each goes through the scheduler, under an equal share of the load.
class PoolsModel {
 public:
  struct Workers {
    Worker worker;
    int count = 1;
  };

  /// Throws MissingValue for a network that is needed and not known.
  PoolsModel(Workers prefill, Workers decode, catalog::Hardware node);

  [[nodiscard]] const Workers& prefill() const { return prefill_; }
  [[nodiscard]] const Workers& decode() const { return decode_; }
  [[nodiscard]] const Pools& pools() const { return pools_; }
  [[nodiscard]] const KvTransfer& transfer() const { return transfer_; }
  [[nodiscard]] const Script& script() const { return decode_.worker.model().script(); }
  [[nodiscard]] int gpus() const { return pools_.gpus(); }

  /// In the workload's unit.
  [[nodiscard]] double max_rate(PoolStage stage) const;
  [[nodiscard]] PoolStage narrowest() const;
  [[nodiscard]] double max_rate() const { return max_rate(narrowest()); }

  /// Under the load's rate or concurrency, were every worker `slowdown` times slower.
  [[nodiscard]] PoolsSimulation simulation(const MeanLoad& load, double slowdown = 1) const;
  [[nodiscard]] Serving serve(const MeanLoad& load, double slowdown = 1) const;
  /// Its rates are those of both pools together.
  [[nodiscard]] Tails tails() const;

 private:
  [[nodiscard]] PoolsSimulation at_rate(double rate, double slowdown) const;
  [[nodiscard]] PoolsSimulation with_clients(double clients, double slowdown) const;
  /// Conversations that outgrow the prefill pool's cache slow it, and it slows them, so that pool is the closed loop.
  /// `near` is of about that load. Nothing if another stage could not keep up.
  [[nodiscard]] std::optional<PoolsSimulation> led_by_prefill(double clients, double slowdown,
                                                              const PoolsSimulation& near) const;
  [[nodiscard]] PoolsSimulation in_series(const Simulation& prefill, const Simulation& decode) const;

  Workers prefill_;
  Workers decode_;
  Pools pools_;
  KvTransfer transfer_;
};

/// The fewest workers of each kind with which `share` of the requests keep the limits at `rate`. Nothing if no number
/// of them would, or if they take more than a million GPUs.
std::optional<PoolsModel> size_pools(const Worker& prefill, const Worker& decode, const catalog::Hardware& node,
                                     double rate, const LatencyLimits& limits, double share, double tolerance = 0.02);

}  // namespace tokwatt::planner
