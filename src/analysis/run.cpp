#include "analysis/run.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/devices.hpp"
#include "analysis/level.hpp"
#include "base/format.hpp"

namespace tokwatt::analysis {
namespace {

bool is_search(const Level& level) { return level.label == "search"; }

/// The index of the last attempt at each step.
std::map<int, int> last_attempts(const std::vector<Level>& levels) {
  std::map<int, int> attempts;
  for (const Level& level : levels) {
    if (!is_search(level)) attempts[level.step] = level.index;
  }
  return attempts;
}

double overlap_s(const std::vector<Level>& levels, std::size_t position, Span span) {
  const Level& level = levels[position];
  const double next_s = position + 1 < levels.size() ? levels[position + 1].start_s : HUGE_VAL;
  return std::min(span.to_s, level.stop_s.value_or(next_s)) - std::max(span.from_s, level.start_s);
}

/// A span in round numbers often grazes the next level, which is then not what was meant.
std::vector<Level> levels_in(const std::vector<Level>& levels, Span span) {
  double longest_s = 0;
  for (std::size_t at = 0; at < levels.size(); ++at) longest_s = std::max(longest_s, overlap_s(levels, at, span));
  std::vector<Level> chosen;
  for (std::size_t at = 0; at < levels.size(); ++at) {
    const double seconds = overlap_s(levels, at, span);
    if (seconds > 0 && seconds >= std::min(5.0, longest_s / 10)) chosen.push_back(levels[at]);
  }
  return chosen;
}

/// A span that is open at an end stops where the level's traffic does.
std::optional<Span> closed(std::optional<Span> span, const Level& level) {
  if (span && std::isinf(span->to_s) && level.stop_s) span->to_s = *level.stop_s;
  return span;
}

/// The search ends by confirming its answer, and only then goes on to the levels.
void add_search(RunResult& run, const recording::Recording& recording) {
  for (const Level& level : recording.levels()) {
    if (!is_search(level)) continue;
    const LevelData data = recording.read(level);
    LevelResult& trial = run.search.emplace_back(analyze_level(data, run.info));
    trial.sustained = !trial.windows.empty() && judge_trial(data, trial.measured(), run.info.targets).sustained();
    run.highest_rate = *trial.sustained && !run.levels.empty() ? level.traffic.rate : std::nullopt;
  }
}

/// The rest of a run's events are faults or doubts.
bool is_users_own(const Event& event) {
  return event.code == "resumed" || event.code == "user_deviation" || event.code == "protocol_changed" ||
         event.code == "flag_override" || event.code == "ranks_joined";
}

/// The others are remarks on the server or the sensor, which are warnings only.
bool departs_from_plan(const Event& event) {
  return is_users_own(event) || event.invalidates || event.code == "interrupted" || event.code == "run_error" ||
         event.code == "sensor_error" || event.code == "cooldown_timed_out" || event.code == "no_rate_found" ||
         event.code == "setup_changed" || event.code == "setup_unknown";
}

std::optional<Warning> missing_levels(const recording::Recording& recording) {
  const std::optional<int> planned = recording.info().planned_levels;
  const auto begun = std::ssize(last_attempts(recording.levels()));
  if (!planned || begun >= *planned) return std::nullopt;
  return Warning{"levels_missing", formatted("Only {} of the {} planned levels were begun; --resume measures the rest.",
                                             begun, *planned)};
}

/// Said while the run went on. Analysis says each again for its level, with a count.
bool is_said_again(const Event& event) {
  return event.code == "no_usage" || event.code == "output_above_limit" || event.code == "output_below_length";
}

}  // namespace

std::vector<Level> final_levels(const std::vector<Level>& levels, std::optional<Span> span) {
  if (span) return levels_in(levels, *span);
  const std::map<int, int> attempts = last_attempts(levels);
  std::vector<Level> chosen;
  for (const Level& level : levels) {
    if (!is_search(level) && attempts.at(level.step) == level.index) chosen.push_back(level);
  }
  return chosen;
}

std::vector<Deviation> run_deviations(const recording::Recording& recording) {
  std::vector<Deviation> deviations;
  for (const Event& event : recording.events()) {
    if (departs_from_plan(event)) deviations.push_back({event.time_s, event.level, event.code, event.message});
  }
  const std::map<int, int> attempts = last_attempts(recording.levels());
  for (const Level& level : recording.levels()) {
    if (!is_search(level) && attempts.at(level.step) != level.index) {
      deviations.push_back(
          {level.start_s, level.index, "level_redone",
           formatted("An earlier attempt at {} is left out; the level was measured again.", level_name(level))});
    } else if (level.warmup && level.warmup->outcome == WarmupOutcome::timed_out) {
      deviations.push_back(
          {level.start_s + level.warmup->seconds, level.index, "warmup_timed_out",
           formatted("The warm-up of {} timed out after {:g} s.", level_name(level), level.warmup->seconds)});
    }
  }
  std::ranges::stable_sort(deviations, {}, &Deviation::time_s);
  if (const auto missing = missing_levels(recording))
    deviations.push_back({.code = missing->code, .message = missing->message});
  return deviations;
}

std::vector<Warning> run_warnings(const recording::Recording& recording) {
  std::vector<Warning> warnings = recording.warnings();
  std::set<std::string> warned;
  for (const Event& event : recording.events()) {
    if (event.code == "resumed") std::erase_if(warnings, [](const Warning& old) { return old.code == "interrupted"; });
    if (!is_users_own(event) && !is_said_again(event) && warned.insert(event.message).second)
      warnings.push_back({event.code, printable(event.message, 1000)});
  }
  if (const auto missing = missing_levels(recording)) warnings.push_back(*missing);
  return warnings;
}

std::vector<Deviation> co_tenant_deviations(const LevelData& data) {
  std::vector<Deviation> deviations;
  for (const ProcessEvent& change : process_changes(data, data.level.stop_s.value_or(data.end_s))) {
    deviations.push_back(
        {change.time_s, data.level.index, "co_tenant", "A co-tenant: " + describe(change, data) + "."});
  }
  return deviations;
}

void add_new(std::vector<Deviation>& deviations, const std::vector<Deviation>& more) {
  std::set<std::pair<std::optional<double>, std::string>> listed;
  for (const Deviation& deviation : deviations) listed.emplace(deviation.time_s, deviation.message);
  for (const Deviation& deviation : more) {
    if (listed.emplace(deviation.time_s, deviation.message).second) deviations.push_back(deviation);
  }
}

std::vector<Level> levels_to_analyze(const recording::Recording& recording, std::optional<Span> span) {
  std::vector<Level> levels = final_levels(recording.levels(), span);
  if (!span || !levels.empty()) return levels;
  if (recording.levels().empty())
    throw InputError("this recording holds no traffic, so --from and --to select nothing.");
  const Level& last = recording.levels().back();
  throw InputError(formatted("--from and --to select no traffic. It starts at {:g} s{}.",
                             recording.levels().front().start_s,
                             last.stop_s ? formatted(" and ends at {:g} s", *last.stop_s) : ""));
}

RunResult analyze_recording(const recording::Recording& recording, std::optional<Span> span) {
  RunResult run{.info = recording.info(), .deviations = run_deviations(recording), .warnings = run_warnings(recording)};
  if (run.info.simulated) run.warnings.push_back(simulated_warning());
  for (const Level& level : levels_to_analyze(recording, span)) {
    const LevelData data = recording.read(level);
    const LevelResult& result = run.levels.emplace_back(analyze_level(data, run.info, closed(span, level)));
    add_new(run.deviations, co_tenant_deviations(data));
    for (const Warning& warning : result.warnings) {
      run.warnings.push_back({warning.code, formatted("{}: {}.", level_name(level), warning.message)});
    }
  }
  if (!span) add_search(run, recording);
  run.whole = span || !missing_levels(recording);
  if (run.levels.empty()) run.warnings.push_back({"no_level", "The recording holds no measured level."});
  return run;
}

}  // namespace tokwatt::analysis
