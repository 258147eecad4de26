#pragma once

#include "cli/command.hpp"
#include "recording/recording.hpp"

namespace tokwatt::cli {

/// Targets and prices to apply in place of those that a run recorded. The run itself is not changed.
struct TermsOptions {
  run::RunPatch given;

  void add_targets_to(Command& command);
  void add_prices_to(Command& command);
  [[nodiscard]] std::unique_ptr<recording::Recording> applied_to(std::unique_ptr<recording::Recording> source) const;
};

}  // namespace tokwatt::cli
