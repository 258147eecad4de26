#include "report/contents.hpp"

#include <algorithm>
#include <map>

#include "analysis/caveats.hpp"
#include "base/format.hpp"
#include "report/cells.hpp"
#include "report/result_json.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

std::string title_of(const Runs& runs, const study::Findings& studies) {
  if (studies.window && studies.thermal) return "Window and thermal studies";
  if (studies.window) return "Window study";
  if (studies.thermal) return "Thermal study";
  if (!studies.diffs.empty()) return formatted("{} server settings compared", studies.diffs.size() + 1);
  if (runs.size() > 1) return formatted("{} runs compared", runs.size());
  const RunInfo& info = runs.front().result.info;
  const std::string gpus = metered_gpus(info);
  if (info.model.empty()) return runs.front().name;
  return printable(info.model, 120) + (gpus.empty() ? "" : " on " + gpus);
}

std::string subtitle_of(const Runs& runs, const std::string& title) {
  std::vector<std::string> parts;
  for (const ReportedRun& run : runs) {
    if (run.name != title) parts.push_back(run.name);
  }
  const std::string& note = runs.front().result.info.note;
  if (runs.size() == 1 && !note.empty()) parts.push_back(printable(note));
  return joined(parts, " · ");
}

/// A table or a chart may be copied out alone, so each says it for itself.
void label_simulated(Section& section) {
  for (Block& block : section.blocks) {
    if (auto* table = std::get_if<DataTable>(&block)) table->title += " (simulated)";
    if (auto* chart = std::get_if<Chart>(&block)) chart->title += " (simulated)";
    if (auto* charts = std::get_if<TimeCharts>(&block)) charts->title += " (simulated)";
  }
}

}  // namespace

std::string metered_gpus(const RunInfo& info) {
  std::map<std::string, int> counts;
  for (const Device& device : info.devices) {
    if (device.metered && device.kind == DeviceKind::gpu && !device.name.empty()) ++counts[device.name];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(count > 1 ? formatted("{} × {}", count, name) : name);
  return joined(parts, " and ");
}

std::string with_source(const Runs& runs, std::size_t source, const std::string& name) {
  return runs.size() > 1 ? runs.at(source).name + ", " + name : name;
}

std::string cell_name(const Level& level) {
  return formatted("{}, {}", arm_name(level.arm), analysis::level_name(level));
}

Cell level_cell(const Runs& runs, const ReportedRun& run, const Level& level) {
  const std::string name = analysis::level_name(level);
  const auto alike = [&](const analysis::LevelResult& other) {
    return other.level.arm != level.arm && analysis::level_name(other.level) == name;
  };
  const bool needs_arm = std::any_of(run.result.levels.begin(), run.result.levels.end(), alike);
  return text_cell((runs.size() > 1 ? run.name + ", " : "") + (needs_arm ? cell_name(level) : name) +
                   (analysis::is_projected(level) && analysis::any_projected(run.result.levels) ? ", projected" : ""));
}

Document compose_report(const Runs& runs, const study::Findings& studies) {
  const auto simulated =
      std::count_if(runs.begin(), runs.end(), [](const ReportedRun& run) { return run.result.info.simulated; });
  Section verdicts{"Verdict"};
  if (simulated > 0) {
    verdicts.blocks.emplace_back(
        Remark{formatted("Simulated: {} from a simulated server and GPU, and describe no real hardware.",
                         simulated == std::ssize(runs) ? "these figures come" : "the runs so marked come"),
               Tone::warn});
  }
  if (std::ranges::any_of(runs, [](const ReportedRun& run) { return analysis::any_projected(run.result.levels); }))
    verdicts.blocks.emplace_back(Remark{formatted("Projected: {}", analysis::projection_caveat), Tone::warn});
  if (studies.window) verdicts.blocks.emplace_back(window_verdict(runs, *studies.window));
  if (studies.thermal) verdicts.blocks.emplace_back(thermal_verdict(*studies.thermal));
  for (const analysis::Diff& diff : studies.diffs) verdicts.blocks.emplace_back(diff_verdict(diff));
  if (!studies.inconclusive.empty()) {
    verdicts.blocks.emplace_back(Remark{"The registered study has no conclusion: " + studies.inconclusive, Tone::bad});
  }
  // A study observes cold starts and short slices on purpose, so the rules for a measurement are not its verdict.
  const bool study = studies.window || studies.thermal;
  if (!study && studies.diffs.empty()) {
    for (const ReportedRun& run : runs) verdicts.blocks.emplace_back(run_verdict(run, runs.size() > 1));
  }

  if (const Facts registered = registration_facts(runs.front()); runs.size() == 1 && !registered.entries.empty()) {
    verdicts.blocks.emplace_back(registered);
  }

  Document document{.title = title_of(runs, studies), .sections = {verdicts}};
  document.subtitle = subtitle_of(runs, document.title);
  const auto add = [&](Section section) {
    if (simulated == std::ssize(runs)) label_simulated(section);
    if (!section.blocks.empty()) document.sections.push_back(std::move(section));
  };
  if (studies.window) add(window_section(runs, *studies.window));
  if (studies.thermal) add(thermal_section(runs, *studies.thermal));
  add(diff_section(studies.diffs));
  add(time_section(runs, studies));
  if (!study) {
    add(results_section(runs));
    add(prediction_section(runs));
    add(checks_section(runs));
  }
  add(deviations_section(runs, studies));
  add(provenance_section(runs));
  return document;
}

}  // namespace tokwatt::report
