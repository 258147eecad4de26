#include "analysis/gate_timeout.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/adjusted_temperature.hpp"
#include "analysis/temperature.hpp"
#include "analysis/traffic.hpp"
#include "base/format.hpp"

namespace tokwatt::analysis {
namespace {

/// A signal that came and went within this time of the end is not what kept the gate shut, if another never came.
constexpr double lately_s = 120;

/// The signal that failed for longest, the deeper cause first: a throttling die also has unsteady power.
const GateSignal* blocking_signal(const GateReading& gate) {
  const auto signals = {&gate.throttle, &gate.temperature, &gate.power};
  for (const double within_s : {lately_s, 0.0}) {
    for (const GateSignal* signal : signals) {
      const bool met_lately = signal->last_met_s && *signal->last_met_s > gate.judged_s - within_s;
      if (signal->state == GateSignal::State::not_met && !met_lately) return signal;
    }
  }
  return nullptr;
}

ShutGate explain_throttle(const LevelData& data, const GateReading& gate) {
  if (throttled_times_s(data, gate.judged_s).value_or(std::vector<double>()).empty()) {
    return {gate.throttle.detail, "Improve the cooling, or raise --warmup-timeout to watch the GPU for long enough."};
  }
  return {"the GPU overheats: " + gate.throttle.detail,
          "Check the cooling, or lower the load or the power limit. Waiting longer will not help."};
}

ShutGate explain_temperature(const LevelData& data, const GateRules& rules, const GateReading& gate) {
  const AdjustedTemperature track(data, rules, gate.judged_s);
  const std::optional<AdjustedReading> reading = track.at(static_cast<int>(gate.judged_s));
  const std::string& detail = gate.temperature.detail;
  if (!reading) {
    const std::optional<double> filled_s = filling_s(data, gate.judged_s);
    return {detail + (filled_s ? formatted(": the first requests took {:.0f} s, so the batch had only just filled",
                                           *filled_s)
                               : ": the first requests had not ended, so the batch was still filling"),
            "Raise --warmup-timeout to several times a request's latency."};
  }
  if (std::abs(reading->change_c) > rules.temperature_range_c) {
    return {
        formatted("the GPU was still {}, by {:.1f} C in {:g} s with its load allowed for",
                  reading->change_c > 0 ? "warming" : "cooling", std::abs(reading->change_c), rules.temperature_span_s),
        "Raise --warmup-timeout. If it never settles, check the cooling and the host's other GPUs."};
  }
  if (rules.kind == GateKind::published && reading->range_c <= rules.temperature_range_c && reading->lumpy()) {
    return {formatted("{}: the load itself swings the temperature, whose range is {:.1f} C with that allowed for",
                      detail, reading->range_c),
            "--warmup published cannot allow for lumpy load. Use --warmup gate, or --warmup fixed."};
  }
  if (!gate.temperature.first_met_s && reading->range_c <= rules.temperature_range_c && gate.judged_s < 300)
    return {"the temperature had only just settled: " + detail, "Raise --warmup-timeout."};
  return {"the GPU's temperature wanders by more than its own load explains: " + detail,
          "Look for the cause in the host's other GPUs, its fans or its coolant. To measure in spite of it, use "
          "--warmup fixed: the interval then widens with the wander."};
}

}  // namespace

ShutGate explain_shut_gate(const LevelData& data, const GateRules& rules, const GateReading& gate) {
  const double waited_s = under_traffic(data, {data.level.start_s, data.level.start_s + rules.timeout_s}).seconds();
  if (gate.judged_s < waited_s - std::max(30.0, waited_s / 10)) {
    return {formatted("the sensor's readings end after {:g} s", gate.judged_s),
            "Check the sensor with `tokwatt doctor`."};
  }
  if (gate.too_soon) {
    return {"the conversations had not been built up for long enough to judge",
            "Lower the load if the server is overloaded, or else raise --warmup-timeout."};
  }
  const bool has_temperature = gate.temperature.state != GateSignal::State::absent;
  const double least_s =
      std::max(rules.power_span_s, has_temperature ? rules.temperature_span_s + rules.temperature_hold_s : 0);
  const GateSignal* signal = blocking_signal(gate);
  if (signal == &gate.throttle) return explain_throttle(data, gate);
  if (signal == nullptr || gate.judged_s < least_s) {
    return {formatted("{}; a warm-up takes at least {:g} s", gate.waiting_for(), least_s),
            "Raise --warmup-timeout, or use --quick for a projected figure."};
  }
  if (signal == &gate.temperature) return explain_temperature(data, rules, gate);
  return {
      "power changes by more than the load explains: " + gate.power.detail,
      "Look for other users of the GPU, and for a changing power limit or clock. If the load itself is that uneven, "
      "use --warmup fixed."};
}

}  // namespace tokwatt::analysis
