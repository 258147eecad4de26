#pragma once

#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "planner/serving/service_model.hpp"
#include "planner/serving/tails.hpp"

namespace tokwatt::planner {

/// One worker of a prefill or decode pool, under its part of each request. Rates and totals are the whole worker's, in
/// the workload's unit. Copies share the simulations that have been run, so they are not for several threads.
class Worker {
 public:
  /// The deployment must fit and have a role. `answer_tpot_s` is about the time per token, which keeps a
  /// conversation's turns apart as the prefill worker's cache sees them. Throws MissingValue as StepModel does.
  Worker(const Deployment& deployment, const Constants& constants, Scripts& scripts, int requests = usual_requests,
         double answer_tpot_s = 0);

  [[nodiscard]] const Deployment& deployment() const { return state_->deployment; }
  [[nodiscard]] const Constants& constants() const { return state_->constants; }
  /// Of one of its data-parallel replicas.
  [[nodiscard]] const ServiceModel& model() const { return *state_->model; }

  [[nodiscard]] double capacity() const { return model().max_rate(); }
  /// The highest rate at which it keeps its own part of the limits that `share` of whole requests must keep; 0 if none
  /// is low enough.
  [[nodiscard]] double highest_rate(const LatencyLimits& limits, double share, double tolerance = 0.02) const;
  [[nodiscard]] std::optional<double> power_w(double rate) const { return at_rate(rate).means.power_w; }

  /// The means are the worker's, and the requests those of one replica.
  [[nodiscard]] Simulation at_rate(double rate, double slowdown = 1) const;
  /// With so many clients on average, out of step, each of which comes back as soon as it has thought.
  [[nodiscard]] Simulation with_clients(double clients, double slowdown = 1) const;

 private:
  struct State {
    Deployment deployment;
    Constants constants;
    std::shared_ptr<const ServiceModel> model;
    Tails tails;
    std::map<std::pair<double, double>, Simulation> by_clients;  ///< of a replica, and by slowdown
  };

  [[nodiscard]] const Simulation& replica_with(double clients, double slowdown) const;

  std::shared_ptr<State> state_;
};

/// Makes the totals of `means` those of so many copies.
void multiply_totals(Serving& means, double copies);

}  // namespace tokwatt::planner
