#include "text/protocol_text.hpp"

#include "base/format.hpp"
#include "report/result_json.hpp"
#include "text/study_text.hpp"

namespace tokwatt::text {
namespace {

std::string protocol_text(const study::Protocol& protocol) {
  std::string text = formatted("Protocol {}\n  sha256 {}\n", printable(protocol.name), protocol.sha256);
  for (const std::string& line : protocol.hypotheses) text += formatted("  Hypothesis: {}\n", printable(line, 2000));
  for (const std::string& line : protocol.decision_rules) text += formatted("  Rule: {}\n", printable(line, 2000));
  return text;
}

std::string findings_text(const study::Findings& findings) {
  if (findings.window) return window_study_text(*findings.window);
  if (findings.thermal) return thermal_study_text(*findings.thermal);
  std::vector<std::string> texts;
  for (const analysis::Diff& diff : findings.diffs) texts.push_back(diff_text(diff));
  return joined(texts, "\n");
}

}  // namespace

std::string dry_run_text(const study::Protocol& protocol, const std::vector<study::Block>& blocks) {
  constexpr const char* row = "{:>4}  {:>6}  {:<6}  {:<40}  {}\n";
  std::string table = formatted(row, "cell", "repeat", "arm", "load", "time");
  int number = 0;
  for (const study::Block& block : blocks) {
    for (const run::LevelSpec& cell : block.cells) {
      const Level level{.traffic = {.rate = cell.load.rate, .concurrency = cell.load.concurrency}, .label = cell.label};
      table += formatted(row, ++number, block.repeat + 1, report::arm_name(cell.arm),
                         printable(analysis::level_name(level), 40), run::time_needed_text({cell}, 0));
    }
  }
  return formatted("{}\n{}\nGPU time: {}, and the drains and server starts.\n{}", protocol_text(protocol), table,
                   run::time_needed_text(cells_of(blocks), idle_s_of(blocks)),
                   protocol.shuffle ? "The order is drawn from the seed; pass --seed to fix it.\n" : "");
}

std::string conclusion_text(const study::Protocol& protocol, const std::string& registered_sha256,
                            const study::Findings& findings) {
  const std::string changed =
      registered_sha256 == protocol.sha256
          ? ""
          : formatted("  CHANGED since it was registered as {}\n", printable(registered_sha256.substr(0, 16)));
  return formatted("{}{}\n{}", protocol_text(protocol), changed, findings_text(findings));
}

}  // namespace tokwatt::text
