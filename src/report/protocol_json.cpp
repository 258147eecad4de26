#include "report/protocol_json.hpp"

#include "base/json.hpp"
#include "report/result_json.hpp"
#include "report/study_json.hpp"
#include "run/settings.hpp"

namespace tokwatt::report {
namespace {

Json protocol_json(const study::Protocol& protocol) {
  return {{"name", protocol.name},
          {"sha256", protocol.sha256},
          {"hypotheses", protocol.hypotheses},
          {"decision_rules", protocol.decision_rules}};
}

Json findings_json(const study::Findings& findings) {
  if (findings.window) return window_study_json(*findings.window);
  if (findings.thermal) return thermal_study_json(*findings.thermal);
  Json json;
  for (const analysis::Diff& diff : findings.diffs) json["diffs"].push_back(diff_json(diff));
  const analysis::Disclosure& disclosure = findings.diffs.front().disclosure;
  json["simulated"] = disclosure.simulated;
  json["deviations"] = deviations_json(disclosure.deviations);
  return json;
}

}  // namespace

Json dry_run_json(const study::Protocol& protocol, const std::vector<study::Block>& blocks) {
  Json cells = Json::array();
  for (const study::Block& block : blocks) {
    for (const run::LevelSpec& cell : block.cells) {
      cells.push_back({{"server", cell.label.empty() ? Json() : Json(cell.label)},
                       {"repeat", block.repeat + 1},
                       {"arm", arm_name(cell.arm)},
                       {"rate", cell.load.rate},
                       {"concurrency", cell.load.concurrency},
                       {"plan", run::phases_json(cell)}});
    }
  }
  const run::TimeNeeded needed = run::time_needed(cells_of(blocks)).value();
  return {{"protocol", protocol_json(protocol)},
          {"cells", cells},
          {"gpu_time_s", needed.least_s + idle_s_of(blocks)},
          {"gpu_time_at_most_s", needed.most_s + idle_s_of(blocks)}};
}

Json conclusion_json(const study::Protocol& protocol, const std::string& registered_sha256,
                     const study::Findings& findings) {
  Json json = findings_json(findings);
  json["protocol"] = protocol_json(protocol);
  json["protocol"]["registered_sha256"] = registered_sha256;
  return json;
}

}  // namespace tokwatt::report
