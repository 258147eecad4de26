#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/search/compare.hpp"
#include "planner/serving/tails.hpp"

namespace tokwatt::planner {

/// What `recommend` asks beyond the flags of `plan`.
struct Goal {
  LatencyLimits limits;
  double attainment = 0.99;                          ///< the share of requests that must keep all the limits
  double headroom = 0.15;                            ///< the share of a deployment's highest rate that is held back
  std::map<std::string, double> price_per_gpu_hour;  ///< by GPU; the request's price stands for the others
};

/// Whole boxes, where the catalog has their watts.
struct Boxes {
  int count = 0;
  double rated_w = 0;
  double power_w = 0;  ///< at most: the GPUs as predicted, and all else at its rating
};

struct RateBand {
  double low = 0;
  double high = 0;
};

/// As many replicas of one server as the rate needs, each taking a random share of the requests. Rates and watts are
/// of them all.
struct Option {
  Question flags;  ///< with which `plan` gives one replica at its share
  std::string gpu;
  std::string gpu_name;
  Layout layout;
  int replicas = 0;
  int gpus = 0;

  double max_rate = 0;                    ///< the highest that is allowed: headroom is taken off
  std::optional<RateBand> max_rate_band;  ///< were the server as slow, or as quick, as the ends of TPOT's error band
  std::string_view limited_by;            ///< ttft, tpot, e2e or throughput
  double attainment = 0;
  LatencyLimits mean;
  LatencyLimits tail;  ///< at the percentile of the goal's attainment

  std::optional<double> power_w;
  std::optional<double> cost_per_hour;
  std::optional<Boxes> boxes;

  bool frontier = false;  ///< no other option is as good in GPUs, watts and cost
  bool best = false;      ///< of its GPU
  std::vector<std::string> departures;
  std::string vllm_serve;
  std::string measure;
  std::vector<LaunchStep> launch;  ///< of one replica
  double cached_share = 0;
  std::size_t server = 0;  ///< its place in candidate_servers()
  bool screened = false;   ///< by shorter simulations, as it was far from the best of its GPU
};

/// The nearest miss of a GPU that has no option.
struct Blocked {
  std::string gpu;
  Status status = Status::ok;  ///< ok for one that runs, but too slowly
  std::string reason;
};

inline constexpr std::array<std::string_view, 3> pick_names{"fewest_gpus", "least_energy", "least_cost"};

struct Recommendation {
  MeanLoad workload;
  std::vector<Option> options;                                      ///< by GPUs, then cost, then watts
  std::array<std::optional<std::size_t>, pick_names.size()> picks;  ///< places in `options`
  std::vector<Blocked> blocked;
  std::vector<Warning> warnings;

  [[nodiscard]] std::optional<double> j_per_token(std::optional<double> power_w) const;
  [[nodiscard]] std::optional<double> cost_per_million_tokens(const Option& option) const;
};

/// Throws InputError for a request with no rate, or a goal with no limit.
Recommendation recommend(const Inputs& inputs, const Goal& goal);

std::string recommend_command(const Question& request, const Goal& goal);

}  // namespace tokwatt::planner
