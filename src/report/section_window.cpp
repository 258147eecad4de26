#include "base/format.hpp"
#include "report/cells.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

using analysis::Variability;
using analysis::WindowRate;
using analysis::WindowStudy;
using Kind = Column::Kind;

std::string row_name(const Runs& runs, const WindowRate& rate) {
  return with_source(runs, rate.source, analysis::level_name(rate.level));
}

Chart variability_chart(const Runs& runs, const WindowStudy& study) {
  Chart chart{
      .title = "Variability against window length",
      .note = formatted("How much J/token varies between a window's {} parts (CoV: standard deviation over mean), "
                        "averaged over every placement of the window in the recording.",
                        study.rules.sub_windows),
      .x = {"Window", "s", "log", study.rules.durations_s},
      .y = {"Mean CoV", ""},
      .rules = {{"y", study.rules.tolerance, formatted("tolerance {:g}", study.rules.tolerance)}}};
  int colour = 0;
  for (const WindowRate& rate : study.rates) {
    Series series{.label = row_name(runs, rate), .colour = colour++};
    for (const Variability& duration : rate.durations) series.add(duration.seconds, cov_cell(duration.mean_cov));
    if (rate.floor_s) chart.rules.push_back({"x", *rate.floor_s, "floor, " + series.label, true});
    chart.series.push_back(std::move(series));
  }
  return chart;
}

DataTable variability_table(const Runs& runs, const WindowStudy& study) {
  DataTable table{
      .title = "Mean CoV by window length",
      .note = "The floor, in green, is the shortest window that is stable. The small figure is the worst placement.",
      .columns = {{"Level", "", Kind::words}}};
  for (const double seconds : study.rules.durations_s)
    table.columns.push_back({.label = formatted("{:g} s", seconds), .detail_label = "worst placement"});
  table.columns.push_back({"Floor", "s"});
  table.columns.push_back({"Every placement", "passes from, s"});
  for (const WindowRate& rate : study.rates) {
    std::vector<Cell>& row = table.rows.emplace_back(1, text_cell(row_name(runs, rate)));
    for (const Variability& duration : rate.durations) {
      Cell& cell = row.emplace_back(cov_cell(duration.mean_cov));
      if (duration.max_cov) cell.detail = cov_cell(duration.max_cov).text;
      cell.detail_value = duration.max_cov;
      if (rate.floor_s == duration.seconds) cell.tone = Tone::good;
    }
    row.resize(table.columns.size() - 2, number_cell(std::nullopt));
    row.push_back(number_cell(rate.floor_s));
    row.push_back(number_cell(rate.robust_floor_s));
  }
  return table;
}

DataTable operating_points(const Runs& runs, const WindowStudy& study) {
  DataTable table{.title = "Operating points",
                  .columns = {{"Level", "", Kind::words},
                              {"Achieved", "req/s"},
                              {"Output", "tok/s"},
                              {"Latency", "p50, s"},
                              {"Power", "W"},
                              {"Energy", "J/token"},
                              {"Power's rise", "s"},
                              {"Captured", "s"}}};
  for (const WindowRate& rate : study.rates) {
    table.rows.push_back({text_cell(row_name(runs, rate)), number_cell(rate.point.achieved_rate),
                          number_cell(rate.point.output_tokens_per_s), number_cell(rate.point.p50_latency_s),
                          number_cell(rate.point.mean_power_w), number_cell(rate.point.j_per_token),
                          number_cell(rate.rise_s), number_cell(rate.span.seconds())});
  }
  return table;
}

}  // namespace

Verdict window_verdict(const Runs& runs, const WindowStudy& study) {
  std::vector<std::string> unstable;
  std::vector<std::string> slowest;
  for (const WindowRate& rate : study.rates) {
    if (!rate.floor_s) unstable.push_back(row_name(runs, rate));
    if (rate.floor_s == study.window_s) slowest.push_back(row_name(runs, rate));
  }
  Verdict verdict{.tone = Tone::warn,
                  .word = "No floor",
                  .title = formatted("No window length that was captured is stable at {}", joined(unstable, " or ")),
                  .note = "Capture for longer, or leave out the sparsest rate.",
                  .figures = {{"Window", "s", number_cell(study.window_s)},
                              {"Ramp", "s", number_cell(study.ramp_s)},
                              {"Tolerance", "CoV", cov_cell(study.rules.tolerance)}}};
  if (study.window_s) {
    verdict.tone = study.borderline ? Tone::warn : Tone::good;
    verdict.word = study.borderline ? "Borderline" : "Floor found";
    verdict.title = formatted("J/token is stable in windows of {:g} s at every rate studied", *study.window_s);
    verdict.note = study.borderline
                       ? "But only just: some windows of that length are not, or their mean is near the tolerance. "
                       : "";
    if (slowest.size() < study.rates.size())
      verdict.note += formatted("The length is set by {}. ", joined(slowest, " and "));
    verdict.note += formatted(
        fmt::runtime(!study.consecutive_passed   ? "No capture is long enough to compare {} consecutive windows."
                     : *study.consecutive_passed ? "{} consecutive windows agree within the tolerance."
                                                 : "{} consecutive windows do not agree within the tolerance."),
        study.rules.consecutive_windows);
  }
  return unless_invalid(std::move(verdict), study.disclosure);
}

Section window_section(const Runs& runs, const WindowStudy& study) {
  return {"Window study",
          {variability_chart(runs, study), variability_table(runs, study), operating_points(runs, study)}};
}

}  // namespace tokwatt::report
