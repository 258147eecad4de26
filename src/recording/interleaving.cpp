#include "recording/interleaving.hpp"

#include <algorithm>
#include <span>

namespace tokwatt::recording {
namespace {

using Values = std::span<const float>;

constexpr std::size_t stretch_rows = 48;
constexpr std::size_t fewest_rows = 10;

float value_at_share(std::vector<float> values, double share) {
  const auto at = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, at);
  return *at;
}

float median_of(Values values) { return value_at_share({values.begin(), values.end()}, 0.5); }

/// How much a value usually differs from the one `rows` before it.
float usual_change(Values values, std::size_t rows) {
  std::vector<float> changes(values.size() - rows);
  for (std::size_t at = rows; at < values.size(); ++at) changes[at - rows] = std::abs(values[at] - values[at - rows]);
  return value_at_share(std::move(changes), 0.5);
}

/// Whether neighbours differ by more than `least_change`, while values a few rows apart agree.
bool takes_turns(Values values, float least_change, std::size_t most_turns) {
  const float change = usual_change(values, 1);
  if (change <= least_change) return false;
  for (std::size_t turns = 2; turns <= std::min(most_turns, values.size() / 4); ++turns) {
    if (usual_change(values, turns) < change / 5) return true;
  }
  return false;
}

/// A second log may cover only a part of the first.
bool holds_in_a_tenth(Values values, const auto& holds) {
  if (values.size() < fewest_rows) return false;
  const std::size_t stretches = std::max<std::size_t>(1, values.size() / stretch_rows);
  std::size_t found = 0;
  for (std::size_t at = 0; at < stretches; ++at) {
    found += holds(values.subspan(at * stretch_rows, std::min(stretch_rows, values.size()))) ? 1 : 0;
  }
  return 10 * found >= stretches;
}

/// As when each poll reads several GPUs: many gaps are short, and long ones recur.
bool comes_in_bursts(const std::vector<float>& gaps_s) {
  if (gaps_s.size() < fewest_rows) return false;
  constexpr float short_share = 0.2F;
  std::size_t bursts = 0;
  for (std::size_t at = 1; at < gaps_s.size(); ++at) bursts += gaps_s[at] < short_share * gaps_s[at - 1] ? 1 : 0;
  return bursts >= gaps_s.size() / 20 && value_at_share(gaps_s, 0.3) <= short_share * value_at_share(gaps_s, 0.95);
}

bool repeats_times(Values gaps_s) { return 7 * std::ranges::count(gaps_s, 0.0F) >= std::ssize(gaps_s); }

/// One steady logger's gaps alternate too: by a tick of Windows's timer, or by the last digit of its times.
bool has_two_beats(Values gaps_s) {
  constexpr float timer_tick_s = 0.016F;
  constexpr std::size_t most_loggers = 8;
  const auto in_steps_of = [&](float step_s) {
    return std::ranges::all_of(gaps_s, [&](float gap_s) { return std::abs(std::remainder(gap_s, step_s)) < 1e-4F; });
  };
  const float digit_s = in_steps_of(1) ? 1 : in_steps_of(0.1F) ? 0.1F : 0;
  return takes_turns(gaps_s, std::max(1.25F * std::max(digit_s, timer_tick_s), median_of(gaps_s) / 10), most_loggers);
}

/// A slower logger's rows fall between a steady one's, and split a usual gap in two.
bool has_split_gaps(Values gaps_s) {
  const float usual_s = median_of(gaps_s);
  // After a pause, one logger may catch up with short gaps.
  if (std::ranges::max(gaps_s) > 1.5F * usual_s) return false;
  const auto is_usual = [&](float gap_s) { return std::abs(gap_s - usual_s) < usual_s / 10; };
  int splits = 0;
  for (std::size_t at = 2; at < gaps_s.size(); ++at) {
    splits += is_usual(gaps_s[at - 2] + gaps_s[at - 1]) && is_usual(gaps_s[at]) ? 1 : 0;
  }
  return splits >= 3;
}

/// Longer turns could be a steady beat of requests.
bool has_two_powers(Values powers_w) { return takes_turns(powers_w, median_of(powers_w) / 4, 2); }

}  // namespace

void Interleaving::add(const Sample& sample) {
  if (last_) gaps_s_.push_back(static_cast<float>(sample.time_s - last_->time_s));
  if (last_ && sample.energy_j && sample.energy_j < last_->energy_j) ++counter_falls_;
  if (sample.power_w) powers_w_.push_back(*sample.power_w);
  last_ = sample;
}

const char* Interleaving::sign() const {
  if (comes_in_bursts(gaps_s_) || holds_in_a_tenth(gaps_s_, repeats_times)) return "several rows for each moment";
  if (holds_in_a_tenth(gaps_s_, has_two_beats) || holds_in_a_tenth(gaps_s_, has_split_gaps)) {
    return "times that follow more than one beat";
  }
  if (counter_falls_ >= std::max(fewest_rows, gaps_s_.size() / 20)) return "an energy counter that keeps going back";
  if (holds_in_a_tenth(powers_w_, has_two_powers)) return "rows that take turns between two powers";
  return nullptr;
}

}  // namespace tokwatt::recording
