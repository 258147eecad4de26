#pragma once

#include "analysis/requirement_checks.hpp"
#include "cli/command.hpp"
#include "cli/overwrite.hpp"

namespace tokwatt::cli {

/// --require, --markdown and --junit, for measure, analyze and diff.
struct GateOptions {
  enum class Subject { one_run, two_sides };

  std::vector<std::string> written;
  std::vector<analysis::Requirement> requirements;  ///< filled by `prepare`
  bool markdown = false;
  std::optional<std::string> junit;
  Overwrite overwrite;  ///< the command adds its --force, which other files may share

  /// Call it after --json is added.
  void add_to(Command& command);
  /// Refuses what is wrong with the flags, before any time is spent.
  void prepare(Subject subject);

  void save_junit(const analysis::Checks& checks, bool valid) const;
  void save_junit(const analysis::RunResult& result) const;
};

}  // namespace tokwatt::cli
