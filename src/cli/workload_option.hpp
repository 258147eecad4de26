#pragma once

#include <optional>
#include <string>

#include "cli/command.hpp"
#include "planner/search/question.hpp"
#include "run/patch.hpp"
#include "watch/seen_workload.hpp"

namespace tokwatt::cli {

/// --workload FILE, which `watch --save-workload` wrote. It sets only what no other flag has.
class WorkloadOption {
 public:
  enum class Rate { mean, peak };

  void add_to(Command& command);
  void fill(run::RunPatch& patch) const;
  /// Of the file, if there is one.
  [[nodiscard]] std::optional<double> peak_rate() const;
  void fill(planner::Question& question, Rate rate) const;

 private:
  /// The file is read once, on first use.
  [[nodiscard]] const watch::SeenWorkload& contents() const;

  std::optional<std::string> file_;
  mutable std::optional<watch::SeenWorkload> contents_;
};

}  // namespace tokwatt::cli
