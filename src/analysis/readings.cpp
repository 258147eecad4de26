#include "analysis/readings.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/frozen_readings.hpp"
#include "analysis/student.hpp"
#include "base/format.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

constexpr double most_doubtful_share = 0.01;
constexpr double most_counter_difference = 0.02;
constexpr double most_board_w = 3000;
// An H200 limited to 700 W gave single readings of 818 W, and no mean of a second above 690 W.
constexpr double sustained_overshoot = 1.1;
constexpr double brief_overshoot = 2;
constexpr double power_averaging_s = 1;

/// A power, and the time that it stands for.
struct Draw {
  Span span;
  double power_w = 0;
};

/// Each power reading of the span, which stands for the time from halfway back to halfway on.
std::vector<Draw> power_draws(const DeviceTrace& trace, Span span) {
  std::vector<Draw> draws;
  draws.reserve(samples_in(trace.samples, span).size() + 1);
  double last_s = span.from_s;
  for (const Sample& sample : samples_in(trace.samples, span)) {
    if (!power_reading(sample)) continue;
    const double from_s = draws.empty() ? span.from_s : (last_s + sample.time_s) / 2;
    if (!draws.empty()) draws.back().span.to_s = from_s;
    draws.push_back({{from_s, span.to_s}, *power_reading(sample)});
    last_s = sample.time_s;
  }
  return draws;
}

/// The energy that the figures use, in blocks too long for a spike or for the jitter of a counter's updates.
std::vector<Draw> block_draws(const DeviceEnergy& device, Span span) {
  const double block_s = std::max(2.0, (device.from_counter ? 20 : 4) * device.update_period_s);
  const int count = static_cast<int>(std::min(span.seconds() / block_s, 1e5));
  std::vector<Draw> draws;
  for (int block = 0; block < count; ++block) {
    const Span part{span.from_s + span.seconds() * block / count, span.from_s + span.seconds() * (block + 1) / count};
    draws.push_back({part, device.joules.rate(part.from_s, part.to_s)});
  }
  return draws;
}

std::vector<double> powers_of(const std::vector<Draw>& draws) {
  std::vector<double> powers_w(draws.size());
  std::ranges::transform(draws, powers_w.begin(), &Draw::power_w);
  return powers_w;
}

/// The draws that are `impossible`, as one fault. Each is in doubt by its distance from `usual_w`, or by all of that.
template <typename Impossible>
std::optional<ReadingFault> fault_among(const std::vector<Draw>& draws, double usual_w, const std::string& why,
                                        Impossible impossible) {
  double seconds = 0;
  double joules = 0;
  std::optional<double> first_s;
  for (const Draw& draw : draws) {
    if (!impossible(draw)) continue;
    seconds += draw.span.seconds();
    joules += draw.span.seconds() * draw.power_w;
    if (!first_s) first_s = draw.span.from_s;
  }
  if (seconds <= 0) return std::nullopt;
  return ReadingFault{
      formatted("read {:.0f} W for {:.3g} s, first at {:.0f} s, {}", joules / seconds, seconds, *first_s, why),
      std::max(std::abs(joules - seconds * usual_w), seconds * usual_w)};
}

std::optional<ReadingFault> too_high(const DeviceEnergy& device, Span span, const std::vector<Draw>& readings) {
  const std::vector<Draw> blocks = block_draws(device, span);
  const double usual_w = stats::percentile(powers_of(readings.empty() ? blocks : readings), 0.5).value_or(0);
  const Device& board = device.trace->device;
  const bool limit_known = board.power_limit_w > 0;
  // A capture's one column may be the sum of several boards.
  const double unknown_w = board.sensor == "capture" ? std::max(most_board_w, 6 * usual_w) : most_board_w;
  const std::string why =
      limit_known ? formatted("past its limit of {:.0f} W", *board.power_limit_w) : "more than any board draws";
  const auto above = [&](const std::vector<Draw>& draws, double overshoot) {
    const double most_w = limit_known ? overshoot * *board.power_limit_w : unknown_w;
    return fault_among(draws, usual_w, why, [&](const Draw& draw) { return draw.power_w > most_w; });
  };
  const std::optional<ReadingFault> sustained = above(blocks, sustained_overshoot);
  const std::optional<ReadingFault> brief = above(readings, brief_overshoot);
  return !sustained || (brief && brief->doubtful_j > sustained->doubtful_j) ? brief : sustained;
}

