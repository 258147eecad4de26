#pragma once

#include <array>
#include <optional>

#include "planner/search/candidates.hpp"
#include "planner/search/recommend.hpp"

namespace tokwatt::planner {

/// Some GPUs of one kind, and what they draw together.
struct Draw {
  int gpus = 0;
  int nodes = 0;  ///< 0 for as few as hold them
  std::optional<double> power_w;
  double idle_w_each = 0;
  std::optional<double> limit_w_each;  ///< nothing for the rating
};

/// What they take to house and to pay for.
struct Fleet {
  int gpus = 0;
  std::optional<double> power_w;
  std::optional<double> cost_per_hour;
  std::optional<Boxes> boxes;
  std::optional<Facility> facility;
  std::optional<double> ranked_w;

  /// In the order of `pick_names`. An unknown one is infinite.
  [[nodiscard]] std::array<double, 3> burdens() const;
  /// One with unknown watts keeps no budget.
  [[nodiscard]] bool keeps_budget(const Goal& goal) const;
};

std::optional<double> price_per_gpu_hour(const std::string& gpu, const Goal& goal, const Question& prices);

Fleet fleet_of(const Draw& draw, const CandidateServer& server, const Goal& goal, const Question& prices);
Fleet fleet_of(const Option& option);

/// Whether `first` is as good as `second` in GPUs, watts and cost.
bool is_as_good(const Fleet& first, const Fleet& second);
/// By GPUs, then cost, then watts.
bool is_smaller(const Fleet& first, const Fleet& second);

/// "850 W" or "71.9 kW"
std::string power_text(double watts);

}  // namespace tokwatt::planner
