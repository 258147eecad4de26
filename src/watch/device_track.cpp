#include "watch/device_track.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/frozen_readings.hpp"
#include "base/format.hpp"
#include "sensors/dcgm_fields.hpp"

namespace tokwatt::watch {
namespace {

/// A power reading is the mean of the second before it, so the checks need that much beyond a step.
constexpr double lookahead_s = 1;
constexpr double remembered_s = 40;
constexpr std::ptrdiff_t fewest_remembered = 48;
/// A counter that is a few percent off shows only over this long.
constexpr double slow_check_s = 20;
/// A slow sensor's power is a glimpse of each period, and takes this many to be set against its counter.
constexpr double glimpses_needed = 40;
constexpr double slow_period_s = 2;
constexpr double most_device_w = 3000;

}  // namespace

DeviceTrack::DeviceTrack(Device device) : trace_{.device = std::move(device)}, moved_s_(-HUGE_VAL) {}

void DeviceTrack::take(const Sample& sample) {
  if (newest_ && sample.time_s <= newest_->time_s) return;
  if (!newest_ || !sample.energy_j || sample.energy_j != newest_->energy_j) moved_s_ = sample.time_s;
  newest_ = pending_.emplace_back(sample);
  ++taken_;
}

double DeviceTrack::tolerated_gap_s() const {
  if (period_s_) return analysis::DeviceEnergy{.update_period_s = *period_s_}.tolerated_gap_s();
  const bool is_exporter = device().sensor == "dcgm" || device().sensor == "prometheus";
  return is_exporter ? sensors::most_exporter_silence_s : analysis::DeviceEnergy{}.tolerated_gap_s();
}

bool DeviceTrack::awaits(Span span, double now_s) const {
  return moved_s_ < span.to_s + lookahead_s && now_s < span.to_s + lookahead_s + tolerated_gap_s();
}

void DeviceTrack::slide_to(Span step) {
  std::vector<Sample>& samples = trace_.samples;
  const double until_s = step.to_s + lookahead_s + 2 * update_period_s();
  while (!pending_.empty() && (std::ssize(samples) < fewest_remembered || samples.back().time_s < until_s)) {
    samples.push_back(pending_.front());
    pending_.pop_front();
  }
  const auto old = std::ranges::lower_bound(samples, step.from_s - remembered_s, {}, &Sample::time_s) - samples.begin();
  samples.erase(samples.begin(), samples.begin() + std::max<std::ptrdiff_t>(0, old - fewest_remembered));
}

analysis::DeviceEnergy DeviceTrack::energy_over(Span span) const {
  return analysis::device_energy(trace_, {.start_s = -HUGE_VAL}, span);
}

std::optional<std::string> DeviceTrack::fault_over(Span span, const analysis::Duty& duty) const {
  analysis::DeviceEnergy energy = energy_over(span);
  if (update_period_s() > slow_period_s && span.seconds() < glimpses_needed * update_period_s())
    energy.integrated_joules.reset();
  const std::vector<analysis::ReadingFault> faults = analysis::reading_faults(energy, span, duty);
  if (analysis::spoil_energy(faults, energy, span))
    return std::ranges::max(faults, {}, &analysis::ReadingFault::doubtful_j).what;
  // The meter looks for a counter's leap in blocks that are longer than a step.
  const double power_w = energy.joules.rate(span.from_s, span.to_s);
  if (power_w <= (device().power_limit_w > 0 ? 2 * *device().power_limit_w : most_device_w)) return std::nullopt;
  return formatted("counted {:.0f} W, more than it can draw", power_w);
}

std::optional<float> DeviceTrack::held_power_w(Span step) const {
  const std::span<const Sample> samples =
      analysis::samples_in(trace_.samples, {step.from_s - 1.5 * update_period_s(), step.to_s});
  if (samples.size() < 2) return std::nullopt;
  const Compact<float> first_w = analysis::power_reading(samples.front());
  const auto is_same = [&](const Sample& sample) {
    return analysis::power_reading(sample) == first_w && sample.energy_j == samples.front().energy_j;
  };
  return std::ranges::all_of(samples, is_same) ? first_w.optional() : std::nullopt;
}

StepEnergy DeviceTrack::energy_in(Span step, const analysis::Duty& duty) {
  slide_to(step);
  const std::vector<Sample>& samples = trace_.samples;
  if (samples.size() >= 2) {
    const analysis::DeviceEnergy whole = energy_over({samples.front().time_s, samples.back().time_s});
    if (whole.joules.known()) period_s_ = whole.update_period_s;
  }
  const std::optional<double> trusted_from_s = std::exchange(trusted_from_s_, std::nullopt);
  const analysis::DeviceEnergy energy = energy_over(step);
  if (!energy.joules.known() || energy.edge_gap_s > 1e-6 || energy.inner_gap_s > tolerated_gap_s())
    return {.trouble = "gave no new readings"};

  // Once all that is remembered is frozen, the checks would take it for a power that is truly constant.
  if (stuck_w_ && held_power_w(step) == stuck_w_)
    return {.impossible = true, .trouble = formatted("is stuck at {:.0f} W", *stuck_w_)};
  const bool was_stuck = std::exchange(stuck_w_, std::nullopt).has_value();
  const double first_s = std::max(samples.front().time_s, step.from_s - 1.5 * update_period_s());
  // The reading after the step has a part in its energy.
  const double last_s = std::min(samples.back().time_s, step.to_s + 1.5 * update_period_s());
  std::optional<std::string> fault = fault_over({std::min(step.from_s, first_s), std::max(step.to_s, last_s)}, duty);
  if (!fault) {
    // A fault that was plain at once is left behind, so that it does not cost the good time after it.
    trusted_from_s_ = was_stuck ? step.from_s : trusted_from_s.value_or(step.from_s);
    const double from_s =
        std::max(*trusted_from_s_, step.to_s - std::max(slow_check_s, (glimpses_needed + 1) * update_period_s()));
    if (from_s < step.from_s) fault = fault_over({from_s, step.to_s}, duty);
  }
  if (!fault) return {energy.joules.gain(step.from_s, step.to_s)};
  stuck_w_ = held_power_w(step);
  return {.impossible = true, .trouble = std::move(*fault)};
}

}  // namespace tokwatt::watch
