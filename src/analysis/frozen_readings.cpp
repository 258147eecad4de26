#include "analysis/frozen_readings.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/stretches.hpp"
#include "base/format.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

constexpr double shortest_freeze_s = 2;
constexpr std::size_t fewest_holds = 10;

/// Readings in a row that are all the same.
struct Hold {
  Span span;  ///< to the last of them
  double power_w = 0;
  double until_next_s = 0;  ///< from the first of them to the reading that differs
};

/// `value_of` gives what has to repeat, or nothing for a sample that lacks it.
template <typename ValueOf>
std::vector<Hold> holds_of(const std::vector<Sample>& samples, ValueOf value_of) {
  std::vector<Hold> holds;
  holds.reserve(samples.size());
  decltype(value_of(Sample{})) held;
  for (const Sample& sample : samples) {
    const auto value = value_of(sample);
    if (!value) continue;
    if (!holds.empty()) holds.back().until_next_s = sample.time_s - holds.back().span.from_s;
    if (value != held) holds.push_back({{sample.time_s, sample.time_s}, power_reading(sample).value_or(0)});
    holds.back().span.to_s = sample.time_s;
    held = value;
  }
  return holds;
}

/// The lengths of the holds that ended, in the idle baseline and in the level.
template <typename ValueOf>
std::vector<double> hold_lengths_s(const DeviceTrace& trace, ValueOf value_of) {
  std::vector<double> lengths_s;
  lengths_s.reserve(trace.idle.size() + trace.samples.size());
  for (const std::vector<Sample>* samples : {&trace.idle, &trace.samples}) {
    const std::vector<Hold> holds = holds_of(*samples, value_of);
    for (std::size_t at = 0; at + 1 < holds.size(); ++at) lengths_s.push_back(holds[at].until_next_s);
  }
  return lengths_s;
}

std::optional<float> held_power(const Sample& sample) { return power_reading(sample).optional(); }
std::optional<double> held_counter(const Sample& sample) { return sample.energy_j.optional(); }

std::optional<std::pair<float, double>> held_both(const Sample& sample) {
  if (!power_reading(sample) || !sample.energy_j) return std::nullopt;
  return std::pair(*power_reading(sample), *sample.energy_j);
}

/// Adds up the frozen stretches of a span.
struct Freezes {
  double seconds = 0;
  double doubtful_j = 0;
  const Hold* first = nullptr;

  void add(const Hold& hold, Span inside, double doubtful_w) {
    if (inside.seconds() <= 0 || doubtful_w <= 0) return;
    seconds += inside.seconds();
    doubtful_j += inside.seconds() * doubtful_w;
    if (first == nullptr) first = &hold;
  }

  [[nodiscard]] std::optional<ReadingFault> fault(std::string_view what) const {
    if (first == nullptr) return std::nullopt;
    return ReadingFault{formatted("froze: its {} for {:.3g} s of the windows, first at {:.0f} W from {:.0f} s on", what,
                                  seconds, first->power_w, first->span.from_s),
                        doubtful_j};
  }
};

/// A board that draws power moves its counter, however constant that power is.
std::optional<ReadingFault> frozen_with_counter(const DeviceTrace& trace, Span span, double mean_w) {
  const std::optional<double> period_s = stats::percentile(hold_lengths_s(trace, held_counter), 0.5);
  // A counter that never moved is one that the board lacks, so long as the power shows some life.
  if (!period_s && !hold_lengths_s(trace, held_power).empty()) return std::nullopt;
  const std::vector<Hold> holds = holds_of(trace.samples, held_both);
  Freezes freezes;
  for (const Hold& hold : holds) {
    if (hold.span.seconds() > std::max(shortest_freeze_s, 2.5 * period_s.value_or(0)))
      freezes.add(hold, part_within(hold.span, span), std::max(hold.power_w, mean_w));
  }
  return freezes.fault("power and its energy counter both stood still");
}

/// The steps from each value of the power to the next, through the idle baseline and the level.
class Steps {
 public:
  Steps(const std::vector<Hold>& idle, const std::vector<Hold>& level) {
    sizes_w_.reserve(idle.size() + level.size());
    add(idle);
    first_of_level_ = std::ssize(sizes_w_);
    add(level);
    resolution_w_ = std::ranges::min(sizes_w_);
  }

