#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/search/compare.hpp"
#include "planner/search/evidence.hpp"
#include "planner/search/levers.hpp"
#include "planner/serving/tails.hpp"

namespace tokwatt::planner {

/// What `recommend` asks beyond the flags of `plan`.
struct Goal {
  LatencyLimits limits;
  double attainment = 0.99;                          ///< the share of requests that must keep all the limits
  double headroom = 0.15;                            ///< the share of a deployment's highest rate that is held back
  std::map<std::string, double> price_per_gpu_hour;  ///< by GPU; the request's price stands for the others

  Levers levers = {};
  std::optional<double> power_budget_w = {};  ///< that Option::facility_w must keep
  double pue = 1;
  std::optional<double> host_power_w = {};  ///< of the rest of a node, for each GPU; in place of the catalog's
  bool list_all = false;    ///< where no lever varies, every layout is an option, even one that cannot win
  bool exhaustive = false;  ///< everything is simulated in full, whatever its estimate
  /// Set by the search: energy is ranked and billed at the facility's meter, and not as the GPUs' own.
  bool by_facility = false;

  [[nodiscard]] bool asks_of_facility() const { return power_budget_w || pue > 1 || host_power_w; }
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

/// What a meter in front of the building would read.
struct Facility {
  double power_w = 0;
  double peak_w = 0;          ///< with every GPU that is in use at its limit
  bool counts_hosts = false;  ///< if not, all in a node but its GPUs is unknown and left out
};

struct PoolSize {
  int workers = 0;
  Layout layout;
};

/// As many replicas of one server as the rate needs, each taking a random share of the requests; or one pair of pools.
/// Rates and watts are of them all.
struct Option {
  Question flags;  ///< with which `plan` gives one replica at its share
  std::string gpu;
  std::string gpu_name;
  Layout layout;  ///< with pools, a decode worker's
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
  std::string vllm_serve;  ///< empty for other engines, and for pools
  std::string measure;
  std::vector<LaunchStep> launch;  ///< of one replica
  double cached_share = 0;
  bool screened = false;  ///< by shorter simulations, as it was far from the best

  EngineId engine = EngineId::vllm;
  catalog::Format weights = catalog::Format::bf16;
  catalog::Format kv = catalog::Format::bf16;
  int mtp = 0;
  std::optional<double> power_limit_w;
  std::optional<PoolSize> prefill;  ///< both or neither
  std::optional<PoolSize> decode;
  std::optional<Facility> facility;
  bool lower_precision = false;  ///< than the checkpoint's
  Evidence evidence;
  std::vector<std::string> handicaps;  ///< why the catalog may make it look worse than its GPU is
  std::optional<std::string> serve;    ///< nothing for pools
  std::optional<std::string> limit_command;
  std::optional<double> rate_after_burst;  ///< once one has filled the KV pool, where that is less than is asked for
  std::optional<double> slow_end;          ///< the slowdown behind the low end of `max_rate_band`
  std::optional<double> ranked_w;          ///< by which it has the least energy or not: the GPUs' or the facility's
};

/// "19 x TP 1 x DP 4 + EP"
std::string setup_of(const Option& option);

/// The nearest miss of a GPU that has no option.
struct Blocked {
  std::string gpu;
  Status status = Status::ok;  ///< ok for one that runs, but too slowly
  std::string reason;
  std::optional<catalog::Format> narrower_weights = {};  ///< with which it would fit
};

/// A lever that might have helped, and was held at one value.
struct UntriedLever {
  Lever lever;
  std::string message;
};

struct SearchProgress {
  std::string_view stage;
  std::size_t done = 0;
  std::size_t total = 0;
};

using ProgressObserver = std::function<void(const SearchProgress&)>;

inline constexpr std::array<std::string_view, 3> pick_names{"fewest_gpus", "least_energy", "least_cost"};

struct Recommendation {
  MeanLoad workload;
  std::vector<Option> options;                                      ///< by GPUs, then cost, then watts
  std::array<std::optional<std::size_t>, pick_names.size()> picks;  ///< places in `options`
  std::vector<Blocked> blocked;
  std::vector<Warning> warnings;

  std::optional<std::size_t> answer;  ///< the least cost if there is one, or else the fewest GPUs
  /// The fewest GPUs with no lower precision, and with measurements of such a case behind them.
  std::optional<std::size_t> at_checkpoint_precision;
  std::optional<std::size_t> with_measurements;
  std::vector<UntriedLever> not_tried;
  std::size_t candidates = 0;  ///< that would start
  std::size_t simulated = 0;
  bool by_facility = false;  ///< as Goal's

  [[nodiscard]] double output_tokens_per_s() const;
  [[nodiscard]] std::optional<double> j_per_token(std::optional<double> power_w) const;
  [[nodiscard]] std::optional<double> cost_per_million_tokens(const Option& option) const;
};

/// Throws InputError for a request with no rate, or a goal with no limit.
Recommendation recommend(const Inputs& inputs, const Goal& goal);
Recommendation recommend(const Inputs& inputs, const Goal& goal, const ProgressObserver& progress);

std::string recommend_command(const Question& request, const Goal& goal);

}  // namespace tokwatt::planner
