#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/diff.hpp"
#include "analysis/requirement.hpp"

// Whether requirements are shown to hold. Each must pass on its own 95 % interval, so a gate of several passes wrongly
// no more often than one does, and unlike a diff's findings they need no joint widening.
namespace tokwatt::analysis {

enum class Decision { passed, failed, undecided };

const char* decision_name(Decision decision);

/// One requirement at one load.
struct Check {
  std::string requirement;
  std::optional<Traffic> traffic;
  std::string label;  ///< its level's, in a run that compares servers
  Decision decision = Decision::failed;
  enum class Kind { absolute, change, share } kind = Kind::absolute;
  std::optional<Figure> figure;  ///< the metric, B / A - 1, or the share of requests within the targets
  std::optional<int> more_runs;  ///< that would decide it, if the figure stays as it is; for a change, on each side
  std::string detail;            ///< why it did not pass

  /// With its load: "targets at 10 req/s".
  [[nodiscard]] std::string name() const;
};

using Checks = std::vector<Check>;

bool all_passed(const Checks& checks);

/// At each level. No requirement may be relative.
Checks check_run(const std::vector<Requirement>& requirements, const RunResult& run);

/// At each load. Absolute limits and `targets` are B's. `disclosure` is that of the sides' diff, with their runs' own.
Checks check_diff(const std::vector<Requirement>& requirements, const DiffSide& a, const DiffSide& b,
                  const Disclosure& disclosure);

}  // namespace tokwatt::analysis
