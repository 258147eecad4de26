#include <algorithm>
#include <set>

#include "analysis/conditions.hpp"
#include "base/format.hpp"
#include "report/cells.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

using analysis::LevelResult;
using Kind = Column::Kind;

DataTable conditions_table(const Runs& runs, const ReportedRun& run, const LevelResult& level) {
  DataTable table{.title = "Conditions at " + level_cell(runs, run, level.level).text,
                  .columns = {{"Condition", "", Kind::words}, {"Met", "", Kind::words}, {"Finding", "", Kind::prose}}};
  for (const analysis::Condition& condition : level.conditions) {
    table.rows.push_back({text_cell(spaced(condition.name)),
                          condition.met ? text_cell("yes", Tone::good) : text_cell("no", Tone::bad),
                          {.text = condition.detail, .detail = condition.remedy}});
  }
  for (const analysis::Unchecked& unchecked : level.unchecked) {
    table.rows.push_back(
        {text_cell(spaced(unchecked.name)), text_cell("not checked", Tone::warn), text_cell(unchecked.reason)});
  }
  table.folded = level.valid();
  table.note = formatted("{} of {} met", std::ranges::count_if(level.conditions, &analysis::Condition::met),
                         level.conditions.size());
  if (!level.unchecked.empty()) table.note += formatted(", and {} not checked", level.unchecked.size());
  return table;
}

/// What has to be disclosed, each thing once, however many analyses noticed it.
class Disclosures {
 public:
  void add(const std::string& source, const std::vector<analysis::Deviation>& deviations,
           const std::vector<Warning>& warnings, bool is_study) {
    for (const analysis::Deviation& one : deviations) add_row(source, one.time_s, one.code, one.message, is_study);
    for (const Warning& warning : warnings) add_row(source, std::nullopt, warning.code, warning.message, is_study);
  }

  [[nodiscard]] Block block() const {
    if (table_.rows.empty()) return Remark{"None were recorded."};
    return without_empty_columns(table_);
  }

 private:
  static constexpr std::size_t max_rows = 500;

  void add_row(const std::string& source, std::optional<double> time_s, const std::string& code,
               const std::string& message, bool is_study) {
    const bool repeated = !seen_.insert(message).second;
    if (repeated && (is_study || (source.empty() && !time_s))) return;
    if (table_.rows.size() == max_rows) {
      table_.note = formatted("The first {}; {} more are in the --json result.", max_rows, ++left_out_);
      return;
    }
    table_.rows.push_back({text_cell(source), number_cell(time_s),
                           text_cell(spaced(std::string(analysis::failure_name(code)))),
                           text_cell(printable(message, 2000))});
  }

  DataTable table_{
      .title = "Departures from the plan, and warnings",
      .columns = {{"Run", "", Kind::words}, {"Time", "s"}, {"Kind", "", Kind::words}, {"What", "", Kind::prose}}};
  std::set<std::string> seen_;
  int left_out_ = 0;
};

}  // namespace

Section checks_section(const Runs& runs) {
  Section section{"Conditions"};
  for (const ReportedRun& run : runs) {
    for (const LevelResult& level : run.result.levels) section.blocks.emplace_back(conditions_table(runs, run, level));
  }
  return section;
}

Section deviations_section(const Runs& runs, const study::Findings& studies) {
  Disclosures disclosures;
  const bool study = studies.window || studies.thermal;
  for (const ReportedRun& run : runs) {
    // A level's warnings are about measuring it, which a study does not.
    disclosures.add(runs.size() > 1 ? run.name : "", run.result.deviations,
                    study ? std::vector<Warning>{} : run.result.warnings, false);
  }
  const auto add = [&](const analysis::Disclosure& one) { disclosures.add("", one.deviations, one.warnings, true); };
  if (studies.window) add(studies.window->disclosure);
  if (studies.thermal) add(studies.thermal->disclosure);
  for (const analysis::Diff& diff : studies.diffs) add(diff.disclosure);
  return {"Deviations", {disclosures.block()}};
}

}  // namespace tokwatt::report
