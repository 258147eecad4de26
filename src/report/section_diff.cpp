#include <algorithm>

#include "analysis/caveats.hpp"
#include "base/format.hpp"
#include "report/cells.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

using analysis::Comparison;
using analysis::Diff;
using Outcome = analysis::Finding;
using Kind = Column::Kind;

Tone tone_of(Outcome outcome) {
  if (outcome == Outcome::inconclusive) return Tone::warn;
  return outcome == Outcome::worse ? Tone::bad : Tone::good;
}

DataTable changes_table(const Diff& diff) {
  const std::string a = printable(diff.name_a, 40);
  const std::string b = printable(diff.name_b, 40);
  DataTable table{.title = formatted("{} against {}", b, a),
                  .note = "Geometric means over the runs. The intervals all hold together, 95 % of the time.",
                  .columns = {{"Load", "", Kind::words},
                              {"Figure", "", Kind::words},
                              {"Runs", "", Kind::words},
                              {a},
                              {b},
                              {"Change", "%"},
                              {"Finding", "", Kind::words}}};
  table.note += formatted(" {}", analysis::sensor_caveat);
  if (analysis::rests_on_projection(diff)) table.note += formatted(" {}", analysis::projection_caveat);
  for (const Comparison& one : diff.comparisons) {
    table.rows.push_back({text_cell(analysis::traffic_name(one.traffic)), text_cell(one.metric),
                          text_cell(formatted("{} and {}", one.runs_a, one.runs_b)), number_cell(one.a),
                          number_cell(one.b), change_cell(one.change),
                          one.workload_differences.empty()
                              ? text_cell(analysis::finding_name(one.finding), tone_of(one.finding))
                              : text_cell("other work", Tone::warn)});
  }
  return table;
}

}  // namespace

Verdict diff_verdict(const Diff& diff) {
  const std::string a = printable(diff.name_a, 40);
  const std::string b = printable(diff.name_b, 40);
  const double effect = 100 * diff.rules.min_effect;
  Verdict verdict{
      .tone = Tone::good, .word = "Equivalent", .title = formatted("{} is within {:g} % of {}", b, effect, a)};
  if (const std::vector<std::string> differences = diff.workload_differences(); !differences.empty()) {
    verdict = {.tone = Tone::warn,
               .word = "Other work",
               .title = formatted("{} and {} were not given the same requests", a, b),
               .note = formatted("They differ in {}. ", joined(differences, ", and in "))};
  } else if (diff.different()) {
    verdict.tone = diff.any(Outcome::worse) ? Tone::warn : Tone::good;
    verdict.word = !diff.any(Outcome::worse) ? "Better" : diff.any(Outcome::better) ? "Mixed" : "Worse";
    verdict.title = formatted("{} differs from {} by {:g} % or more", b, a, effect);
  } else if (diff.any(Outcome::inconclusive)) {
    verdict = {.tone = Tone::warn,
               .word = "Inconclusive",
               .title = formatted("{} was not shown to differ from {}", b, a),
               .note = formatted("A difference of {:g} % is not ruled out: more runs would tell. ", effect)};
  }
  if (!std::ranges::all_of(diff.comparisons, &Comparison::run_to_run_known)) {
    verdict.note += "With one run a side, run-to-run variation is unknown.";
  }
  return unless_invalid(std::move(verdict), diff.disclosure);
}

Section diff_section(const std::vector<Diff>& diffs) {
  Section section{"Comparison"};
  for (const Diff& diff : diffs) section.blocks.emplace_back(changes_table(diff));
  return section;
}

}  // namespace tokwatt::report
