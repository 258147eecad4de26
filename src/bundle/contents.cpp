#include "bundle/contents.hpp"

#include "analysis/run.hpp"
#include "base/json.hpp"
#include "bundle/repeat_command.hpp"
#include "bundle/zip.hpp"
#include "report/command_json.hpp"
#include "report/protocol_json.hpp"
#include "report/result_json.hpp"
#include "report/tune_json.hpp"
#include "run/sha256.hpp"

namespace tokwatt::bundle {

std::map<std::string, Json> derive_documents(const std::filesystem::path& root, Contents& contents) {
  std::map<std::string, Json> documents;
  for (BundledRun& run : contents.runs) {
    const auto recording = recording::open_recording(root / run.folder);
    const analysis::RunResult result = analysis::analyze_recording(*recording);
    const RunInfo& info = result.info;
    const std::string protocol_file = run.folder + "/protocol.json";
    const std::optional<tune::Conclusion> tuned = tune::conclude(*recording);
    run = {run.folder, info.model, tuned ? tuned->stands() : result.valid(), info.simulated,
           repeat_command(info, protocol_file)};
    documents[run.folder + "/result.json"] = report::json_document(report::result_json(result), result.warnings);
    if (const std::optional<study::Protocol> protocol = study::registered_protocol(info)) {
      documents[protocol_file] = parse_json(protocol->registered_json, "the run's protocol");
      documents[run.folder + "/study.json"] = report::json_document(
          report::conclusion_json(*protocol, protocol->sha256, study::registered_findings(*recording, result)), {});
    }
    if (tuned)
      documents[run.folder + "/tune.json"] = report::json_document(report::tuning_json(*tuned), tuned->warnings);
  }
  documents[manifest_name] = {{"format", "tokwatt-bundle"},
                              {"version", bundle_format},
                              {"tokwatt_version", contents.tokwatt_version},
                              {"redacted", contents.redacted},
                              {"runs", runs_json(contents.runs)}};
  return documents;
}

Json runs_json(const std::vector<BundledRun>& runs) {
  Json list = Json::array();
  for (const BundledRun& run : runs) {
    list.push_back({{"folder", run.folder},
                    {"model", run.model.empty() ? Json() : Json(run.model)},
                    {"valid", run.valid},
                    {"simulated", run.simulated},
                    {"command", run.command}});
  }
  return list;
}

std::map<std::string, std::string> hashes_of(const std::filesystem::path& root) {
  std::map<std::string, std::string> hashes;
  for (const std::string& name : files_under(root)) {
    if (name != hashes_name) hashes[name] = run::sha256_of_file(root / name);
  }
  return hashes;
}

}  // namespace tokwatt::bundle
