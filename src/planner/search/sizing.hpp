#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "planner/search/space.hpp"
#include "planner/serving/pools.hpp"

namespace tokwatt::planner {

/// Screening takes shorter simulations, and closes in on a rate less.
enum class Effort { screening, full };

struct Sized {
  Option option;
  /// Option::max_rate_band, which takes further simulations.
  std::function<std::optional<RateBand>()> band;
};

/// Simulates a contender to find how many of it the rate takes. The result never depends on what was simulated before.
class Sizer {
 public:
  /// Those that cannot meet the goal go to `misses`.
  Sizer(const Space& space, Misses& misses);

  std::optional<Sized> size(const Contender& contender, Effort effort);
  /// Whether one copy keeps the limits at this rate, by one simulation. A worker is allowed the whole of each limit.
  bool serves(std::size_t unit, double rate, Effort effort);
  /// Of so many copies that share the load, by one simulation.
  std::optional<double> power_w(std::size_t unit, int count, Effort effort);
  /// About the most that one worker serves within its part of the limits.
  double worker_rate(std::size_t unit, Effort effort);

 private:
  struct Precision {
    int requests;
    double tolerance;
    double band_tolerance;
  };
  using Key = std::pair<std::size_t, Effort>;

  [[nodiscard]] Precision precision_of(Effort effort) const;
  const ServiceModel& model_of(std::size_t unit, Effort effort);
  const Worker& worker_for(std::size_t unit, Effort effort);
  std::optional<Sized> size_replicas(std::size_t place, Effort effort);
  std::optional<Sized> size_pair(const Contender& contender, Effort effort);
  /// Fills in all that replicas and pools have in common. The tails are those of one of a replica's `ranks`.
  [[nodiscard]] Sized described(Option option, const Unit& unit, const Deployment& deployment, const Tails& tails,
                                double highest_rate, int ranks, int nodes, Effort effort) const;
  std::nullopt_t too_slow(const Unit& unit, const Tails& tails);

  const Space* space_;
  const Goal* goal_;
  Misses* misses_;
  Scripts scripts_;
  std::optional<std::pair<Key, ServiceModel>> last_model_;
  std::map<Key, Worker> workers_;
};

/// "--goodput ttft:500 tpot:50", with any attainment.
std::string goodput_flags(const Goal& goal);

}  // namespace tokwatt::planner
