#include "analysis/gate.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/adjusted_temperature.hpp"
#include "analysis/build_up.hpp"
#include "analysis/metering.hpp"
#include "analysis/plateau.hpp"
#include "analysis/temperature.hpp"
#include "analysis/traffic.hpp"
#include "base/format.hpp"

namespace tokwatt::analysis {
namespace {

using State = GateSignal::State;

State state_of(bool met) { return met ? State::met : State::not_met; }

/// The three signals at any whole second of a level.
class Signals {
 public:
  Signals(const LevelData& data, const GateRules& rules, double seconds)
      : rules_(rules),
        judged_{data.level.start_s, data.level.start_s + seconds},
        metering_(meter(data, main_kind(data), judged_)),
        tokens_(received_tokens(data, judged_)),
        temperature_(data, rules, seconds),
        throttled_s_(throttled_times_s(data, seconds)),
        power_span_s_(std::max(rules.power_span_s, metering_.shortest_window_s())) {
    if (rules.kind == GateKind::load_adjusted) adjusted_.emplace(data, rules, seconds);
  }

  /// The last second that every sensor has reported on.
  [[nodiscard]] int last_second() const {
    double last_s = judged_.seconds();
    for (const DeviceEnergy& device : metering_.devices) {
      last_s = std::min(last_s, device.joules.known() ? device.last_reading_s - judged_.from_s : 0);
    }
    const int last = static_cast<int>(std::max(last_s, 0.0));
    return temperature_.absent() ? last : std::min(last, temperature_.last_second());
  }

  [[nodiscard]] State power(int second) const {
    if (metering_.devices.empty()) return State::absent;
    return state_of(is_steady(plateau_at(second)));
  }

  [[nodiscard]] State temperature(int second) const {
    if (temperature_.absent()) return State::absent;
    const std::optional<AdjustedReading> adjusted = adjusted_at(second);
    return state_of(settled_as_read(second) || (adjusted && adjusted->held_s >= rules_.adjusted_hold_s));
  }

  [[nodiscard]] State throttle(int second) const {
    if (!throttled_s_) return State::absent;
    const std::optional<double> ago_s = throttled_ago_s(second);
    if (bursts_may_throttle(second)) return state_of(ago_s.value_or(second) > rules_.burst_clear_s);
    return state_of(!ago_s || *ago_s > rules_.throttle_clear_s);
  }

  [[nodiscard]] std::string power_detail(int second) const {
    if (metering_.devices.empty()) return "no power sensor";
    if (second < power_span_s_) return formatted("power: {} of {:.0f} s seen", second, power_span_s_);
    const std::optional<Plateau> plateau = plateau_at(second);
    if (!plateau) return "power reads zero";
    return formatted("power CoV {:.3f}, drift {:+.1f} %", plateau->cov, 100 * plateau->drift);
  }

  [[nodiscard]] std::string temperature_detail(int second) const {
    if (temperature_.absent()) return "no temperature reading";
    const std::optional<double> range_c = temperature_.range_c(second);
    if (!range_c) return formatted("temperature: {} of {:g} s seen", second, rules_.temperature_span_s);
    if (settled_as_read(second)) return formatted("temperature range {:.1f} C", *range_c);
    const std::optional<AdjustedReading> adjusted = adjusted_at(second);
    if (adjusted && (!temperature_.held_s(second) || temperature_.settled(second) || temperature(second) == State::met))
      return adjusted_detail(*adjusted);
    if (const std::optional<int> held_s = temperature_.held_s(second)) {
      return formatted("temperature held {} of {:g} s", *held_s, rules_.temperature_hold_s);
    }
    return formatted("temperature range {:.1f} C, over {:g} C", *range_c, rules_.temperature_range_c);
  }

  [[nodiscard]] std::string throttle_detail(int second) const {
    if (!throttled_s_) return "no throttle reading";
    const std::optional<double> ago_s = throttled_ago_s(second);
    if (ago_s) return formatted("thermal throttle {:.0f} s ago", *ago_s);
    if (throttle(second) == State::met) return "no thermal throttle";
    return formatted("a burst could heat the GPU to {:.0f} C: no throttle for {} of {:g} s",
                     adjusted_at(second)->burst_c, second, rules_.burst_clear_s);
  }

 private:
  [[nodiscard]] std::optional<AdjustedReading> adjusted_at(int second) const {
    return adjusted_ ? adjusted_->at(second) : std::nullopt;
  }

  /// The published rule. A lull in the load can hide a die's warming from it, but not from the adjusted readings.
  [[nodiscard]] bool settled_as_read(int second) const {
    if (!temperature_.settled(second)) return false;
    const std::optional<AdjustedReading> adjusted = adjusted_at(second);
    if (!adjusted) return true;
    return adjusted->lumpy() ? adjusted->bears_out : std::abs(adjusted->change_c) <= rules_.temperature_range_c;
  }

