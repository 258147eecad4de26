#pragma once

#include <memory>
#include <optional>

#include "planner/serving/simulation.hpp"

namespace tokwatt::planner {

/// How many requests a simulation measures at the least. Large batches and long conversations take more.
inline constexpr int usual_requests = 4000;

/// Draws a workload's script once for all the deployments that it suits.
class Scripts {
 public:
  explicit Scripts(MeanLoad workload, int requests = usual_requests)
      : workload_(std::move(workload)), requests_(requests) {}

  std::shared_ptr<const Script> for_model_len(int max_tokens);
  [[nodiscard]] const MeanLoad& workload() const { return workload_; }

 private:
  MeanLoad workload_;
  int requests_;
  std::shared_ptr<const Script> whole_;
};

/// Makes `means` those of the average replica, where `lighter_share` of the replicas are like `lighter`.
void blend(Serving& means, const Serving& lighter, double lighter_share);

/// The most that one replica serves.
struct Capacity {
  /// In conversations a second: with the best number of them open or, for a workload with a rate, arriving at random.
  double rate = 0;
  /// With a backlog. It serves less than `rate` where the backlog evicts what the cache held.
  Simulation backlogged;
};

/// A deployment and a kind of traffic. It decides how each simulation starts and how long it runs, and scales one
/// replica's figures to the whole.
class ServiceModel {
 public:
  /// Throws MissingValue as StepModel does. The size of the workload's rate or concurrency is not read.
  ServiceModel(const Deployment& deployment, const Constants& constants, const MeanLoad& workload);
  ServiceModel(const Deployment& deployment, const Constants& constants, Scripts& scripts,
               int requests = usual_requests);
  /// With no cap on the conversations that are open.
  ServiceModel(const Deployment& deployment, const Constants& constants, std::shared_ptr<const Script> script,
               int requests, bool arrives_at_random);

  /// The whole deployment under the load's rate or concurrency, were it `slowdown` times slower.
  [[nodiscard]] Serving serve(const MeanLoad& load, double slowdown = 1) const;
  /// The same with one replica's details, of which only `means` is of the whole deployment.
  [[nodiscard]] Simulation simulation(const MeanLoad& load, double slowdown = 1,
                                      const StrideObserver& observer = {}) const;
  [[nodiscard]] double max_rate() const { return capacity().rate * replicas_; }

  // These are of one replica. An offer's start and length are filled in.
  [[nodiscard]] Simulation closed_loop(Offer offer) const;
  [[nodiscard]] Simulation open_loop(Offer offer) const;
  [[nodiscard]] const Capacity& capacity() const;
  /// Whether a backlog serves clearly less than that.
  [[nodiscard]] bool is_fragile() const;
  /// About how many conversations may be open before idle ones lose their cache. Nothing where they keep none.
  [[nodiscard]] std::optional<double> conversations_cached() const;
  /// About how many requests the KV pool has room to run.
  [[nodiscard]] double requests_held() const;

  [[nodiscard]] const StepModel& engine() const { return replica_.engine; }
  [[nodiscard]] const Script& script() const { return *script_; }

 private:
  [[nodiscard]] double computed_tokens() const;
  [[nodiscard]] double most_running() const;
  [[nodiscard]] double service_s(double running) const;
  [[nodiscard]] double running_at(double requests_per_s, double slowdown) const;
  [[nodiscard]] int least_measured() const;
  /// As many as keep the replica just full, and enough more that some always wait.
  [[nodiscard]] double filling_clients() const;
  [[nodiscard]] double flooding_clients() const;
  [[nodiscard]] Simulation at_full_load(const StrideObserver& observer) const;
  /// An open loop that stops, overloaded, once it is so far behind that a backlog's requests a second never catch up.
  [[nodiscard]] Simulation arrivals(Offer offer, double backlogged_per_s) const;
  [[nodiscard]] double rate_sustained(const Capacity& even) const;

  Replica replica_;
  std::shared_ptr<const Script> script_;
  int replicas_;
  bool replicas_step_together_;
  std::optional<double> cap_;  ///< of one replica
  bool arrives_at_random_ = false;
  int requests_;
  mutable std::optional<Capacity> capacity_;
};

}  // namespace tokwatt::planner
