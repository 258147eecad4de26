#include "study/conclusion.hpp"

#include "recording/segments.hpp"
#include "run/settings.hpp"

namespace tokwatt::study {
namespace {

analysis::DiffSide side_of(const analysis::RunResult& result, const std::string& server) {
  analysis::DiffSide side{.name = server};
  for (const analysis::LevelResult& level : result.levels) {
    if (level.level.label == server) side.add(level, result.info);
  }
  return side;
}

/// Each server against the first.
Conclusion compare_servers(const analysis::RunResult& result, const Protocol& protocol) {
  Conclusion conclusion{.disclosure = {.valid = result.valid(), .warnings = result.warnings}};
  const analysis::DiffSide baseline = side_of(result, protocol.servers.front().name);
  for (std::size_t index = 1; index < protocol.servers.size(); ++index) {
    analysis::Diff diff = analysis::diff(baseline, side_of(result, protocol.servers[index].name), protocol.diff);
    diff.disclosure.add({.simulated = result.info.simulated, .deviations = result.deviations});
    std::ranges::copy(diff.disclosure.warnings, std::back_inserter(conclusion.disclosure.warnings));
    conclusion.findings.diffs.push_back(std::move(diff));
  }
  return conclusion;
}

}  // namespace

Conclusion conclude(const recording::Recording& recording, const analysis::RunResult& result,
                    const Protocol& protocol) {
  if (protocol.kind == Kind::compare) return compare_servers(result, protocol);
  if (protocol.kind == Kind::window) {
    const analysis::WindowStudy study = analysis::study_window({&recording}, protocol.window);
    return {{.window = study}, study.disclosure, study.defaults()};
  }
  analysis::ThermalRules rules = protocol.thermal;
  rules.observation_s = run::recorded_level_s(recording::segment_for(result.info, {}));
  const analysis::ThermalStudy study = analysis::study_thermal({&recording}, rules);
  return {{.thermal = study}, study.disclosure, study.defaults()};
}

Findings registered_findings(const recording::Recording& recording, const analysis::RunResult& result) {
  try {
    const std::optional<Protocol> protocol = registered_protocol(result.info);
    return protocol ? conclude(recording, result, *protocol).findings : Findings();
  } catch (const InputError& error) {
    return {.inconclusive = error.what()};
  }
}

}  // namespace tokwatt::study
