#pragma once

#include <optional>
#include <vector>

#include "planner/search/estimate.hpp"
#include "planner/search/fleet.hpp"
#include "planner/search/misses.hpp"
#include "planner/search/variants.hpp"

namespace tokwatt::planner {

inline constexpr double most_fleet_gpus = 1e6;

/// A server or a worker that would start, of which a deployment takes so many copies.
struct Unit {
  const CandidateServer* server = nullptr;
  const Variant* variant = nullptr;
  std::optional<double> power_limit_w;
  Role role = Role::both;
  bool measured = false;  ///< whether measurements of such a case stand behind it

  double estimated_rate = 0;  ///< of one copy, before headroom
  double strain_alone = 0;
  /// The fewest copies by that estimate, and some more, each with the watts of them all.
  std::array<int, 2> copies{};
  std::array<float, 2> power_w{};
  std::optional<float> idle_w;  ///< of one copy; the watts are unknown without it

  [[nodiscard]] const std::string& gpu() const { return server->hardware.gpu.id; }
  [[nodiscard]] int gpus() const { return server->layout.gpus(); }
  /// Of so many copies that share the load.
  [[nodiscard]] std::optional<double> estimated_w(int count) const;
};

/// Replicas of one server, or two pools. These are places in Space::units().
struct Contender {
  std::size_t unit = 0;  ///< with pools, the decode worker
  std::optional<std::size_t> prefill = {};
};

/// Every deployment that a goal allows, each with an estimate.
class Space {
 public:
  /// What would not start goes to `misses`. It keeps references to the inputs and the goal.
  Space(const Inputs& inputs, const Goal& goal, const MeanLoad& workload, Misses& misses,
        const ProgressObserver& progress);
  Space(const Space&) = delete;
  Space& operator=(const Space&) = delete;

  [[nodiscard]] const Inputs& inputs() const { return *inputs_; }
  [[nodiscard]] const Goal& goal() const { return *goal_; }
  [[nodiscard]] const MeanLoad& workload() const { return workload_; }
  [[nodiscard]] const std::vector<CandidateServer>& servers() const { return servers_; }
  [[nodiscard]] const std::vector<Unit>& units() const { return units_; }
  [[nodiscard]] const std::vector<Contender>& contenders() const { return contenders_; }

  /// With which `plan` gives the unit; for a worker, all but the pools.
  [[nodiscard]] Question flags_of(const Unit& unit) const;
  [[nodiscard]] Deployment deployment_of(const Unit& unit) const;
  /// How many copies keep the headroom if each serves at most `rate`. Nothing if they would be too many.
  [[nodiscard]] std::optional<int> copies_for(const Unit& unit, double rate) const;
  /// The fewest GPUs that the estimates allow on any of `servers`, with an option's levers.
  [[nodiscard]] std::optional<int> fewest_estimated(const std::vector<CandidateServer>& servers,
                                                    const Option& option) const;

 private:
  /// One for each limit, unless it would not start.
  [[nodiscard]] std::vector<Unit> units_of(const Unit& blank, const std::vector<std::optional<double>>& limits_w,
                                           Misses& misses) const;
  void add_estimate(Unit& unit, const Deployment& deployment) const;
  void add_servers(Misses& misses, const ProgressObserver& progress);
  void add_pools(Misses& misses, const ProgressObserver& progress);
  /// Keeps the workers that are worth pairing, and returns their places.
  std::vector<std::size_t> shortlist(std::vector<Unit> workers);

  const Inputs* inputs_;
  const Goal* goal_;
  MeanLoad workload_;
  Demand demand_;
  mutable Variants variants_;
  std::vector<CandidateServer> servers_;
  std::vector<CandidateServer> workers_;
  std::vector<Unit> units_;
  std::vector<Contender> contenders_;
};

}  // namespace tokwatt::planner
