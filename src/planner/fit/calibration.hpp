#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "planner/fit/observation.hpp"

namespace tokwatt::planner {

/// The model's figure under one set of constants or another.
enum class Stage { before, modelled, left_out, gpu_left_out };
inline constexpr std::array<std::string_view, 4> stage_names{"before", "modelled", "left_out", "gpu_left_out"};

/// One measurement beside the model's figures for it.
struct Point {
  std::string name;
  std::string source;
  std::string group;
  Quantity quantity = Quantity::tpot;
  double measured = 0;
  bool fitted = false;
  std::array<std::optional<double>, stage_names.size()> figures{};

  [[nodiscard]] std::optional<double> at(Stage stage) const { return figures[static_cast<std::size_t>(stage)]; }
  /// modelled / measured - 1
  [[nodiscard]] std::optional<double> error(Stage stage) const;
};

Accuracy accuracy_of(const std::vector<Point>& points, Stage stage);

struct Calibration {
  ConstantSet constants;
  std::optional<Constants> before;  ///< where a fit to runs started
  std::vector<std::string> fitted;  ///< the names of the constants that the fit moved
  std::vector<Point> points;
  std::vector<Warning> warnings;
  /// Of the public measurements that are not vLLM's on NVIDIA GPUs, by software_of().
  std::map<std::string, std::vector<Point>> software_points = {};
  std::map<std::string, Constants> software_folds = {};  ///< their fit without each group
};

/// Calls `work` once with each index below `count`: in turn or, where the caller has threads, at once.
using ForEach = std::function<void(std::size_t count, const std::function<void(std::size_t)>& work)>;
void in_turn(std::size_t count, const std::function<void(std::size_t)>& work);

// In all of these, a constant that --set gave is held at that value.

/// The calculator's thirteen points under `constants`; with `leave_one_out`, also from a refit of its five constants to
/// the other points. `settings` are the request's, which the catalog already has.
Calibration calculator_calibration(const catalog::Catalog& catalog, const ConstantSet& constants,
                                   const std::vector<std::string>& settings, bool leave_one_out);

/// Fits the default constants afresh, from their priors, to all public measurements. Then again without each
/// (model, GPU) group, and without each GPU.
Calibration public_calibration(const catalog::Catalog& catalog, const ConstantSet& overrides,
                               const ForEach& for_each = in_turn);

/// `constants` as they are, against all public measurements. These give the bands of `reference`, which has not seen
/// them.
Calibration public_score(const catalog::Catalog& catalog, const ConstantSet& constants);

/// `constants` as they are, against a user's own measurements.
Calibration run_score(const std::vector<Observation>& rows, const ConstantSet& constants, bool simulated);

/// Fits a user's own measurements, shrinking toward `start`. Then again without each of them.
Calibration run_calibration(const std::vector<Observation>& rows, const ConstantSet& start, bool simulated,
                            const ForEach& for_each = in_turn);

}  // namespace tokwatt::planner
