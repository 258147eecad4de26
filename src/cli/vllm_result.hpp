#pragma once

#include "analysis/result.hpp"
#include "cli/command.hpp"
#include "cli/overwrite.hpp"
#include "recording/recording.hpp"
#include "report/vllm_json.hpp"

namespace tokwatt::cli {

/// The flags with which `vllm bench serve` saves its result, and the files that they ask for.
class VllmResultFiles {
 public:
  void add_to(Command& command);
  /// Throws InputError for a bad value. Call it before `save`.
  void check();
  [[nodiscard]] const Overwrite& overwrite() const { return overwrite_; }
  /// One result for each level, if any was asked for.
  void save(const recording::Recording& recording, const analysis::RunResult& result, bool quiet) const;

 private:
  bool save_ = false;
  bool append_ = false;
  std::string folder_ = ".";
  std::optional<std::string> name_;
  std::string metrics_ = "ttft,tpot,itl";
  std::string percentiles_ = "99";
  std::vector<std::string> metadata_;
  report::VllmChoices choices_;
  Overwrite overwrite_;
};

}  // namespace tokwatt::cli
