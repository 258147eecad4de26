#include "tune/response.hpp"

#include <algorithm>
#include <cmath>

namespace tokwatt::tune {
namespace {

/// Past this a queue has formed, and how long says little about the limits nearby.
constexpr double highest_log_strain = 1;
constexpr double log_strain_without_targets = -1;
/// These two are in the logarithm of the limit.
constexpr double smoothing_width = 0.1;
constexpr double least_span_of_a_shape = 0.25;
constexpr int most_steps_extrapolated = 8;
/// For the estimate's error, and that of a fresh measurement three runs long.
constexpr double margin_in_errors = 2;
constexpr double fresh_runs = 3;
/// Also that of a variant known from screens alone, beside one that was warmed. One burst must not widen it further.
constexpr double widest_margin = 0.1;

}  // namespace

std::optional<Outlook> outlook_of(const Trial& trial) {
  if (!trial.keeps_up || !trial.j_per_token || trial.j_per_token->value <= 0) return std::nullopt;
  return Outlook{std::log(trial.j_per_token->value),
                 trial.strain ? std::min(std::log(*trial.strain), highest_log_strain) : log_strain_without_targets};
}

Response::Response(const Space& space, const std::vector<Trial>& trials, int variant, int shape_variant, From from)
    : space_(&space) {
  std::vector<Point> warmed;
  for (const Trial& trial : trials) {
    const bool screen = trial.stage == Stage::screen;
    const int limit = trial.candidate.limit;
    const std::optional<Outlook> seen = outlook_of(trial);
    if (seen && screen && trial.candidate.variant == shape_variant) shape_.push_back({limit, *seen});
    any_warmed_ = any_warmed_ || (!screen && from == From::all);
    if (trial.candidate.variant != variant || (!screen && from == From::screens)) continue;
    if (seen) {
      (screen ? own_ : warmed).push_back({limit, *seen, trial.strain_error});
    } else {
      rule_out(trial.level ? limit : space.top_limit());
      // Warmed runs are too dear to climb out of an overload a step at a time.
      if (!screen) rule_out(std::min(limit + 2, space.top_limit() - 1));
    }
  }
  if (!own_.empty()) {
    const auto [lowest, highest] = std::ranges::minmax(own_, {}, &Point::limit);
    if (shape_.empty() || distance(lowest.limit, highest.limit) >= least_span_of_a_shape) shape_ = own_;
  }
  warmed_ = !warmed.empty();
  if (warmed_) own_ = std::move(warmed);
  if (own_.empty() || shape_.empty()) {
    rule_out(space.top_limit());
    return;
  }
  const auto lowest_of = [](const std::vector<Point>& points) {
    return std::ranges::min(points, {}, &Point::limit).limit;
  };
  rule_out(std::min(lowest_of(own_), lowest_of(shape_)) - most_steps_extrapolated - 1);
}

double Response::distance(int from, int to) const {
  return from == to ? 0 : std::log(space_->limits_w.at(to) / space_->limits_w.at(from));
}

/// Its tails are heavy, so that a limit far from every trial lies on the line between the nearest.
double Response::nearness(int from, int to) const {
  return std::pow(1 + std::pow(distance(from, to) / smoothing_width, 2), -2);
}

/// A local line.
Outlook Response::shape_at(int limit) const {
  double weights = 0;
  double mean_x = 0;
  for (const Point& point : shape_) {
    weights += nearness(limit, point.limit);
    mean_x += nearness(limit, point.limit) * distance(limit, point.limit);
  }
  mean_x /= weights;
  double spread = 1e-12;
  for (const Point& point : shape_)
    spread += nearness(limit, point.limit) * std::pow(distance(limit, point.limit) - mean_x, 2);
  Outlook outlook;
  for (const Point& point : shape_) {
    const double share =
        nearness(limit, point.limit) * (1 / weights - mean_x * (distance(limit, point.limit) - mean_x) / spread);
    outlook.energy += share * point.seen.energy;
    outlook.strain += share * point.seen.strain;
  }
  return outlook;
}

Outlook Response::at(int limit) const {
  double weights = 0;
  for (const Point& point : own_) weights += nearness(limit, point.limit);
  Outlook outlook = shape_at(limit);
  for (const Point& point : own_) {
    const double share = nearness(limit, point.limit) / weights;
    const Outlook expected = shape_at(point.limit);
    outlook.energy += share * (point.seen.energy - expected.energy);
    outlook.strain += share * (point.seen.strain - expected.strain);
  }
  return outlook;
}

double Response::margin_at(int limit) const {
  if (!warmed_) return any_warmed_ ? widest_margin : 0;
  double weights = 0;
  double squares = 0;
  double variance = 0;
  for (const Point& point : own_) {
    const double weight = nearness(limit, point.limit);
    weights += weight;
    squares += weight * weight;
    variance += weight * point.strain_error * point.strain_error;
  }
  const double error = std::sqrt(variance / weights * (squares / (weights * weights) + 1 / fresh_runs));
  // Bursts too rare for these runs to have met weigh most where latency climbs fastest, so half a step is added.
  const double climb = limit > 0 ? std::max(shape_at(limit - 1).strain - shape_at(limit).strain, 0.0) : 0;
  return std::min(margin_in_errors * error + climb / 2, widest_margin);
}

bool Response::safe_at(int limit) const { return limit > floor_ && at(limit).strain + margin_at(limit) <= 0; }

std::optional<int> Response::pick() const {
  std::optional<int> cheapest;
  std::optional<int> easiest;
  // From the top, so that a limit is lowered only for a gain.
  for (int limit = space_->top_limit(); limit > floor_; --limit) {
    const Outlook outlook = at(limit);
    if (safe_at(limit) && (!cheapest || outlook.energy < at(*cheapest).energy - 1e-9)) cheapest = limit;
    if (outlook.strain <= (easiest ? at(*easiest).strain - 1e-9 : 0)) easiest = limit;
  }
  return cheapest ? cheapest : easiest;
}

}  // namespace tokwatt::tune
