#include "watch/counter_checks.hpp"

#include <algorithm>
#include <utility>

namespace tokwatt::watch {
namespace {

constexpr double repeated_fall_s = 60;
constexpr double series_forgotten_s = 600;
constexpr double leap_ratio = 50;
// Output tokens a second that need no earlier traffic to vouch for them.
constexpr double usual_per_s = 100;
constexpr double first_per_s = 2000;

/// A server that comes back with another model counts under new labels, so none of its counters is seen to fall.
bool was_replaced(const CounterReading& last, const CounterReading& reading) {
  const auto is_new = [&](const auto& counter) { return !last.counters.contains(counter.first); };
  const auto is_gone = [&](const auto& counter) { return !reading.counters.contains(counter.first); };
  return std::ranges::any_of(reading.counters, is_new) && std::ranges::any_of(last.counters, is_gone) &&
         std::ranges::all_of(last.counters,
                             [&](const auto& counter) { return counter.second == 0 || is_gone(counter); });
}

}  // namespace

std::optional<std::string> CounterChecks::fault_between(const std::optional<CounterReading>& last,
                                                        const CounterReading& reading) {
  const bool restarted = last && went_back(*last, reading);
  const bool is_partial = lacks_a_series(reading, restarted);
  const auto name_of = &std::pair<const std::string, double>::first;
  std::optional<std::string> fault;
  if (restarted || reading.time_s < doubted_until_s_) {
    fault = "had counters that went back, as at a restart or where several replicas share one address";
  } else if (is_partial || (last && !std::ranges::equal(reading.counters, last->counters, {}, name_of, name_of))) {
    fault = "changed its set of counters";
  } else if (last && leapt(*last, reading)) {
    fault = "had a counter that leapt, as when its address moves to another replica";
  }
  const bool moved =
      !last || reading.output_tokens != last->output_tokens || reading.input_tokens != last->input_tokens;
  if (moved || reading.running == false) moved_s_ = reading.time_s;
  return fault;
}

bool CounterChecks::went_back(const CounterReading& last, const CounterReading& reading) {
  // A count that fell and jumps back to where it was is a bad reading, or another replica's behind one address.
  // After a restart it climbs there in ordinary steps.
  bool came_back = false;
  if (fall_ && reading.output_tokens >= fall_->from_tokens) {
    came_back = reading.output_tokens - last.output_tokens > (fall_->from_tokens - fall_->to_tokens) / 2;
    fall_.reset();
  }
  const bool fell = std::ranges::any_of(reading.counters, [&](const auto& counter) {
    const auto before = last.counters.find(counter.first);
    return before != last.counters.end() && counter.second < before->second;
  });
  if (!fell && !was_replaced(last, reading)) return came_back;
  if (reading.output_tokens < last.output_tokens) fall_ = Fall{last.output_tokens, reading.output_tokens};
  // No server restarts this often, so the steps up between the falls are no work either.
  if (reading.time_s < std::exchange(fell_s_, reading.time_s) + repeated_fall_s)
    doubted_until_s_ = reading.time_s + repeated_fall_s;
  return true;
}

/// One engine's series must not stand for all. After a restart, series come back only as they are used.
bool CounterChecks::lacks_a_series(const CounterReading& reading, bool restarted) {
  std::erase_if(seen_s_,
                [&](const auto& series) { return restarted || series.second < reading.time_s - series_forgotten_s; });
  for (const auto& [name, value] : reading.counters) seen_s_[name] = reading.time_s;
  return seen_s_.size() > reading.counters.size();
}

/// An engine may count an answer only when it ends, so the tokens are spread over the time that nothing was counted.
/// A true rise of the traffic costs one step, since the next is as high.
bool CounterChecks::leapt(const CounterReading& last, const CounterReading& reading) {
  const double per_s = (reading.output_tokens - last.output_tokens) / std::max(1.0, reading.time_s - moved_s_);
  const double known_per_s =
      std::max({highest_per_s_.value_or(first_per_s), std::exchange(last_per_s_, per_s), usual_per_s});
  if (per_s > leap_ratio * known_per_s) return true;
  if (per_s > 0) highest_per_s_ = std::max(highest_per_s_.value_or(0), per_s);
  return false;
}

}  // namespace tokwatt::watch
