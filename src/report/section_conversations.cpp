#include "analysis/caveats.hpp"
#include "base/format.hpp"
#include "report/cells.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

Cell joules_cell(const std::optional<analysis::Interval>& at_rate, std::optional<double> seen) {
  return at_rate ? interval_cell(at_rate) : number_cell(seen);
}

std::vector<Cell> conversation_cells(Cell name, const analysis::ConversationFigures& figures) {
  using analysis::Latency;
  return {std::move(name),
          joules_cell(figures.j_per_turn_at_rate, figures.j_per_turn),
          joules_cell(figures.j_per_conversation_at_rate, figures.j_per_conversation),
          number_cell(figures.turns_per_conversation),
          latency_cell(figures.first_ttft, &Latency::p50),
          latency_cell(figures.first_ttft, &Latency::p99),
          latency_cell(figures.later_ttft, &Latency::p50),
          latency_cell(figures.later_ttft, &Latency::p99),
          number_cell(static_cast<double>(figures.completed)),
          number_cell(static_cast<double>(figures.outgrown + figures.failed))};
}

std::vector<Cell> turn_cells(Cell name, const analysis::TurnFigures& turns) {
  return {std::move(name),
          text_cell(turns.name()),
          number_cell(static_cast<double>(turns.requests)),
          number_cell(turns.input_tokens),
          percent_cell(turns.cached_share),
          number_cell(turns.ttft_p50_ms)};
}

}  // namespace

std::vector<DataTable> conversation_tables(const Runs& runs) {
  DataTable whole{.title = "Conversations",
                  .note = formatted("Energy is at the offered load where it has a 95 % interval, and otherwise as it "
                                    "happened. {}",
                                    analysis::sensor_caveat),
                  .columns = {{"Level", "", Column::Kind::words},
                              {"Per turn", "J"},
                              {"Per conversation", "J"},
                              {"Turns", "mean"},
                              {"First turn's TTFT", "p50, ms"},
                              {"First turn's TTFT", "p99, ms"},
                              {"Later TTFT", "p50, ms"},
                              {"Later TTFT", "p99, ms"},
                              {"Completed", "conversations"},
                              {"Ended early", "conversations"}}};
  DataTable by_turn{.title = "By turn",
                    .note = "Of the turns that succeeded.",
                    .columns = {{"Level", "", Column::Kind::words},
                                {"Turn", "", Column::Kind::words},
                                {"Requests"},
                                {"Prompt", "tokens"},
                                {"Cached", "% of prompt"},
                                {"First token", "p50, ms"}},
                    .folded = true};
  for (const ReportedRun& run : runs) {
    for (const analysis::LevelResult& level : run.result.levels) {
      if (!level.conversations) continue;
      const Cell name = level_cell(runs, run, level.level);
      whole.rows.push_back(conversation_cells(name, *level.conversations));
      for (const analysis::TurnFigures& turns : level.conversations->by_turn)
        by_turn.rows.push_back(turn_cells(name, turns));
    }
  }
  return {without_empty_columns(std::move(whole)), without_empty_columns(std::move(by_turn))};
}

}  // namespace tokwatt::report
