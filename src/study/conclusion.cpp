#include "study/conclusion.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "recording/segments.hpp"
#include "run/resume.hpp"
#include "run/settings.hpp"

namespace tokwatt::study {
namespace {

/// Whether the study measured this cell again after its requests had changed, so that the two are no repeats.
bool is_superseded(const Level& cell, const analysis::RunResult& result) {
  const auto last = std::ranges::find_if(result.levels.rbegin(), result.levels.rend(), [&](const auto& other) {
    return other.level.label == cell.label && other.level.traffic.rate == cell.traffic.rate &&
           other.level.traffic.concurrency == cell.traffic.concurrency && !other.windows.empty();
  });
  return last != result.levels.rend() && last->level.index > cell.index &&
         !run::asked_alike(recording::segment_for(result.info, cell), recording::segment_for(result.info, last->level));
}

analysis::DiffSide side_of(const analysis::RunResult& result, const std::string& server,
                           analysis::Disclosure& disclosure) {
  analysis::DiffSide side{.name = server};
  int left_out = 0;
  for (const analysis::LevelResult& level : result.levels) {
    if (level.level.label != server) continue;
    if (is_superseded(level.level, result)) {
      ++left_out;
    } else {
      side.add(level, result.info);
    }
  }
  if (left_out > 0) {
    disclosure.warnings.push_back(
        {"cells_left_out",
         formatted("The comparison leaves out {} of the {} cells of {}, measured before its requests or model changed.",
                   left_out, left_out + std::ssize(side.levels), printable(server))});
  }
  return side;
}

/// Each server against the first.
Conclusion compare_servers(const analysis::RunResult& result, const Protocol& protocol) {
  Conclusion conclusion{.disclosure = {.valid = result.valid(), .warnings = result.warnings}};
  for (std::size_t index = 1; index < protocol.servers.size(); ++index) {
    analysis::Disclosure of_study{.simulated = result.info.simulated, .deviations = result.deviations};
    const analysis::DiffSide baseline = side_of(result, protocol.servers.front().name, of_study);
    const analysis::DiffSide other = side_of(result, protocol.servers[index].name, of_study);
    analysis::Diff diff = analysis::diff(baseline, other, protocol.diff);
    diff.disclosure.add(of_study);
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
