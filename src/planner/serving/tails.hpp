#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "planner/serving/serving.hpp"

namespace tokwatt::planner {

class ServiceModel;
struct Simulation;

/// What each single request must stay within. TPOT is its mean over its own answer.
struct LatencyLimits {
  std::optional<double> ttft_s;
  std::optional<double> tpot_s;
  std::optional<double> e2e_s;

  [[nodiscard]] LatencyLimits scaled(double factor) const;
};

/// The distribution of latency over the requests of one replica, at any rate. It keeps each simulation that it runs,
/// so one object is not for several threads.
class Tails {
 public:
  /// Unused, and kept for programs that name it.
  struct State {
    double decode_step_s = 0, tpot_s = 0, service_s = 0, own_prompt_s = 0, prompt_s = 0, companion_s = 0;
    double prompts_per_step = 1;
  };

  /// The deployment must fit, and so must one request of the workload, whose load is not read.
  Tails(const Deployment& deployment, const Constants& constants, const MeanLoad& workload);
  explicit Tails(const ServiceModel& model);
  /// Of any server, given its simulation at a rate, or with one client for no rate.
  Tails(std::function<Simulation(std::optional<double> rate)> simulate, std::function<double()> capacity);

  /// The rate past which the queue grows without bound.
  [[nodiscard]] double capacity() const;
  /// The share of requests that keep all the limits.
  [[nodiscard]] double attainment(double rate, const LatencyLimits& limits) const;
  /// The highest rate at which `share` of requests keep them, to within `tolerance` of it. It is 0 if none is low
  /// enough.
  [[nodiscard]] double highest_rate(const LatencyLimits& limits, double share, double tolerance = 0.02) const;
  /// The same, read off between the two rates that bracket it, so it may be a little too high.
  [[nodiscard]] double estimated_rate(const LatencyLimits& limits, double share, double tolerance) const;
  [[nodiscard]] bool keeps(double rate, const LatencyLimits& limits, double share) const;
  /// The lowest rate above `rate` that has been simulated, or the capacity.
  [[nodiscard]] double next_rate_tried(double rate) const;
  /// The least value of one limit that `share` of requests keep. The rate must be under the capacity.
  [[nodiscard]] double percentile_s(double rate, std::optional<double> LatencyLimits::* limit, double share) const;
  /// What a request takes that has the replica to itself: the mean, or what `share` of them keep.
  [[nodiscard]] LatencyLimits alone(std::optional<double> share = {}) const;
  /// One replica's means.
  [[nodiscard]] const Serving& serving(double rate) const;

 private:
  struct Simulations;

  std::shared_ptr<Simulations> simulations_;
};

}  // namespace tokwatt::planner
