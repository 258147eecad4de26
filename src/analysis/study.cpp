#include "analysis/study.hpp"

#include <algorithm>

#include "analysis/level.hpp"
#include "analysis/run.hpp"
#include "base/format.hpp"

namespace tokwatt::analysis {
namespace {

void disclose_level(Disclosure& disclosure, const LevelData& data, const RunInfo& info, Span used) {
  const Level& level = data.level;
  const auto fault = [&](const std::string& code, const std::string& detail) {
    disclosure.valid = false;
    disclosure.deviations.push_back(
        {level.start_s, level.index, code, formatted("{} is not valid: {}.", level_name(level), detail)});
  };
  if (cut_short(level)) fault("complete", "it was cut short");
  const LevelResult result = analyze_level(data, info, used);
  for (const Condition& condition : result.conditions) {
    // Stability and warm-up are what the studies measure, so they are no conditions of theirs.
    if (!condition.met && condition.name != "stable" && condition.name != "warmed_up")
      fault(condition.name, condition.detail);
  }
  for (const Warning& warning : result.warnings) {
    if (warning.code.starts_with("energy_counter") || warning.code.starts_with("span") ||
        warning.code == "tokens_from_chunks" || warning.code == "readings_doubtful" || warning.code == "brief_stall") {
      disclosure.warnings.push_back({warning.code, formatted("{}: {}.", level_name(level), warning.message)});
    }
  }
}

}  // namespace

void Disclosure::add(const Disclosure& more) {
  simulated = simulated || more.simulated;
  valid = valid && more.valid;
  add_new(deviations, more.deviations);
  warnings.insert(warnings.end(), more.warnings.begin(), more.warnings.end());
}

Disclosure study_each_level(const std::vector<const recording::Recording*>& recordings, std::optional<Span> span,
                            const std::function<Span(const LevelData&)>& study) {
  Disclosure disclosure;
  bool any = false;
  for (const recording::Recording* recording : recordings) {
    disclosure.simulated = disclosure.simulated || recording->info().simulated;
    add_new(disclosure.deviations, run_deviations(*recording));
    for (const Warning& warning : run_warnings(*recording)) disclosure.warnings.push_back(warning);
    for (const Level& level : levels_to_analyze(*recording, span)) {
      const LevelData data = recording->read(level);
      if (std::ranges::none_of(data.devices, [](const DeviceTrace& trace) { return trace.device.metered; })) {
        throw InputError(
            "a study needs power readings, and this run had no sensor. Measure again without --sensor none.");
      }
      disclose_level(disclosure, data, recording->info(), study(data));
      add_new(disclosure.deviations, co_tenant_deviations(data));
      any = true;
    }
  }
  if (!any) throw InputError("there is no level to study: the recording ends before its first traffic.");
  if (disclosure.simulated) disclosure.warnings.push_back(simulated_warning());
  return disclosure;
}

std::vector<std::size_t> sources_of_levels(const std::vector<const recording::Recording*>& recordings,
                                           std::optional<Span> span) {
  std::vector<std::size_t> sources;
  for (std::size_t at = 0; at < recordings.size(); ++at)
    sources.insert(sources.end(), levels_to_analyze(*recordings[at], span).size(), at);
  return sources;
}

}  // namespace tokwatt::analysis
