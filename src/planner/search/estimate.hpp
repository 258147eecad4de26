#pragma once

#include <memory>
#include <optional>

#include "planner/serving/service_model.hpp"
#include "planner/serving/tails.hpp"

namespace tokwatt::planner {

/// A workload and its latency limits, as estimates read them.
struct Demand {
  Demand(std::shared_ptr<const Script> drawn, const LatencyLimits& asked, double attainment);

  std::shared_ptr<const Script> script;
  LatencyLimits limits;
  double miss_share;
  double deviations;          ///< by which the requests in progress may exceed their mean; 0 unless arrivals are random
  double long_prompt_tokens;  ///< that no cache can hold, at the attainment's percentile
  double long_answer_tokens;
};

/// What a server or a worker might serve at best, from the balance of its mean step. It takes microseconds where a
/// simulation takes milliseconds, and only chooses what to simulate: no figure of it is printed. Whatever it leaves
/// out, such as preemption and the spread of lengths, would lower the rate.
class Estimate {
 public:
  /// The deployment must fit. Throws MissingValue as StepModel does.
  Estimate(const Deployment& deployment, const Constants& constants, const Demand& demand);

  /// The highest that keeps the limits, of all its data-parallel ranks, in the workload's unit. It may be 0.
  [[nodiscard]] double rate() const { return rate_ * ranks_ / demand_->script->mean_turns; }
  /// The latency of a request that is alone, over the limit that it is nearest to or furthest past.
  [[nodiscard]] double strain_alone() const { return strain_alone_; }
  [[nodiscard]] std::optional<double> power_w(double rate) const;
  [[nodiscard]] std::optional<double> idle_power_w() const;

 private:
  /// One rank with some requests in progress on average.
  struct Balance {
    double rate = 0;  ///< of requests
    double busy_share = 0;
    double decode_s = 0;  ///< a step without prompts
    double step_s = 0;    ///< the mean one, as a request that decodes finds it
    double watts = 0;     ///< while it is busy
  };

  [[nodiscard]] StepCost reading(double decodes, double tokens, double prompts) const;
  [[nodiscard]] double most_in_progress() const;
  [[nodiscard]] Balance balance(double in_progress) const;
  [[nodiscard]] double highest_rate() const;
  void allow_for_eviction();

  const Demand* demand_;
  ServiceModel model_;
  Role role_;
  int ranks_;
  int stages_;
  bool prompts_first_;
  double slots_;
  double draft_rows_;         ///< that each decode takes of a step's tokens
  double answer_steps_;       ///< of a mean request
  double prompt_tokens_;      ///< that a mean request has computed
  double first_token_s_ = 0;  ///< of a long prompt, alone
  double strain_alone_ = 0;
  double rate_ = 0;
};

}  // namespace tokwatt::planner
