#include "analysis/quiet_power.hpp"

#include <algorithm>
#include <utility>

#include "analysis/frozen_readings.hpp"
#include "analysis/stretches.hpp"
#include "base/format.hpp"
#include "stats/summary.hpp"

// A stretch is quiet if none of this run's requests is open. A sensor's averaging and a board's linger at high clocks
// can only delay the fall of the power in it, however long they last. So only a rise after that fall counts as work.
namespace tokwatt::analysis {
namespace {

constexpr double reading_lag_s = 0.3;  // an H100's counter is back at idle by then
constexpr double power_average_s = 1;
constexpr double least_counter_step_s = 0.45;  // over less, the jitter of the polling looks like power
/// Nearer to one of this run's requests, a rise may be that request on a clock that is a little off.
constexpr double clear_of_own_s = 1.5;
constexpr std::size_t fewest_power_steps = 5;
constexpr double least_rise_over_quiet = 0.4;
constexpr int fewest_rises = 3;
constexpr double most_quiet_work_share = 0.015;

/// The counter's slope over a span, or the power that was read at an instant.
struct PowerStep {
  Span span;
  double power_w = 0;
};

using PowerSteps = std::vector<PowerStep>;

/// Nothing is interpolated, which would bring the next request's power forward.
PowerSteps power_steps_in(const DeviceEnergy& device, Span span) {
  PowerSteps steps;
  std::optional<double> from_s;
  const Sample* last = nullptr;
  for (const Sample& sample : samples_in(device.trace->samples, span)) {
    if (!device.from_counter) {
      if (const auto power_w = power_reading(sample)) steps.push_back({{sample.time_s, sample.time_s}, *power_w});
      continue;
    }
    if (!sample.energy_j) continue;
    const Sample* const before = std::exchange(last, &sample);
    if (before == nullptr || before->energy_j == sample.energy_j) continue;
    if (from_s && sample.time_s - *from_s < least_counter_step_s) continue;
    if (from_s) steps.push_back({{*from_s, sample.time_s}, device.joules.rate(*from_s, sample.time_s)});
    from_s = sample.time_s;
  }
  return steps;
}

/// The power that a share of the steps lie below, in the stretches from when the sensor has caught up with each.
std::optional<double> settled_power_w(const DeviceEnergy& device, const std::vector<Span>& stretches, double share) {
  const double settling_s = reading_lag_s + (device.from_counter ? 0 : power_average_s);
  std::vector<double> powers_w;
  for (const Span& stretch : stretches) {
    if (stretch.seconds() <= settling_s) continue;
    for (const PowerStep& step : power_steps_in(device, {stretch.from_s + settling_s, stretch.to_s}))
      powers_w.push_back(step.power_w);
  }
  return powers_w.size() < fewest_power_steps ? std::nullopt : stats::percentile(std::move(powers_w), share);
}

/// The start and the end of a stretch, which is where a sensor that is early or late shows.
void add_edges(std::vector<Span>& edges, Span stretch) {
  constexpr double edge_s = 2.5;
  if (stretch.seconds() > 2 * edge_s) {
    edges.push_back({stretch.from_s, stretch.from_s + edge_s});
    stretch.from_s = stretch.to_s - edge_s;
  }
  edges.push_back(stretch);
}

struct OwnUse {
  std::vector<Span> open_edges;
  std::vector<Span> quiet;
};

/// It ends at the first failure, since a server may go on with a request that its client gave up.
OwnUse own_use(const LevelData& data, const stats::Curve& tokens, Span span) {
  const auto failure = std::ranges::find(data.requests, Outcome::failed, &Request::outcome);
  if (failure != data.requests.end()) span.to_s = std::min(span.to_s, failure->due_s);
  OwnUse use;
  double closed_at_s = span.from_s;
  for (const Span& stretch : open_stretches(data)) {
    add_edges(use.open_edges, part_within(stretch, span));
    const Span quiet = part_within({std::exchange(closed_at_s, stretch.to_s), stretch.from_s}, span);
    // Tokens with no request open are those of rows that the log has lost.
    if (quiet.seconds() > 2 * reading_lag_s &&
        tokens.gain(quiet.from_s + reading_lag_s, quiet.to_s - reading_lag_s) < 1)
      use.quiet.push_back(quiet);
  }
  return use;
}

struct QuietWork {
  double usual_w = 0;
  double least_rise_w = 0;
  double watched_s = 0;  ///< from when the power had fallen, in each stretch
  double joules = 0;     ///< above the quiet level
  int stretches = 0;
  int rises = 0;       ///< the stretches that had one
  PowerStep clearest;  ///< the highest that was clear of this run's requests; 0 W if none was

