#include "planner/serving/tails.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "planner/serving/service_model.hpp"

namespace tokwatt::planner {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

/// The request's latency over its limit, for whichever limit it is nearest to or furthest past.
double strain_of(const Timing& request, const LatencyLimits& limits) {
  return std::max({request.ttft_s / limits.ttft_s.value_or(unbounded),
                   request.tpot_s() / limits.tpot_s.value_or(unbounded),
                   request.e2e_s / limits.e2e_s.value_or(unbounded)});
}

/// The strain that `share` of the requests keep. Where too few lie beyond it, the tail is taken to go on exponentially.
double strain_at(const Simulation& simulation, const LatencyLimits& limits, double share) {
  if (simulation.means.overloaded) return unbounded;
  std::vector<double> strains;
  strains.reserve(simulation.requests.size());
  for (const Timing& request : simulation.requests) strains.push_back(strain_of(request, limits));
  const auto count = static_cast<double>(strains.size());
  const auto with_beyond = [&](double beyond) {
    const auto place = strains.begin() + static_cast<std::ptrdiff_t>(std::min(beyond + 1e-6, count - 1));
    std::nth_element(strains.begin(), place, strains.end(), std::greater());
    return *place;
  };
  constexpr double fewest_beyond = 8;
  const double beyond = (1 - share) * count;
  if (beyond + 1e-6 >= fewest_beyond) return with_beyond(beyond);
  const double far = with_beyond(fewest_beyond);
  const double further = (far - with_beyond(4 * fewest_beyond)) * std::log(fewest_beyond / beyond) / std::log(4);
  return std::max(far + further, with_beyond(beyond));
}

}  // namespace

LatencyLimits LatencyLimits::scaled(double factor) const {
  LatencyLimits limits = *this;
  for (std::optional<double>* limit : {&limits.ttft_s, &limits.tpot_s, &limits.e2e_s}) {
    if (*limit) **limit *= factor;
  }
  return limits;
}

struct Tails::Simulations {
  std::function<Simulation(std::optional<double> rate)> simulate;
  std::function<double()> capacity;
  std::map<double, Simulation> by_rate;
  std::optional<Simulation> lone;

  const Simulation& at(double rate) {
    const auto known = by_rate.find(rate);
    return known != by_rate.end() ? known->second : by_rate[rate] = simulate(rate);
  }

  const Simulation& alone() { return lone ? *lone : *(lone = simulate({})); }
};

Tails::Tails(const Deployment& deployment, const Constants& constants, const MeanLoad& workload)
    : Tails(ServiceModel(deployment, constants, workload)) {}

Tails::Tails(const ServiceModel& model) : simulations_(std::make_shared<Simulations>()) {
  const auto kept = std::make_shared<const ServiceModel>(model);
  simulations_->simulate = [kept](std::optional<double> rate) {
    return rate ? kept->open_loop({.rate = rate}) : kept->closed_loop({.clients = 1});
  };
  simulations_->capacity = [kept] { return kept->capacity().rate; };
}

Tails::Tails(std::function<Simulation(std::optional<double> rate)> simulate, std::function<double()> capacity)
    : simulations_(std::make_shared<Simulations>(Simulations{std::move(simulate), std::move(capacity)})) {}

double Tails::capacity() const { return simulations_->capacity(); }

const Serving& Tails::serving(double rate) const { return simulations_->at(rate).means; }

double Tails::attainment(double rate, const LatencyLimits& limits) const {
  const std::vector<Timing>& requests = simulations_->at(rate).requests;
  const auto kept = [&](const Timing& request) { return strain_of(request, limits) <= 1; };
  if (requests.empty()) return 0;
  return static_cast<double>(std::count_if(requests.begin(), requests.end(), kept)) /
         static_cast<double>(requests.size());
}

double Tails::highest_rate(const LatencyLimits& limits, double share, double tolerance) const {
  struct Point {
    double rate;
    double strain;
  };
  Point passing{0, strain_at(simulations_->alone(), limits, share)};
  if (passing.strain > 1) return 0;
  Point failing{capacity(), unbounded};
  const auto place = [&](double rate) {
    const Point point{rate, strain_at(simulations_->at(rate), limits, share)};
    (point.strain <= 1 ? passing : failing) = point;
    return point.strain <= 1;
  };
  for (auto known = simulations_->by_rate.begin(); known != simulations_->by_rate.end() && known->first < failing.rate;
       ++known)
    place(known->first);

  // A queue's latency goes about as one over its spare capacity, so the inverse of the strain is near a line.
  const auto crossing = [&] { return (1 / passing.strain - 1) / (1 / passing.strain - 1 / failing.strain); };
  const double least_rate = 1e-3 * (1 - share) / simulations_->alone().means.e2e_s;
  int streak = 0;  // of results on one side, which show that the line is a poor guide
  while (failing.rate - passing.rate > tolerance * failing.rate) {
    if (failing.rate < least_rate) return 0;
    const double width = failing.rate - passing.rate;
    const double margin = std::min(0.7 * tolerance * failing.rate / width, 0.5);
    const double part = passing.strain > 0 && std::abs(streak) < 2 ? std::clamp(crossing(), margin, 1 - margin) : 0.5;
    const bool passed = place(passing.rate + std::max(part, 0.1) * width);
    streak = passed ? std::max(streak, 0) + 1 : std::min(streak, 0) - 1;
  }
  return passing.rate;
}

double Tails::estimated_rate(const LatencyLimits& limits, double share, double tolerance) const {
  const double passing = highest_rate(limits, share, tolerance);
  if (passing == 0) return 0;
  const double failing = next_rate_tried(passing);
  const auto ease = [&](double rate) { return 1 / strain_at(simulations_->at(rate), limits, share); };
  const double part = (ease(passing) - 1) / (ease(passing) - ease(failing));
  return std::lerp(passing, failing, part < 1 ? part : 0.5);
}

bool Tails::keeps(double rate, const LatencyLimits& limits, double share) const {
  return strain_at(simulations_->at(rate), limits, share) <= 1;
}

double Tails::next_rate_tried(double rate) const {
  const auto next = simulations_->by_rate.upper_bound(rate);
  return next != simulations_->by_rate.end() ? std::min(next->first, capacity()) : capacity();
}

double Tails::percentile_s(double rate, std::optional<double> LatencyLimits::* limit, double share) const {
  LatencyLimits second;
  second.*limit = 1;
  return strain_at(simulations_->at(rate), second, share);
}

LatencyLimits Tails::alone(std::optional<double> share) const {
  const Simulation& alone = simulations_->alone();
  if (!share) return {alone.means.ttft_s, alone.means.decodes ? alone.means.tpot_s : 0, alone.means.e2e_s};
  return {strain_at(alone, {.ttft_s = 1}, *share), strain_at(alone, {.tpot_s = 1}, *share),
          strain_at(alone, {.e2e_s = 1}, *share)};
}

}  // namespace tokwatt::planner
