#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/study.hpp"

// Is B really different from A? See docs/ci.md.
namespace tokwatt::analysis {

/// Every name that DiffRules::metrics may hold.
std::vector<std::string> diff_metric_names();

struct DiffRules {
  double min_effect = 0.02;  ///< the smallest relative change that matters
  std::vector<std::string> metrics{"j_per_token", "ttft_p50_ms", "tpot_p50_ms"};
};

/// Where a level of a diff was measured.
struct LevelOrigin {
  int source = 0;  ///< which of its side's recordings
  std::string settings_in_force_json = "{}";
  bool simulated = false;
};

/// One side's levels, from all of its runs. A repeat is a segment: levels with the same traffic on one start of a
/// server say nothing of how starts differ, so they count as one.
struct DiffSide {
  std::string name;
  std::vector<LevelResult> levels;
  std::vector<LevelOrigin> origins;  ///< as `levels`; a level with none is a repeat of its own

  void add(LevelResult level, const RunInfo& info, int source = 0);
};

enum class Finding { worse, better, equivalent, inconclusive };

const char* finding_name(Finding finding);

struct Comparison {
  Traffic traffic;
  std::string metric;
  int runs_a = 0;
  int runs_b = 0;
  double a = 0;  ///< geometric means over the runs
  double b = 0;
  std::optional<Interval> change;  ///< B / A - 1. All of a diff's intervals hold together, 95 % of the time.
  bool run_to_run_known = false;
  Finding finding = Finding::inconclusive;
  /// How the two sides' requests differ. If they do, the finding says nothing of the servers.
  std::vector<std::string> workload_differences = {};
};

struct Diff {
  DiffRules rules;
  std::string name_a;
  std::string name_b;
  std::vector<Comparison> comparisons;
  Disclosure disclosure;

  [[nodiscard]] bool any(Finding finding) const;
  /// Those of all the comparisons, each once.
  [[nodiscard]] std::vector<std::string> workload_differences() const;
  /// Whether a level or a metric was left out, because a side lacks it.
  [[nodiscard]] bool partial() const;
  [[nodiscard]] bool different() const { return any(Finding::worse) || any(Finding::better); }
};

/// Throws InputError for an unknown metric, or when the sides have nothing in common.
/// The caller adds the runs' own deviations, and whether any was simulated.
Diff diff(const DiffSide& a, const DiffSide& b, const DiffRules& rules = {});

/// As `diff`, but sides with nothing in common give no comparison, rather than an error.
Diff diff_of_any(const DiffSide& a, const DiffSide& b, const DiffRules& rules);

}  // namespace tokwatt::analysis
