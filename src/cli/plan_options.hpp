#pragma once

#include <vector>

#include "cli/command.hpp"
#include "planner/search/resolve.hpp"

namespace tokwatt::cli {

/// --rate and --concurrency, for a command that takes several.
struct LoadLists {
  std::optional<std::string> rates;
  std::optional<std::string> concurrencies;

  /// The request at each load. Throws InputError.
  [[nodiscard]] std::vector<planner::Question> questions(const planner::Question& request) const;
};

/// Adds the flags of `plan`, but for the topics and keys that the command has no use for.
void add_plan_flags(Command& command, planner::Question& request, const std::vector<planner::Topic>& except = {},
                    LoadLists* loads = nullptr, const std::vector<std::string_view>& except_keys = {});

/// With the files that the flags name, a trace among them.
planner::Inputs plan_inputs(const planner::Question& request);

}  // namespace tokwatt::cli
