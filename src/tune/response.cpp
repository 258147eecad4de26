#include "tune/response.hpp"

#include <algorithm>
#include <cmath>

namespace tokwatt::tune {
namespace {

/// Past this a queue has formed, and how long says little about the limits nearby.
constexpr double highest_log_strain = 1;
constexpr double log_strain_without_targets = -1;
/// These two are in the logarithm of the limit.
constexpr double smoothing_width = 0.05;
constexpr double least_span_of_a_shape = 0.25;
constexpr int most_steps_extrapolated = 16;

}  // namespace

std::optional<Outlook> outlook_of(const Trial& trial) {
  if (!trial.keeps_up || !trial.j_per_token || trial.j_per_token->value <= 0) return std::nullopt;
  return Outlook{std::log(trial.j_per_token->value),
                 trial.strain ? std::min(std::log(*trial.strain), highest_log_strain) : log_strain_without_targets};
}

Response::Response(const Space& space, const std::vector<Trial>& trials, int variant, int shape_variant)
    : space_(&space) {
  for (const Trial& trial : trials) {
    if (trial.stage != Stage::screen) continue;
    const int limit = trial.candidate.limit;
    const std::optional<Outlook> seen = outlook_of(trial);
    if (seen && trial.candidate.variant == shape_variant) shape_.push_back({limit, *seen});
    if (trial.candidate.variant != variant) continue;
    if (seen) {
      own_.push_back({limit, *seen});
    } else {
      rule_out(trial.level ? limit : space.top_limit());
    }
  }
  if (own_.empty()) {
    rule_out(space.top_limit());
    return;
  }
  const auto [lowest, highest] = std::ranges::minmax(own_, {}, &Point::limit);
  if (shape_.empty() || distance(lowest.limit, highest.limit) >= least_span_of_a_shape) shape_ = own_;
  rule_out(std::min(lowest.limit, std::ranges::min(shape_, {}, &Point::limit).limit) - most_steps_extrapolated - 1);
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

/// Screens at one limit are compared as they were, since smoothing would lend a difference to a flag that makes none.
Outlook Response::shape_beside(const Point& point) const {
  const auto twins = static_cast<double>(std::ranges::count(shape_, point.limit, &Point::limit));
  if (twins == 0) return shape_at(point.limit);
  Outlook mean;
  for (const Point& twin : shape_) {
    if (twin.limit != point.limit) continue;
    mean.energy += twin.seen.energy / twins;
    mean.strain += twin.seen.strain / twins;
  }
  return mean;
}

Outlook Response::at(int limit) const {
  double weights = 0;
  for (const Point& point : own_) weights += nearness(limit, point.limit);
  Outlook outlook = shape_at(limit);
  outlook.strain += correction_.likely.at(limit) + correction_.offset;
  for (const Point& point : own_) {
    const double share = nearness(limit, point.limit) / weights;
    const Outlook expected = shape_beside(point);
    outlook.energy += share * (point.seen.energy - expected.energy);
    outlook.strain += share * (point.seen.strain - expected.strain);
  }
  return outlook;
}

bool Response::safe_at(int limit) const {
  const double margin = extra_margin_ + correction_.margin.at(limit);
  return limit > floor_ && at(limit).strain + margin <= 0;
}

int Response::screened_limit_nearest(int limit) const {
  return std::ranges::min(own_, {}, [&](const Point& point) { return std::abs(distance(limit, point.limit)); }).limit;
}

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
