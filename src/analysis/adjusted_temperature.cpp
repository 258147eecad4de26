#include "analysis/adjusted_temperature.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace tokwatt::analysis {
namespace {

/// The fit is too dear to repeat every second.
constexpr int refit_every_s = 10;
constexpr double ranges_over_hold = 1.5;

int whole_seconds(double seconds) { return std::max(1, static_cast<int>(std::ceil(seconds))); }

/// The trailing means from `from` on, the first of them over a whole smoothing time.
std::vector<double> smoothed(const std::vector<double>& values, int from, int smoothing_s) {
  std::vector<double> means;
  for (auto end = values.begin() + from + smoothing_s - 1; end != values.end(); ++end)
    means.push_back(std::accumulate(end + 1 - smoothing_s, end + 1, 0.0) / smoothing_s);
  return means;
}

AdjustedReading read_die(const DieSeries& die, const GateRules& rules, int second, int filled_s) {
  const LoadAdjusted adjusted = adjust_for_load(die, second, filled_s);
  const int span_s = whole_seconds(rules.temperature_span_s);
  const int smoothing_s = whole_seconds(rules.temperature_smoothing_s);
  const int judged_s = smoothing_s + span_s + whole_seconds(rules.adjusted_hold_s);
  const std::vector<double> means_c =
      smoothed(adjusted.temperature_c, std::max(filled_s, second - judged_s), smoothing_s);
  const auto range_c = [&](int ago_s) {
    const auto [coolest, hottest] = std::ranges::minmax(std::span(means_c).last(ago_s + span_s + 1).first(span_s + 1));
    return hottest - coolest;
  };
  const auto change_c = [&](int seconds) { return means_c.back() - *(means_c.end() - 1 - seconds); };
  // A climb that passes span by span may add up to too much over the hold.
  const auto is_within = [&](int ago_s) {
    return range_c(ago_s) <= rules.temperature_range_c &&
           std::abs(change_c(ago_s + span_s)) <= ranges_over_hold * rules.temperature_range_c;
  };
  const int spans = static_cast<int>(means_c.size()) - span_s;
  int within = 0;
  while (within < spans && is_within(within)) ++within;
  return {.range_c = range_c(0),
          .change_c = change_c(span_s),
          .held_s = std::max(0, within - 1),
          .swing_c = adjusted.swing_c,
          .burst_c = means_c.back() + adjusted.burst_rise_c,
          .bears_out = within == spans || within > rules.temperature_hold_s};
}

AdjustedReading worse_of(const AdjustedReading& a, const AdjustedReading& b) {
  return {.range_c = std::max(a.range_c, b.range_c),
          .change_c = std::abs(a.change_c) > std::abs(b.change_c) ? a.change_c : b.change_c,
          .held_s = std::min(a.held_s, b.held_s),
          .swing_c = std::max(a.swing_c, b.swing_c),
          .burst_c = std::max(a.burst_c, b.burst_c),
          .bears_out = a.bears_out && b.bears_out};
}

}  // namespace

std::optional<double> filling_s(const LevelData& data, double seconds) {
  const double now_s = data.level.start_s + seconds;
  std::optional<double> longest_s;
  for (const Request& request : std::span(data.requests).first(std::min<std::size_t>(3, data.requests.size()))) {
    if (request.due_s > now_s) break;
    if (!request.done_s || *request.done_s > now_s) return std::nullopt;
    longest_s = std::max(longest_s.value_or(0), *request.done_s - request.due_s);
  }
  return longest_s;
}

AdjustedTemperature::AdjustedTemperature(const LevelData& data, const GateRules& rules, double seconds)
    : data_(&data), rules_(rules) {
  for (const DeviceTrace& trace : data.devices) {
    if (!trace.device.metered) continue;
    if (auto die = die_series(trace, data.level, {data.level.start_s, data.level.start_s + seconds}))
      dies_.push_back(std::move(*die));
  }
}

const std::optional<AdjustedReading>& AdjustedTemperature::at(int second) const {
  second -= second % refit_every_s;
  if (second != read_second_) reading_ = read(second);
  read_second_ = second;
  return reading_;
}

std::optional<AdjustedReading> AdjustedTemperature::read(int second) const {
  const std::optional<double> filled_s = filling_s(*data_, second);
  const int needed_s = whole_seconds(rules_.temperature_span_s) + whole_seconds(rules_.temperature_smoothing_s);
  if (!filled_s || second < whole_seconds(*filled_s) + needed_s) return std::nullopt;
  std::optional<AdjustedReading> worst;
  for (const DieSeries& die : dies_) {
    if (second > die.seconds()) return std::nullopt;
    const AdjustedReading reading = read_die(die, rules_, second, whole_seconds(*filled_s));
    worst = worst ? worse_of(*worst, reading) : reading;
  }
  return worst;
}

}  // namespace tokwatt::analysis
