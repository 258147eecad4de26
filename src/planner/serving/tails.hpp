#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "planner/serving/serving.hpp"

namespace tokwatt::planner {

/// What each single request must stay within. TPOT is its mean over its own answer.
struct LatencyLimits {
  std::optional<double> ttft_s;
  std::optional<double> tpot_s;
  std::optional<double> e2e_s;

  [[nodiscard]] LatencyLimits scaled(double factor) const;
};

/// The distribution of latency over the requests of one replica, under Poisson arrivals. docs/recommend.md derives it.
class Tails {
 public:
  /// As a request finds the replica when it is one of so many in progress.
  struct State {
    double decode_step_s = 0;
    double tpot_s = 0;
    double service_s = 0;         ///< from the start of its prompt to its last token
    double own_prompt_s = 0;      ///< the steps that read its prompt, if they read no other
    double prompt_s = 0;          ///< what each prompt takes from the replica
    double companion_s = 0;       ///< what a second prompt adds to a step
    double prompts_per_step = 1;  ///< that max_num_batched_tokens has room for
  };

  /// The deployment must fit, and so must one request of the workload, whose load is not read.
  Tails(const Deployment& deployment, const Constants& constants, const MeanLoad& workload);

  /// The rate past which the queue grows without bound.
  [[nodiscard]] double capacity() const;
  /// The share of requests that keep all the limits.
  [[nodiscard]] double attainment(double rate, const LatencyLimits& limits) const;
  /// The highest rate at which `share` of requests keep them, to 0.2 %. It is 0 if no rate is low enough.
  [[nodiscard]] double highest_rate(const LatencyLimits& limits, double share) const;
  /// The least value of one limit that `share` of requests keep. The rate must be under the capacity.
  [[nodiscard]] double percentile_s(double rate, std::optional<double> LatencyLimits::* limit, double share) const;
  /// What a request takes that has the replica to itself.
  [[nodiscard]] LatencyLimits alone() const;

 private:
  class Load;

  std::vector<State> states_;          ///< from one request to as many as can run
  std::vector<double> log_occupancy_;  ///< of finding 0, 1, ... others, at one request a second and unnormalised
  double frontend_s_;
  double queue_steps_;
  double later_tokens_;
};

}  // namespace tokwatt::planner