  void watch(const PowerSteps& steps, Span quiet) {
    const auto fallen =
        std::ranges::find_if(steps, [&](const PowerStep& step) { return step.power_w < usual_w + least_rise_w / 2; });
    if (steps.end() - fallen < 2) return;
    const Span clear{quiet.from_s + clear_of_own_s, quiet.to_s - clear_of_own_s};
    bool rose = false;
    for (auto step = fallen + 1; step != steps.end(); ++step) {
      const double step_s = step->span.to_s - (step - 1)->span.to_s;
      watched_s += step_s;
      if (step->power_w < std::max(usual_w, fallen->power_w) + least_rise_w) continue;
      rose = true;
      joules += (step->power_w - usual_w) * step_s;
      if (clear.holds(step->span.from_s) && clear.holds(step->span.to_s) && step->power_w > clearest.power_w)
        clearest = *step;
    }
    ++stretches;
    rises += rose ? 1 : 0;
  }
};

std::optional<QuietWork> quiet_work(const DeviceEnergy& device, const OwnUse& use) {
  const std::optional<double> usual_w = settled_power_w(device, use.quiet, 0.25);
  if (!usual_w) return std::nullopt;
  // Readings that are stale or on another clock also show idle power while this run is served, and prove nothing.
  const std::optional<double> least_serving_w = settled_power_w(device, use.open_edges, 0.05);
  if (!least_serving_w || *least_serving_w <= (1 + least_rise_over_quiet) * *usual_w) return std::nullopt;
  QuietWork work{.usual_w = *usual_w,
                 .least_rise_w = std::max((*least_serving_w - *usual_w) / 2, least_rise_over_quiet * *usual_w)};
  for (const Span& quiet : use.quiet)
    work.watch(power_steps_in(device, {quiet.from_s + reading_lag_s, quiet.to_s - reading_lag_s}), quiet);
  return work.clearest.power_w > 0 ? std::optional(work) : std::nullopt;
}

/// Work that recurs is taken to go on while this run's requests are open too. A rise or two count only as themselves.
bool bears_on_energy(const QuietWork& work, const DeviceEnergy& device, Span span) {
  const double joules = work.rises >= fewest_rises ? work.joules * span.seconds() / work.watched_s : work.joules;
  return joules > most_quiet_work_share * device.joules.gain(span.from_s, span.to_s);
}

std::string quiet_work_detail(const QuietWork& work) {
  return formatted(
      "in {} of {} stretches with none of this run's requests open, a GPU's power fell to about {:.0f} W and rose "
      "again, as to {:.0f} W at {:.1f} s",
      work.rises, work.stretches, work.usual_w, work.clearest.power_w, work.clearest.span.to_s);
}

bool has_failed(const LevelResult& result, std::string_view name) {
  const auto condition = std::ranges::find(result.conditions, name, &Condition::name);
  return condition != result.conditions.end() && !condition->met;
}

}  // namespace

void judge_quiet_power(LevelResult& result, const LevelData& data, const Metering& metering,
                       const stats::Curve& tokens) {
  constexpr const char* name = "no_other_client";
  // A CPU always has other work.
  if (main_kind(data) != DeviceKind::gpu || !metering.covers()) return;
  if (has_failed(result, name) || has_failed(result, "readings_plausible")) return;
  const OwnUse use = own_use(data, tokens, result.measured());
  std::optional<QuietWork> slight;
  for (const DeviceEnergy& device : metering.devices) {
    const std::optional<QuietWork> work = quiet_work(device, use);
    if (!work) continue;
    slight = work;
    if (!bears_on_energy(*work, device, result.measured())) continue;
    std::erase_if(result.conditions, [&](const Condition& condition) { return condition.name == name; });
    std::erase_if(result.unchecked, [&](const Unchecked& unchecked) { return unchecked.name == name; });
    result.require(name, false, quiet_work_detail(*work),
                   "Another client or process uses the GPU, and its energy is charged to these tokens. Keep others "
                   "off the server and the GPU, and measure again.");
    return;
  }
  if (slight) result.warn("work_between_requests", quiet_work_detail(*slight));
}

}  // namespace tokwatt::analysis
