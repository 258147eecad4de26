#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/cost/constants.hpp"
#include "planner/cost/deployment.hpp"

namespace tokwatt::planner {

/// Of one GPU that holds a model and has no work.
double idle_w_of(const catalog::Gpu& gpu, const Constants& constants);
/// What one GPU draws under load however low its limit is. Throws MissingValue for a GPU with no rating.
double least_working_w(const catalog::Gpu& gpu, const Constants& constants);

/// What a lowered power limit does to one GPU's work.
///
/// Near its rating a GPU sheds watts by lowering its voltage, which costs little speed. At its lowest voltage, speed is
/// in proportion to the watts that are left above idle. One rounded corner joins the two.
class PowerLimit {
 public:
  struct Effect {
    double slowdown = 1;
    double above_idle_w = 0;
  };

  /// Throws MissingValue for a GPU with no rating.
  PowerLimit(double limit_w, const catalog::Gpu& gpu, double idle_w, const Constants& constants);

  /// For work that draws `above_idle_w` at the GPU's rated limit.
  [[nodiscard]] Effect on(double above_idle_w) const;

 private:
  double sharpness_;
  double room_w_;  ///< above idle
  double limited_weight_;
  double rated_weight_;
};

/// Why the deployment's limit is too low to set, or to predict.
std::optional<std::string> power_limit_refusal(const Deployment& deployment);

/// What sets the deployment's limit on these GPUs of a node, or on all. Nothing if it has none.
std::optional<std::string> power_limit_command(const Deployment& deployment, const std::vector<int>& devices = {});

}  // namespace tokwatt::planner
