#include "cli/study_conclusion.hpp"

#include "analysis/run.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "cli/defaults_file.hpp"
#include "cli/measure_plan.hpp"
#include "cli/output.hpp"
#include "cli/run_description.hpp"
#include "cli/run_outputs.hpp"
#include "report/study_json.hpp"
#include "text/study_text.hpp"

namespace tokwatt::cli {
namespace {

struct Conclusion {
  Json json;
  std::string text;
  analysis::Disclosure disclosure;
  std::optional<analysis::Defaults> defaults;
};

analysis::DiffSide side_of(const analysis::RunResult& result, const std::string& server) {
  analysis::DiffSide side{.name = server};
  for (const analysis::LevelResult& level : result.levels) {
    if (level.level.label == server) side.levels.push_back(level);
  }
  return side;
}

/// Each server against the first.
std::vector<analysis::Diff> diffs_of(const analysis::RunResult& result, const StudyProtocol& protocol) {
  std::vector<analysis::Diff> diffs;
  const analysis::DiffSide baseline = side_of(result, protocol.servers.front().name);
  for (std::size_t index = 1; index < protocol.servers.size(); ++index) {
    diffs.push_back(analysis::diff(baseline, side_of(result, protocol.servers[index].name), protocol.diff));
    diffs.back().disclosure.add({.simulated = result.info.simulated, .deviations = result.deviations});
  }
  return diffs;
}

report::Studies studies_of(const recording::Recording& recording, const analysis::RunResult& result,
                           const StudyProtocol& protocol, const run::LevelSpec& plan) {
  if (protocol.kind == StudyKind::compare) return {.diffs = diffs_of(result, protocol)};
  if (protocol.kind == StudyKind::window) return {.window = analysis::study_window({&recording}, protocol.window)};
  analysis::ThermalRules rules = protocol.thermal;
  rules.observation_s = plan.warmup.fixed_s.value_or(0) + plan.ramp_s + plan.window_s * plan.windows;
  return {.thermal = analysis::study_thermal({&recording}, rules)};
}

Conclusion compare_servers(const analysis::RunResult& result, const std::vector<analysis::Diff>& diffs) {
  Conclusion conclusion{.disclosure = {.valid = result.valid(), .warnings = result.warnings}};
  for (const analysis::Diff& diff : diffs) {
    conclusion.disclosure.warnings.insert(conclusion.disclosure.warnings.end(), diff.disclosure.warnings.begin(),
                                          diff.disclosure.warnings.end());
    conclusion.json["diffs"].push_back(report::diff_json(diff));
    conclusion.text += (conclusion.text.empty() ? "" : "\n") + text::diff_text(diff);
  }
  conclusion.json["simulated"] = result.info.simulated;
  conclusion.json["deviations"] = conclusion.json["diffs"][0]["deviations"];
  return conclusion;
}

Conclusion conclude(const analysis::RunResult& result, const report::Studies& studies) {
  if (studies.window) {
    const analysis::WindowStudy& study = *studies.window;
    return {report::window_study_json(study), text::window_study_text(study), study.disclosure, study.defaults()};
  }
  if (!studies.thermal) return compare_servers(result, studies.diffs);
  const analysis::ThermalStudy& study = *studies.thermal;
  return {report::thermal_study_json(study), text::thermal_study_text(study), study.disclosure, study.defaults()};
}

}  // namespace

Json protocol_json(const StudyProtocol& protocol) {
  return {{"name", protocol.name},
          {"sha256", protocol.sha256},
          {"hypotheses", protocol.hypotheses},
          {"decision_rules", protocol.decision_rules}};
}

std::string protocol_text(const StudyProtocol& protocol) {
  std::string text = formatted("Protocol {}\n  sha256 {}\n", printable(protocol.name), protocol.sha256);
  for (const std::string& line : protocol.hypotheses) text += formatted("  Hypothesis: {}\n", printable(line, 2000));
  for (const std::string& line : protocol.decision_rules) text += formatted("  Rule: {}\n", printable(line, 2000));
  return text;
}

report::Studies registered_studies(const recording::Recording& recording, const analysis::RunResult& result) {
  try {
    const std::optional<StudyProtocol> protocol = registered_protocol(result.info);
    if (!protocol) return {};
    const Flags flags = overlaid(protocol->measure, flags_to_resume(result.info, {}));
    return studies_of(recording, result, *protocol, level_template(parse_measure_flags(flags)));
  } catch (const InputError& error) {
    return {.inconclusive = error.what()};
  }
}

Exit conclude_study(const std::filesystem::path& folder, const StudyProtocol& protocol, const MeasureOptions& options) {
  const auto recording = recording::open_recording(folder);
  const analysis::RunResult result = analysis::analyze_recording(*recording);
  if (!save_outputs(folder, result, options.quiet)) return Exit::could_not_run;

  Conclusion conclusion = conclude(result, studies_of(*recording, result, protocol, level_template(options)));
  const std::string registered_sha256 = parse_json(recording->info().protocol_json, "the run's protocol").at("sha256");
  conclusion.json["protocol"] = protocol_json(protocol);
  conclusion.json["protocol"]["registered_sha256"] = registered_sha256;
  const std::string changed =
      registered_sha256 == protocol.sha256
          ? ""
          : formatted("  CHANGED since it was registered as {}\n", registered_sha256.substr(0, 16));
  const std::vector<Warning>& warnings = conclusion.disclosure.warnings;
  options.json ? print_json(conclusion.json, warnings)
               : print_text(formatted("{}{}\n{}", protocol_text(protocol), changed, conclusion.text), warnings);

  write_file(folder / "study.json", json_text(json_document(conclusion.json, warnings)) + "\n");
  if (conclusion.defaults) {
    const std::filesystem::path file = folder / "defaults.json";
    std::filesystem::remove(file);  // an earlier conclusion of this run may have derived more than this one
    merge_defaults(file, *conclusion.defaults);
    if (!options.quiet) print_note(formatted("To use its defaults: tokwatt measure --defaults {}", file.string()));
  }
  return conclusion.disclosure.valid ? Exit::done : Exit::not_valid;
}

}  // namespace tokwatt::cli
