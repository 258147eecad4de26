#include <algorithm>

#include "base/format.hpp"
#include "report/cells.hpp"
#include "report/checks.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

Section requirements_section(const analysis::Checks& checks) {
  using analysis::Decision;
  if (checks.empty()) return {};
  DataTable table{
      .title = formatted("{} of {} passed", std::ranges::count(checks, Decision::passed, &analysis::Check::decision),
                         checks.size()),
      .columns = {
          {"Requirement", "", Column::Kind::words}, {"Figure", "95 % interval"}, {"Outcome", "", Column::Kind::words}}};
  for (const analysis::Check& check : checks) {
    Cell outcome =
        text_cell(decision_name(check.decision), check.decision == Decision::passed ? Tone::good : Tone::bad);
    outcome.detail = check.detail;
    table.rows.push_back({text_cell(check.name()), text_cell(check_figure(check)), outcome});
  }
  return {"Requirements", {table}};
}

std::string comment_of(const analysis::Checks& checks, const Section& figures, bool simulated,
                       const std::vector<Warning>& warnings) {
  Section remarks{"Warnings"};
  for (const Warning& warning : warnings) remarks.blocks.emplace_back(Remark{warning.message});
  const char* outcome = checks.empty() ? "" : analysis::all_passed(checks) ? ": passed" : ": NOT PASSED";
  return markdown_of({.title = formatted("tokwatt{}{}", outcome, simulated ? " (simulated)" : ""),
                      .sections = {requirements_section(checks), figures, remarks}});
}

}  // namespace

std::string check_figure(const analysis::Check& check) {
  if (!check.figure) return "-";
  const auto& [value, interval] = *check.figure;
  if (check.kind == analysis::Check::Kind::share) return formatted("{:.2f}% of requests", 100 * value);
  const bool change = check.kind == analysis::Check::Kind::change;
  const auto spelt = [&](double end) {
    return end > 1e9 ? "any" : change ? formatted("{:+.2f}", 100 * end) : rounded_text(end, 4);
  };
  return spelt(value) + (change ? "%" : "") +
         (interval ? formatted(" ({} to {})", spelt(interval->low), spelt(interval->high)) : "");
}

std::string run_comment(const analysis::RunResult& result, const analysis::Checks& checks) {
  const Runs runs{ReportedRun{.result = result}};
  Section figures{"Result", {run_verdict(runs.front(), false)}};
  const std::vector<Block> results = results_section(runs).blocks;
  const auto summary =
      std::ranges::find_if(results, [](const Block& block) { return std::holds_alternative<DataTable>(block); });
  if (summary != results.end()) figures.blocks.push_back(*summary);
  return comment_of(checks, figures, result.info.simulated, result.warnings);
}

std::string diff_comment(const analysis::Diff& diff, const analysis::Checks& checks) {
  Section figures;
  if (!diff.comparisons.empty()) {
    analysis::Diff lettered = diff;
    lettered.name_a = "A";
    lettered.name_b = "B";
    figures = diff_section({lettered});
    figures.blocks.insert(figures.blocks.begin(), diff_verdict(lettered));
  }
  figures.title = "Comparison";
  figures.blocks.emplace_back(Facts{"Runs", {{"A", diff.name_a}, {"B", diff.name_b}}});
  return comment_of(checks, figures, diff.disclosure.simulated, diff.disclosure.warnings);
}

}  // namespace tokwatt::report
