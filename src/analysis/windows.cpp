#include "analysis/windows.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/adjusted_temperature.hpp"
#include "analysis/build_up.hpp"
#include "analysis/gate_timeout.hpp"
#include "analysis/quick.hpp"
#include "analysis/traffic.hpp"
#include "base/format.hpp"

namespace tokwatt::analysis {
namespace {

constexpr double standard_ramp_s = 30;
constexpr double standard_window_s = 240;
constexpr int standard_windows = 3;
constexpr double equilibrium_warmup_s = 300;
/// The records of one moment reach the disk up to this far apart.
constexpr double record_lag_s = 1;

/// All that the capture has after its gate and a ramp, in windows of the standard length, or in three shorter ones.
void frame_capture(Level& level, const GateReading& gate, double stop_s) {
  const double length_s = stop_s - level.start_s;
  const double timeout_s = GateRules{}.timeout_s;
  level.warmup = gate.open() && *gate.opened_s < length_s
                     ? Warmup{WarmupOutcome::converged, *gate.opened_s}
                     : Warmup{WarmupOutcome::timed_out, std::min(timeout_s, length_s / 2)};
  const double left_s = length_s - level.warmup->seconds;
  if (left_s <= 0) return;
  const double measured_s = left_s - std::min(standard_ramp_s, left_s / 4);
  const int count = std::max(standard_windows, static_cast<int>(measured_s / standard_window_s));
  for (int left = count; left > 0; --left) {
    level.windows.push_back({stop_s - measured_s * left / count, stop_s - measured_s * (left - 1) / count});
  }
}

void frame_span(LevelResult& result, const LevelData& data, Span span) {
  Level& level = result.level;
  const Span window{std::max(span.from_s, level.start_s), std::min(span.to_s, data.end_s)};
  level.windows.assign(window.seconds() > 0 ? 1 : 0, window);
  if (is_capture(data.level) && result.gate->open()) level.warmup = {WarmupOutcome::converged, *result.gate->opened_s};
  const double before_s = window.from_s - level.start_s;
  if (!level.warmup || level.warmup->seconds > before_s || is_projected(level)) {
    level.warmup = {before_s > 0 ? WarmupOutcome::fixed : WarmupOutcome::none, before_s};
  }
  if (level.windows.empty()) return;
  if (std::isfinite(span.seconds()) && span.seconds() - window.seconds() > record_lag_s) {
    result.warn("span_clipped",
                formatted("only {:g} to {:g} s of the span belongs to this level", window.from_s, window.to_s));
  }
  if (const double quiet_s = window.to_s - under_traffic(data, window).to_s; quiet_s > 0.02 * window.seconds()) {
    result.warn("span_without_traffic", formatted("no request arrived in the last {:.1f} s of the span", quiet_s));
  }
}

/// Slow requests take longer to fill the batch than a quick level leaves out, so its window gives up to half its time.
void leave_out_filling(Level& level, const LevelData& data) {
  constexpr double latest_s = quick_level_s / 2;
  if (level.windows.empty()) return;
  const double filled_s =
      std::min(std::ceil(std::max(2 * filling_s(data, latest_s).value_or(latest_s), build_up_seconds(data))), latest_s);
  level.warmup->seconds = std::max(level.warmup->seconds, filled_s);
  level.windows.front().from_s = level.start_s + level.warmup->seconds;
}

void clip_windows(Level& level, double end_s) {
  std::erase_if(level.windows, [&](const Span& window) { return window.from_s >= end_s || window.seconds() <= 0; });
  if (level.windows.empty()) return;
  Span& last = level.windows.back();
  if (cut_short(level) || last.to_s > end_s + record_lag_s) last.to_s = std::min(last.to_s, end_s);
}

std::string ending_detail(const Level& level, double measured_s) {
  const double precision = 100 * level.precision.value_or(0);
  switch (level.ending) {
    case Ending::windows:
      return formatted("measured for the planned {:.4g} s", measured_s);
    case Ending::precision:
      return formatted("measured for {:.4g} s, which reached the precision of {:g} %", measured_s, precision);
    case Ending::ceiling:
      return formatted("stopped at --max-time after {:.4g} s, short of the precision of {:g} %", measured_s, precision);
    case Ending::requests:
      return formatted("measured for {:.4g} s, until its last request", measured_s);
    case Ending::interrupted:
      return formatted("the run was interrupted after {:.4g} s of this level's windows", measured_s);
    case Ending::error:
      return formatted("an error stopped the run after {:.4g} s of this level's windows", measured_s);
    case Ending::open:
      break;
  }
  return formatted("the run was killed, or is still going, after {:.4g} s of this level's windows", measured_s);
}

void judge_completeness(LevelResult& result, const LevelData& data, bool chosen) {
  const Level& level = result.level;
  const double measured_s = level.windows.empty() ? 0 : result.measured().seconds();
  const std::string resume = "Run the same command with --resume to measure this level again.";
  if (chosen && measured_s > 0) {
    result.require("complete", true, formatted("the chosen span, {:.4g} s", measured_s), "");
  } else if (cut_short(level)) {
    result.require("complete", false, ending_detail(level, measured_s), resume);
  } else if (is_projected(level) && data.end_s < level.start_s + quick_level_s - record_lag_s) {
    result.require("complete", false,
                   formatted("the level has {:.3g} s of traffic, and a projection takes {:g} s",
                             data.end_s - level.start_s, quick_level_s),
                   "Analyse this level without --quick.");
  } else if (measured_s <= 0) {
    result.require("complete", false, "no traffic is left to measure after the warm-up and the ramp",
                   "Send more requests, or shorten --warmup and --ramp.");
  } else if (!data.level.windows.empty() && data.level.windows.back().to_s > result.measured().to_s) {
    result.require("complete", false, formatted("the recording ends {:.4g} s into the windows", measured_s), resume);
  } else if (level.ending == Ending::ceiling && level.traffic.rate && judge_queue(data, result.measured()).growing) {
    result.require(
        "complete", true,
        formatted("stopped after {:.4g} s, since an overloaded server never reaches the precision", measured_s), "");
    result.warn("precision_not_reached", result.conditions.back().detail);
  } else {
    result.require("complete", true, ending_detail(level, measured_s), "");
    if (level.ending == Ending::ceiling) result.warn("precision_not_reached", result.conditions.back().detail);
  }
}

/// The rules of the level's own gate, up to where it stopped waiting.
GateRules rules_of(const Level& level) {
  GateRules rules{.kind = level.gate};
  if (level.warmup) rules.timeout_s = level.warmup->seconds;
  return rules;
}

/// A capture keeps the published gate's time wherever that opens.
void gate_capture(LevelResult& result, const LevelData& data) {
  result.gate = read_gate(data);
  if (result.gate->open()) return;
  result.level.gate = GateKind::load_adjusted;
  result.gate = read_gate(data, {.kind = GateKind::load_adjusted});
}

void judge_timeout(LevelResult& result, const LevelData& data) {
  const bool capture = is_capture(data.level);
  GateRules rules = rules_of(data.level);
  rules.kind = result.level.gate;
  std::string detail = capture ? "the GPU never finished warming up in this capture"
                               : formatted("the warm-up timed out after {:g} s", result.level.warmup->seconds);
  // A level may have had stricter thresholds than those that it is read by here.
  std::string remedy = "Raise --warmup-timeout.";
  if (!result.gate->open()) {
    const ShutGate shut = explain_shut_gate(data, rules, *result.gate);
    detail += " (" + shut.cause + ")";
    remedy = shut.remedy;
  }
  result.require("warmed_up", false, detail,
                 capture ? "Capture for longer, or choose the span yourself with --from and --to." : remedy);
  result.warn("warmup_timed_out", "NOT AT THERMAL EQUILIBRIUM: " + detail);
}

void judge_open_gate(LevelResult& result) {
  std::vector<std::string> absent;
  for (const GateSignal* signal : {&result.gate->power, &result.gate->temperature, &result.gate->throttle}) {
    if (signal->state == GateSignal::State::absent) absent.push_back(signal->detail);
  }
  result.equilibrium = result.gate->temperature.state != GateSignal::State::absent;
  std::string detail = formatted("the warm-up finished after {:g} s", result.level.warmup->seconds);
  if (!absent.empty()) {
    detail += ", with " + joined(absent, ", ") + (result.equilibrium ? "" : ": no claim of thermal equilibrium");
    result.warn("gate_signal_absent", detail);
  }
  result.require("warmed_up", true, detail, "");
}

void judge_projected(LevelResult& result, const LevelData& data) {
  if (std::ranges::none_of(data.devices, [](const DeviceTrace& trace) { return trace.device.metered; }))
    return result.require("warmed_up", true, "a quick level: no claim of thermal equilibrium", "");
  const std::string detail =
      formatted("PROJECTED from the first {:g} s: no claim of thermal equilibrium", quick_level_s);
  result.require("warmed_up", true, detail, "");
  result.warn("projected", "J/token at rate is " + detail);
}

void judge_warmup(LevelResult& result, const LevelData& data) {
  const Warmup warmup = *result.level.warmup;
  if (warmup.outcome == WarmupOutcome::timed_out) return judge_timeout(result, data);
  if (warmup.outcome == WarmupOutcome::projected) return judge_projected(result, data);
  if (warmup.outcome == WarmupOutcome::converged) return judge_open_gate(result);
  const double built_up_for_s = std::max(0.0, warmup.seconds - build_up_seconds(data));
  result.equilibrium = built_up_for_s >= equilibrium_warmup_s - 1e-6;
  std::string detail =
      warmup.outcome == WarmupOutcome::none ? "no warm-up" : formatted("a fixed warm-up of {:g} s", built_up_for_s);
  if (!result.equilibrium) {
    detail += ": no claim of thermal equilibrium";
    result.warn("no_equilibrium_claim", detail);
  }
  result.require("warmed_up", true, detail, "");
}

}  // namespace

bool is_capture(const Level& level) { return !level.warmup && level.windows.empty() && !cut_short(level); }

LevelResult frame_level(const LevelData& data, std::optional<Span> span) {
  LevelResult result{.level = data.level};
  const std::optional<Warmup>& warmup = data.level.warmup;
  if (is_capture(data.level)) {
    gate_capture(result, data);
  } else if (!warmup || warmup->outcome == WarmupOutcome::converged || warmup->outcome == WarmupOutcome::timed_out) {
    result.gate = read_gate(data, rules_of(data.level));
  }
  if (span) {
    frame_span(result, data, *span);
  } else if (is_capture(data.level)) {
    frame_capture(result.level, *result.gate, std::min(data.level.stop_s.value_or(data.end_s), data.end_s));
  } else {
    if (is_projected(data.level)) leave_out_filling(result.level, data);
    clip_windows(result.level, data.end_s);
  }
  judge_completeness(result, data, span.has_value());
  if (result.level.warmup) judge_warmup(result, data);
  return result;
}

}  // namespace tokwatt::analysis
