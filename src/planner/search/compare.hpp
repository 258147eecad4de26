#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/search/evidence.hpp"
#include "planner/search/plan.hpp"

namespace tokwatt::planner {

enum class Status { ok, missing, does_not_fit, refused, over_budget };
inline constexpr std::array<std::string_view, 5> status_names{"ok", "missing", "does_not_fit", "refused",
                                                              "over_budget"};

/// One layout of one preset.
struct Candidate {
  std::string preset;
  std::string name;
  std::optional<Layout> layout;
  std::optional<int> gpus;
  Status status = Status::ok;
  std::string reason;  ///< unless it is ok

  std::optional<Serving> serving;
  std::optional<Cost> cost;
  int max_model_len = 0;
  bool context_lowered = false;  ///< the model's own does not fit
  double kv_tokens = 0;
  bool best = false;                    ///< of its preset
  std::vector<std::string> departures;  ///< from what the constants were fitted on
  std::optional<double> power_limit_w;  ///< where it is below this GPU's rating
  std::optional<Evidence> evidence = {};
};

struct Comparison {
  MeanLoad workload;
  /// Those that work, by total tok/s. Then those that lack only a catalog value, and for each preset where nothing
  /// works, its nearest miss.
  std::vector<Candidate> rows;
  std::vector<Warning> warnings;
};

/// Every layout of every preset, or of the hardware that the request names.
Comparison compare(const Inputs& inputs);

}  // namespace tokwatt::planner