std::optional<ReadingFault> too_low(const DeviceTrace& trace, const std::vector<Draw>& readings, const Duty& duty) {
  std::vector<double> drawn_w = powers_of(readings);
  std::erase(drawn_w, 0);
  const double usual_w = stats::percentile(std::move(drawn_w), 0.75).value_or(0);
  std::vector<double> idle_w;
  for (const Sample& sample : trace.idle) {
    if (power_reading(sample)) idle_w.push_back(*power_reading(sample));
  }
  // The baseline may hold the tail of earlier work, so its low end counts.
  const double serving_w = std::max(0.8 * stats::percentile(idle_w, 0.1).value_or(0), 0.1 * usual_w);
  return fault_among(readings, usual_w, "less than it can draw while it serves", [&](const Draw& draw) {
    if (draw.power_w <= 0.005 * usual_w) return true;
    if (duty.shared || draw.power_w >= serving_w) return false;
    // Between requests a board may sleep more deeply than it did in the baseline.
    const double at_s = (draw.span.from_s + draw.span.to_s) / 2;
    return duty.tokens.gain(at_s - 2, at_s - 1) > 0 && duty.tokens.gain(at_s - 1, at_s) > 0;
  });
}

/// How far the mean of the readings may be from the mean power, if each saw only a moment.
double sampling_error_w(const std::vector<Draw>& readings) {
  double squares = 0;
  for (std::size_t at = 1; at < readings.size(); ++at)
    squares += std::pow(readings[at].power_w - readings[at - 1].power_w, 2) / 2;
  const auto count = static_cast<double>(readings.size());
  return half_width({std::sqrt(squares / (count - 1) / count), count - 1}, 0.999);
}

/// Where the counter is plainly broken the figures use the power. Where neither is, nothing says which is right.
std::optional<ReadingFault> counter_against_power(const DeviceEnergy& device, Span span,
                                                  const std::vector<Draw>& readings) {
  if (!device.from_counter || !device.counter_joules || !device.integrated_joules || readings.size() < 3)
    return std::nullopt;
  const double period_s = device.update_period_s;
  const double reach_s = power_averaging_s + 2 * period_s;
  const std::span<const Sample> around =
      samples_in(device.trace->samples, {span.from_s - reach_s, span.to_s + reach_s});
  stats::Curve power = integral(around, &Sample::power_w);
  if (!power.known()) power = integral(around, &Sample::instant_power_w);
  if (power.longest_step_s(span.from_s, span.to_s) > device.tolerated_gap_s()) return std::nullopt;
  power.extend(span.from_s, span.to_s + power_averaging_s);

  // The power reading lags by up to the time that it averages, and the counter by up to an update.
  std::vector<double> integrals_j;
  for (const double lag_s : {0.0, power_averaging_s / 2, power_averaging_s})
    integrals_j.push_back(power.gain(span.from_s + lag_s, span.to_s + lag_s));
  const double counter_j = *device.counter_joules;
  const double nearest_j = std::clamp(counter_j, std::ranges::min(integrals_j), std::ranges::max(integrals_j));
  const double noise_j = std::hypot(period_s / span.seconds() * nearest_j, sampling_error_w(readings) * span.seconds());
  if (std::abs(counter_j - nearest_j) <= most_counter_difference * nearest_j + noise_j) return std::nullopt;
  return ReadingFault{formatted("counted {:.0f} J, but its power adds up to {:.0f} J", counter_j, integrals_j.front()),
                      std::abs(counter_j - nearest_j)};
}

}  // namespace

std::vector<ReadingFault> reading_faults(const DeviceEnergy& device, Span span, const Duty& duty) {
  if (!device.joules.known() || span.seconds() <= 0) return {};
  const std::vector<Draw> readings = power_draws(*device.trace, span);
  std::vector<ReadingFault> faults;
  for (const std::optional<ReadingFault>& fault :
       {frozen_readings(device, span, duty), too_low(*device.trace, readings, duty), too_high(device, span, readings),
        counter_against_power(device, span, readings)}) {
    if (fault) faults.push_back(*fault);
  }
  return faults;
}

bool spoil_energy(const std::vector<ReadingFault>& faults, const DeviceEnergy& device, Span span) {
  double doubtful_j = 0;
  for (const ReadingFault& fault : faults) doubtful_j += fault.doubtful_j;
  return !faults.empty() && doubtful_j >= most_doubtful_share * device.joules.gain(span.from_s, span.to_s);
}

}  // namespace tokwatt::analysis