  [[nodiscard]] std::string adjusted_detail(const AdjustedReading& adjusted) const {
    if (adjusted.range_c > rules_.temperature_range_c) {
      return formatted("load-adjusted temperature range {:.1f} C, over {:g} C", adjusted.range_c,
                       rules_.temperature_range_c);
    }
    if (adjusted.held_s >= rules_.adjusted_hold_s)
      return formatted("load-adjusted temperature range {:.1f} C", adjusted.range_c);
    return formatted("load-adjusted temperature held {} of {:g} s", adjusted.held_s, rules_.adjusted_hold_s);
  }

  [[nodiscard]] bool bursts_may_throttle(int second) const {
    const std::optional<AdjustedReading> adjusted = adjusted_at(second);
    return adjusted && adjusted->lumpy() && (adjusted->burst_c >= usual_throttle_c || throttled_ago_s(second));
  }

  /// Staying shut only costs time, so the gate forgives little noise.
  [[nodiscard]] bool is_steady(const std::optional<Plateau>& plateau) const {
    return plateau && plateau->steady(rules_.power_tolerance, 1);
  }

  [[nodiscard]] std::optional<Plateau> plateau_before(int second, double span_s) const {
    if (second < span_s) return std::nullopt;
    const double now_s = judged_.from_s + second;
    return plateau_over(metering_, tokens_, {now_s - span_s, now_s}, plateau_parts);
  }

  /// Waves of load that are longer than the span's blocks even out over a longer span.
  [[nodiscard]] std::optional<Plateau> plateau_at(int second) const {
    const std::optional<Plateau> plateau = plateau_before(second, power_span_s_);
    if (!adjusted_ || is_steady(plateau)) return plateau;
    for (const double spans : {2, 4}) {
      if (const std::optional<Plateau> longer = plateau_before(second, spans * power_span_s_); is_steady(longer))
        return longer;
    }
    return plateau;
  }

  [[nodiscard]] std::optional<double> throttled_ago_s(int second) const {
    const auto later = std::ranges::upper_bound(*throttled_s_, second);
    return later == throttled_s_->begin() ? std::nullopt : std::optional(second - *(later - 1));
  }

  GateRules rules_;
  Span judged_;
  Metering metering_;
  stats::Curve tokens_;
  TemperatureTrack temperature_;
  std::optional<std::vector<double>> throttled_s_;
  double power_span_s_;
  std::optional<AdjustedTemperature> adjusted_;
};

/// Records the signal's state, and tells whether it lets the gate open.
bool passes(GateSignal& signal, State state, int second) {
  signal.state = state;
  if (state == State::met && !signal.first_met_s) signal.first_met_s = second;
  if (state == State::met) signal.last_met_s = second;
  return state != State::not_met;
}

}  // namespace

std::string GateReading::waiting_for() const {
  if (open()) return "";
  std::vector<std::string> details;
  for (const GateSignal* signal : {&power, &temperature, &throttle}) {
    if (signal->state == State::not_met) details.push_back(signal->detail);
  }
  if (details.empty() && too_soon) return "the conversations have not been built up for long";
  return details.empty() ? "a plain wait, as there is no sensor" : joined(details, "; ");
}

GateReading read_gate(const LevelData& data, const GateRules& rules) {
  const Span traffic = under_traffic(data, {data.level.start_s, data.level.start_s + rules.timeout_s});
  const Signals signals(data, rules, traffic.seconds());
  const int last = signals.last_second();
  const double looks_back_s = std::max(rules.power_span_s, rules.temperature_span_s + rules.temperature_hold_s);
  const double build_up_s = built_up_s(data).value_or(HUGE_VAL) - data.level.start_s;
  const double earliest_s = build_up_s > 0 ? build_up_s + looks_back_s : 0;
  GateReading gate;
  int second = 0;
  for (;; ++second) {
    const bool settled = passes(gate.temperature, signals.temperature(second), second);
    const bool clear = passes(gate.throttle, signals.throttle(second), second);
    gate.too_soon = second < earliest_s;
    // Power is by far the dearest signal to judge, so it is judged only when the answer is needed.
    const bool needed = (settled && clear && !gate.too_soon) || !gate.power.first_met_s || second == last;
    const bool flat = needed && passes(gate.power, signals.power(second), second);
    if (flat && settled && clear && !gate.too_soon && second >= rules.power_span_s) gate.opened_s = second;
    if (gate.open() || second == last) break;
  }
  gate.judged_s = second;
  gate.power.detail = signals.power_detail(second);
  gate.temperature.detail = signals.temperature_detail(second);
  gate.throttle.detail = signals.throttle_detail(second);
  return gate;
}

}  // namespace tokwatt::analysis
