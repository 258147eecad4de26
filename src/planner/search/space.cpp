#include "planner/search/space.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "planner/cost/power_limit.hpp"
#include "planner/engines/pool_launch.hpp"

namespace tokwatt::planner {
namespace {

Demand demand_of(const Inputs& inputs, const Goal& goal, const MeanLoad& workload) {
  const int longest = inputs.request.max_model_len.value_or(inputs.model.max_context.value_or(1 << 24));
  return {Scripts(workload).for_model_len(longest), goal.limits, goal.attainment};
}

Deployment unsettled(const Unit& unit, const Question& flags, const catalog::Catalog& catalog) {
  const catalog::Model& model = *unit.variant->model;
  const catalog::Hardware& hardware = unit.server->hardware;
  Deployment deployment{model, hardware, unit.server->layout, settings_of(flags, model, hardware.gpu, catalog),
                        unit.role};
  take_role_defaults(deployment, flags.max_num_batched_tokens || flags.max_num_seqs);
  return deployment;
}

}  // namespace

std::optional<double> Unit::estimated_w(int count) const {
  if (!idle_w) return std::nullopt;
  if (count >= copies[1]) return power_w[1] + (count - copies[1]) * 1.0 * *idle_w;
  return std::lerp(1.0 * power_w[0], 1.0 * power_w[1], 1.0 * (count - copies[0]) / (copies[1] - copies[0]));
}

Space::Space(const Inputs& inputs, const Goal& goal, const MeanLoad& workload, Misses& misses,
             const ProgressObserver& progress)
    : inputs_(&inputs),
      goal_(&goal),
      workload_(workload),
      demand_(demand_of(inputs, goal, workload)),
      variants_(inputs, goal.levers),
      servers_(candidate_servers(inputs)) {
  if (variants_.tries("aggregated")) add_servers(misses, progress);
  if (variants_.tries("disaggregated")) add_pools(misses, progress);
}

Question Space::flags_of(const Unit& unit) const {
  Question flags = unit.variant->applied_to(unit.server->flags);
  if (!goal_->levers.values(Lever::power_limit).empty()) flags.power_limit = unit.power_limit_w;
  return flags;
}

Deployment Space::deployment_of(const Unit& unit) const {
  const Question flags = flags_of(unit);
  Deployment deployment = unsettled(unit, flags, inputs_->catalog);
  settle(deployment, flags, inputs_->constants.values);
  return deployment;
}

std::optional<int> Space::copies_for(const Unit& unit, double rate) const {
  const double allowed = (1 - goal_->headroom) * rate;
  if (allowed * most_fleet_gpus < *workload_.rate * unit.gpus()) return std::nullopt;
  return std::max(static_cast<int>(std::ceil(*workload_.rate / allowed - 1e-9)), 1);
}

void Space::add_estimate(Unit& unit, const Deployment& deployment) const {
  const Estimate estimate(deployment, inputs_->constants.values, demand_);
  unit.strain_alone = estimate.strain_alone();
  const std::optional<int> fewest = copies_for(unit, estimate.rate());
  if (!fewest) return;
  unit.estimated_rate = estimate.rate();
  unit.copies = {*fewest, *fewest + *fewest / 2 + 1};
  unit.idle_w = estimate.idle_power_w();
  for (std::size_t point = 0; point < unit.copies.size() && unit.idle_w; ++point)
    unit.power_w.at(point) = unit.copies.at(point) * *estimate.power_w(*workload_.rate / unit.copies.at(point));
}

std::vector<Unit> Space::units_of(const Unit& blank, const std::vector<std::optional<double>>& limits_w,
                                  Misses& misses) const {
  const Constants& constants = inputs_->constants.values;
  const catalog::Hardware& hardware = blank.server->hardware;
  const auto miss = [&](Status status, const std::string& reason, double distance) {
    misses.add(blank.gpu(), status, reason, distance);
    return std::vector<Unit>();
  };
  try {
    const Question flags = blank.variant->applied_to(blank.server->flags);
    Deployment deployment = unsettled(blank, flags, inputs_->catalog);
    if (const auto obstacle = settle(deployment, flags, constants)) {
      if (!obstacle->memory) return miss(Status::refused, obstacle->reason, 0);
      return miss(Status::does_not_fit, obstacle->reason, -obstacle->memory->worst.kv_pool_gib);
    }
    if (const auto doubt = start_doubt(deployment, constants)) return miss(Status::refused, *doubt, -1);
    if (goal_->power_budget_w) static_cast<void>(hardware.gpu.tdp_w.required());
    const bool measured = evidence_for(inputs_->constants, deployment).support == Support::measured;
    std::vector<Unit> units;
    for (const std::optional<double>& limit_w : limits_w) {
      deployment.settings.power_limit_w = limit_w;
      if (const auto reason = power_limit_refusal(deployment)) {
        miss(Status::refused, *reason, -2);
        continue;
      }
      units.emplace_back(blank).power_limit_w = limit_w;
      units.back().measured = measured && !limit_w && blank.role == Role::both;
      add_estimate(units.back(), deployment);
    }
    return units;
  } catch (const MissingValue& missing) {
    misses.add_unjudged(blank.gpu(), blank.gpus(), missing.what());
    return {};
  }
}

void Space::add_servers(Misses& misses, const ProgressObserver& progress) {
  for (const CandidateServer& server : servers_) {
    progress({"estimating servers", static_cast<std::size_t>(&server - servers_.data()), servers_.size()});
    const std::vector<std::optional<double>> limits_w = variants_.limits_for(server.hardware.gpu);
    for (const Variant& variant : variants_.for_gpu(server.hardware.gpu)) {
      for (const Unit& unit : units_of({&server, &variant}, limits_w, misses)) {
        contenders_.push_back({units_.size()});
        units_.push_back(unit);
      }
    }
  }
}

std::vector<std::size_t> Space::shortlist(std::vector<Unit> workers) {
  constexpr double far = std::numeric_limits<double>::infinity();
  const auto gpus = [](const Unit& unit) { return unit.estimated_rate > 0 ? 1.0 * unit.copies[0] * unit.gpus() : far; };
  const auto watts = [](const Unit& unit) { return unit.idle_w ? 1.0 * unit.power_w[0] : far; };
  const auto key = [&](const Unit& unit) { return std::tuple(gpus(unit), watts(unit), unit.strain_alone); };
  std::stable_sort(workers.begin(), workers.end(),
                   [&](const Unit& first, const Unit& second) { return key(first) < key(second); });
  double least_w = far;
  for (const Unit& unit : workers) least_w = std::min(least_w, watts(unit));
  // The two roles hardly depend on each other, so a worker that is far from the best of its role is in no good pair.
  constexpr double near = 1.3;
  constexpr std::size_t most = 5;
  std::vector<std::size_t> places;
  for (const Unit& unit : workers) {
    const bool promising = gpus(unit) < near * gpus(workers.front()) || watts(unit) < near * least_w;
    const bool leads = places.empty() || (unit.idle_w && watts(unit) == least_w);
    if (!goal_->exhaustive && !leads && !(promising && places.size() < most)) continue;
    places.push_back(units_.size());
    units_.push_back(unit);
  }
  return places;
}

void Space::add_pools(Misses& misses, const ProgressObserver& progress) {
  workers_ = candidate_workers(*inputs_, servers_);
  if (workers_.empty() && !variants_.tries("aggregated"))
    throw InputError("pools take one kind of GPU, and this hardware is a mix. Name one with --gpu.");
  for (auto first = workers_.begin(); first != workers_.end();) {
    const catalog::Gpu& gpu = first->hardware.gpu;
    const auto end = std::find_if(first, workers_.end(),
                                  [&](const CandidateServer& other) { return other.hardware.gpu.id != gpu.id; });
    const std::vector<std::optional<double>> limits_w = variants_.limits_for(gpu);
    for (const Variant& variant : variants_.for_gpu(gpu)) {
      progress({"estimating pools", static_cast<std::size_t>(first - workers_.begin()), workers_.size()});
      std::map<std::optional<double>, std::map<Role, std::vector<Unit>>> by_limit;
      for (auto worker = first; worker != end; ++worker) {
        for (const Role role : {Role::prefill, Role::decode}) {
          for (const Unit& unit : units_of({&*worker, &variant, {}, role}, limits_w, misses))
            by_limit[unit.power_limit_w][role].push_back(unit);
        }
      }
      for (auto& [limit_w, by_role] : by_limit) {
        const std::vector<std::size_t> prefills = shortlist(std::move(by_role[Role::prefill]));
        for (const std::size_t decode : shortlist(std::move(by_role[Role::decode]))) {
          for (const std::size_t prefill : prefills) contenders_.push_back({decode, prefill});
        }
      }
    }
    first = end;
  }
}

std::optional<int> Space::fewest_estimated(const std::vector<CandidateServer>& servers, const Option& option) const {
  const Question& flags = option.flags;
  Misses unread;
  std::optional<int> fewest;
  for (const CandidateServer& server : servers) {
    if (server.hardware.gpu.id != option.gpu) continue;
    for (const Variant& variant : variants_.for_gpu(server.hardware.gpu)) {
      if (std::tie(variant.engine, variant.weights, variant.kv, variant.mtp) !=
          std::tie(flags.engine, flags.weights, flags.kv, flags.mtp))
        continue;
      for (const Unit& unit : units_of({&server, &variant}, {option.power_limit_w}, unread)) {
        const int gpus = unit.copies[0] * unit.gpus();
        if (unit.estimated_rate > 0) fewest = std::min(fewest.value_or(gpus), gpus);
      }
    }
  }
  return fewest;
}

}  // namespace tokwatt::planner
