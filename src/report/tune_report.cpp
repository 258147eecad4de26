#include "report/tune_report.hpp"

#include <algorithm>

#include "analysis/caveats.hpp"
#include "analysis/run.hpp"
#include "base/shell.hpp"
#include "report/cells.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

Verdict tuning_verdict(const tune::Conclusion& conclusion) {
  const bool concluded =
      conclusion.verdict != tune::Verdict::unfinished && conclusion.verdict != tune::Verdict::not_valid;
  const bool saves = conclusion.verdict == tune::Verdict::saving;
  Verdict verdict{.tone = saves       ? Tone::good
                          : concluded ? Tone::warn
                                      : Tone::bad,
                  .word = saves       ? "Saving"
                          : concluded ? "No saving"
                                      : "No claim",
                  .title = conclusion.summary(),
                  .note = analysis::sensor_caveat};
  if (conclusion.baseline)
    verdict.figures.push_back({"Baseline", "J/token", figure_cell(conclusion.baseline->j_per_token)});
  if (conclusion.finalist)
    verdict.figures.push_back({saves ? "Best" : "Finalist", "J/token", figure_cell(conclusion.finalist->j_per_token)});
  if (const std::optional<tune::Yearly>& year = conclusion.yearly) {
    verdict.figures.push_back({"Saved in a year of this load", "kWh", interval_cell(year->kwh)});
    if (year->money) verdict.figures.push_back({"At your price", "a year", interval_cell(year->money)});
  }
  return verdict;
}

Facts applying_facts(const tune::Conclusion& conclusion) {
  Facts facts{"To apply it"};
  for (const auto& [name, words] :
       {std::pair{"Power limit", conclusion.limit_command()}, {"Server", conclusion.serve_command()}}) {
    if (!words.empty()) facts.entries.emplace_back(name, command_line(words));
  }
  return facts;
}

using LatencyOf = std::optional<analysis::Latency> analysis::Latencies::*;

Cell tail_cell(const tune::Trial& trial, LatencyOf latency) {
  return latency_cell(trial.level ? trial.level->service.latency.*latency : std::nullopt, &analysis::Latency::p99);
}

Chart trials_chart(const tune::Conclusion& conclusion, const std::string& name, LatencyOf latency,
                   std::optional<double> target_ms) {
  Chart chart{.title = "Energy against " + name,
              .note = "Each mark is one trial. Only the confirming runs enter the saving.",
              .x = {name + " p99", "ms", "log"},
              .y = {"Energy", "J/token", "fitted"},
              .series = {{"Meets the targets", "dots", 0},
                         {"Misses them", "rings", 1},
                         {"Baseline", "dots", 2},
                         {"Finalist, afresh", "dots", 3}}};
  std::vector<const tune::Trial*> trials;
  for (const tune::Trial& trial : conclusion.trials) trials.push_back(&trial);
  std::ranges::stable_sort(trials, {}, [&](const tune::Trial* trial) { return tail_cell(*trial, latency).value; });
  for (const tune::Trial* trial : trials) {
    const int series = trial->candidate == conclusion.space.baseline() ? 2
                       : trial->stage == tune::Stage::confirm          ? 3
                       : trial->meets_targets                          ? 0
                                                                       : 1;
    chart.series[series].add(tail_cell(*trial, latency).value, figure_cell(trial->j_per_token));
  }
  std::erase_if(chart.series, [](const Series& series) { return series.x.empty(); });
  if (target_ms) chart.rules.push_back({"x", *target_ms, "target", true});
  return chart;
}

DataTable trials_table(const tune::Conclusion& conclusion) {
  using Kind = Column::Kind;
  DataTable table{
      .title = "Every trial, in order",
      .note = "A screen lasts a minute at most. The others are fully warmed, unless the flags shortened them.",
      .columns = {{"Setting", "", Kind::words},
                  {"Stage", "", Kind::words},
                  {"Energy", "J/token"},
                  {"TTFT p99", "ms"},
                  {"TPOT p99", "ms"},
                  {"Targets", "", Kind::prose}}};
  for (const tune::Trial& trial : conclusion.trials) {
    table.rows.push_back(
        {text_cell(trial.level ? conclusion.space.name(trial.candidate)
                               : conclusion.space.changes(trial.candidate.variant)),
         text_cell(trial.level ? tune::stage_name(trial.stage) : "failed"), figure_cell(trial.j_per_token),
         tail_cell(trial, &analysis::Latencies::ttft), tail_cell(trial, &analysis::Latencies::tpot),
         text_cell(trial.level ? trial.detail : trial.failure, trial.meets_targets ? Tone::good : Tone::warn)});
  }
  return table;
}

}  // namespace

Document tuning_report(const ReportedRun& run, const tune::Conclusion& conclusion) {
  const RunInfo& info = conclusion.info;
  const std::string mark = info.simulated ? " (simulated)" : "";
  Section verdict{"Verdict"};
  if (info.simulated) verdict.blocks.emplace_back(Remark{analysis::simulated_warning().message, Tone::warn});
  verdict.blocks.emplace_back(tuning_verdict(conclusion));
  if (const Facts facts = applying_facts(conclusion); !facts.entries.empty()) verdict.blocks.emplace_back(facts);
  for (const Warning& warning : conclusion.warnings) {
    if (warning.code == "level_not_valid" || warning.code == "run_to_run_unknown" || warning.code == "projected")
      verdict.blocks.emplace_back(Remark{warning.message, Tone::warn});
  }

  Section trials{"Trials"};
  std::vector<Chart> charts{trials_chart(conclusion, "TPOT", &analysis::Latencies::tpot, info.targets.tpot_ms),
                            trials_chart(conclusion, "TTFT", &analysis::Latencies::ttft, info.targets.ttft_ms)};
  if (info.targets.e2e_ms || charts.front().series.empty())
    charts.push_back(trials_chart(conclusion, "end-to-end time", &analysis::Latencies::e2e, info.targets.e2e_ms));
  for (Chart& chart : charts) {
    chart.title += mark;
    if (!chart.series.empty()) trials.blocks.emplace_back(chart);
  }
  DataTable table = trials_table(conclusion);
  table.title += mark;
  trials.blocks.emplace_back(table);

  Document document{.title = "Tuning " + printable(info.model, 120),
                    .subtitle = run.name,
                    .sections = {verdict, trials, deviations_section({run}, {}), provenance_section({run})}};
  std::erase_if(document.sections, [](const Section& section) { return section.blocks.empty(); });
  return document;
}

}  // namespace tokwatt::report
