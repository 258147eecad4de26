#include "base/format.hpp"
#include "report/cells.hpp"
#include "report/prediction.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

using analysis::Latency;
using analysis::LevelResult;
using Kind = Column::Kind;

void add_comparison(DataTable& table, const Cell& name, const LevelResult& level,
                    const calibrate::PredictedLevel& predicted) {
  std::vector<Cell> measured_row{name, text_cell(level.valid() ? "measured" : "measured, not valid")};
  std::vector<Cell> predicted_row{name, text_cell("predicted")};
  for (const Pair& pair : pairs_of(level, predicted)) {
    measured_row.push_back(number_cell(pair.measured));
    Cell& cell = predicted_row.emplace_back(number_cell(pair.predicted));
    if (pair.error()) cell.detail = percent_cell(pair.error(), true).text + " %";
    cell.detail_value = percent_cell(pair.error()).value;
  }
  for (Column& column : table.columns) column.detail_label = "error (%)";
  table.rows.push_back(std::move(measured_row));
  table.rows.push_back(std::move(predicted_row));
}

void add_limit(DataTable& table, const Cell& name, const LevelResult& level,
               const calibrate::PredictedLevel& predicted) {
  const std::optional<double> tpot_ms = latency_cell(level.service.latency.tpot, &Latency::mean).value;
  const std::optional<double> reached = share_of_limit(level, predicted);
  const Cell bound = text_cell(predicted.bound.empty() ? "unknown" : predicted.bound);
  table.rows.push_back(
      {name, number_cell(tpot_ms), number_cell(predicted.hardware_limit_tpot_ms), percent_cell(reached), bound});
}

std::string modelled_as(const analysis::RunResult& result, const calibrate::Prediction& prediction) {
  std::vector<std::string> sentences;
  for (std::size_t at = 0; at < prediction.levels.size(); ++at) {
    const std::optional<calibrate::PredictedLevel>& predicted = prediction.levels[at];
    if (!predicted || predicted->deployment == prediction.deployment) continue;
    const std::string sentence =
        printable(result.levels[at].level.label, 40) + " is modelled as " + predicted->deployment + ".";
    if (std::ranges::count(sentences, sentence) == 0) sentences.push_back(sentence);
  }
  return sentences.empty() ? "Modelled as " + prediction.deployment + "." : joined(sentences, " ");
}

}  // namespace

Section prediction_section(const Runs& runs) {
  DataTable comparison{.title = "The planner beside the measurement",
                       .note = "The small figure is the prediction's error.",
                       .columns = {{"Level", "", Kind::words},
                                   {"Figure", "", Kind::words},
                                   {"Per token", "mean, ms"},
                                   {"First token", "mean, ms"},
                                   {"Output", "tok/s"},
                                   {"Power", "W"},
                                   {"Energy", "J/token"}}};
  DataTable limits{.title = "Distance from the hardware's limit",
                   .note = "The limit is the time per token at the datasheet's bandwidth and FLOPs, with no overhead.",
                   .columns = {{"Level", "", Kind::words},
                               {"Measured", "ms per token"},
                               {"Limit", "ms per token"},
                               {"Reached", "% of the limit's speed"},
                               {"Limited by", "", Kind::prose}}};
  std::vector<Remark> remarks;
  for (const ReportedRun& run : runs) {
    const calibrate::Prediction& prediction = run.prediction;
    const std::string whose = runs.size() > 1 ? run.name + ": " : "";
    if (!prediction.deployment.empty()) comparison.note += " " + whose + modelled_as(run.result, prediction);
    for (const std::string& remark : prediction.remarks) remarks.push_back({whose + remark});
    for (std::size_t at = 0; at < prediction.levels.size(); ++at) {
      const std::optional<calibrate::PredictedLevel>& predicted = prediction.levels[at];
      if (!predicted) continue;
      const LevelResult& level = run.result.levels[at];
      add_comparison(comparison, level_cell(runs, run, level.level), level, *predicted);
      add_limit(limits, level_cell(runs, run, level.level), level, *predicted);
    }
  }
  Section section{"Predicted and measured"};
  if (!comparison.rows.empty()) section.blocks = {without_empty_columns(comparison), limits};
  section.blocks.insert(section.blocks.end(), remarks.begin(), remarks.end());
  return section;
}

}  // namespace tokwatt::report