  /// Whether the power goes up and down by several of the sensor's smallest steps around one of the level's holds.
  /// Then it cannot repeat by chance, and has not just settled.
  [[nodiscard]] bool lively_around(std::ptrdiff_t hold) const {
    constexpr std::ptrdiff_t reach = 20;
    const std::ptrdiff_t at = first_of_level_ + hold;
    const std::vector<double> near_w(sizes_w_.begin() + std::max<std::ptrdiff_t>(0, at - reach),
                                     sizes_w_.begin() + std::min(std::ssize(sizes_w_), at + reach));
    return turns_ >= 5 && stats::percentile(near_w, 0.5) >= 3 * resolution_w_;
  }

  [[nodiscard]] bool dithers() const { return turns_ > std::ssize(sizes_w_) / 4; }

 private:
  void add(const std::vector<Hold>& holds) {
    double last_w = 0;
    for (std::size_t at = 1; at < holds.size(); ++at) {
      const double step_w = holds[at].power_w - holds[at - 1].power_w;
      turns_ += step_w * std::exchange(last_w, step_w) < 0 ? 1 : 0;
      sizes_w_.push_back(std::abs(step_w));
    }
  }

  std::vector<double> sizes_w_;
  std::ptrdiff_t first_of_level_ = 0;
  std::ptrdiff_t turns_ = 0;
  double resolution_w_ = 0;
};

double seconds_with_tokens(const stats::Curve& tokens, Span span) {
  if (span.seconds() <= 0) return 0;
  const int blocks = static_cast<int>(std::min(std::ceil(span.seconds()), 1e4));
  const auto busy = std::ranges::count_if(tokens.rates(span.from_s, span.to_s, blocks), [](double x) { return x > 0; });
  return span.seconds() * static_cast<double>(busy) / blocks;
}

/// With no counter to contradict it, a constant reading is suspect only where the sensor's other readings keep moving.
std::optional<ReadingFault> frozen_power(const DeviceTrace& trace, Span span, const Duty& duty, double mean_w) {
  const std::vector<double> lengths_s = hold_lengths_s(trace, held_power);
  const std::vector<Hold> holds = holds_of(trace.samples, held_power);
  if (lengths_s.size() < fewest_holds || holds.empty()) return std::nullopt;
  const double longest_s = std::max(shortest_freeze_s, 5 * *stats::percentile(lengths_s, 0.9));
  const double highest_w = std::ranges::max(holds, {}, &Hold::power_w).power_w;
  const double cap_w = trace.device.power_limit_w ? 0.98 * *trace.device.power_limit_w : highest_w;
  const double resting_w = duty.shared ? 1.1 * idle_power_w(trace).value_or(0) : 0;
  const Steps steps(holds_of(trace.idle, held_power), holds);
  Freezes freezes;
  for (const Hold& hold : holds) {
    const Span inside = part_within(hold.span, span);
    if (inside.seconds() <= longest_s || seconds_with_tokens(duty.tokens, inside) <= longest_s) continue;
    const bool at_cap = hold.power_w >= cap_w && hold.power_w == std::round(hold.power_w);
    if (at_cap || hold.power_w <= resting_w) continue;
    const double distance_w = std::abs(hold.power_w - mean_w);
    if (steps.lively_around(&hold - holds.data())) {
      freezes.add(hold, inside, std::max(hold.power_w, mean_w));
    } else if (steps.dithers() && distance_w > 0.02 * mean_w) {
      // A coarse sensor does rest on one value under a steady load, so only its distance from the mean is in doubt.
      freezes.add(hold, inside, distance_w);
    }
  }
  return freezes.fault("power, which otherwise keeps moving, stood still under load");
}

}  // namespace

std::optional<ReadingFault> frozen_readings(const DeviceEnergy& device, Span span, const Duty& duty) {
  const double mean_w = device.joules.rate(span.from_s, span.to_s);
  const std::optional<ReadingFault> both = frozen_with_counter(*device.trace, span, mean_w);
  const std::optional<ReadingFault> power = frozen_power(*device.trace, span, duty, mean_w);
  return !both || (power && power->doubtful_j > 1.1 * both->doubtful_j) ? power : both;
}

}  // namespace tokwatt::analysis
