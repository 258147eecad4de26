#pragma once

#include <optional>
#include <vector>

#include "planner/serving/service_model.hpp"

namespace tokwatt::planner {

/// A simulation boiled down to a few kinds of step, so that pricing it under other constants takes a microsecond.
/// The batches stay as they were, so it does not show how a slower server lets a queue build up.
class StepMix {
 public:
  /// Given a measured time per token, it slows or quickens an open loop to match, and so finds the batches that ran.
  StepMix(const ServiceModel& model, const MeanLoad& load, std::optional<double> tpot_s = {});

  [[nodiscard]] const Simulation& simulation() const { return simulation_; }
  /// The means, had `engine` run the same steps.
  [[nodiscard]] Serving under(const StepModel& engine) const;

 private:
  struct Kind {
    Work work{.prompts = 0};  ///< the mean
    double steps = 0;
    double decodes = 0;     ///< summed over its steps, as is the next
    double unanswered = 0;  ///< weighted as those requests count in the mean
  };

  /// What the kinds add up to, each by its weight.
  struct Prices {
    StepCost decoding;
    double unanswered_s = 0;
    double plain_step_s = 0;
    double above_idle_w = 0;
    double frontend_s = 0;
    double pickup_s = 0;
  };

  void record(const ServiceModel& model, double slowdown);
  [[nodiscard]] Prices priced(const StepModel& engine, double step_s) const;

  MeanLoad load_;
  double think_s_;
  std::optional<double> measured_tpot_s_;
  Simulation simulation_;
  std::vector<Kind> kinds_;
  Prices anchor_;
  double slowdown_ = 1;
  double tokens_per_step_;
  double idle_w_;
};

}  // namespace tokwatt::planner
