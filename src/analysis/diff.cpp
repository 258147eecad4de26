#include "analysis/diff.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "analysis/caveats.hpp"
#include "analysis/repeats.hpp"
#include "analysis/student.hpp"
#include "base/format.hpp"
#include "recording/segments.hpp"

namespace tokwatt::analysis {
namespace {

void disclose_levels(const DiffSide& side, Disclosure& disclosure) {
  for (const LevelResult& level : side.levels) {
    if (has_projected_energy(level)) {
      disclosure.warnings.push_back(
          {"projected", formatted("In {}, the J/token of {} is PROJECTED from its first minute.", printable(side.name),
                                  traffic_name(level.level.traffic))});
    }
    for (const Condition& condition : level.conditions) {
      if (condition.met) continue;
      disclosure.valid = false;
      disclosure.warnings.push_back(
          {"level_not_valid", formatted("In {}, {} is not valid: {}.", printable(side.name),
                                        traffic_name(level.level.traffic), condition.detail)});
    }
  }
}

Finding finding_of(const Interval& change, double min_effect, bool higher_is_better) {
  if ((change.low > 0 || change.high < 0) && std::abs(change.value) >= min_effect) {
    return (change.value > 0) == higher_is_better ? Finding::better : Finding::worse;
  }
  return change.low > -min_effect && change.high < min_effect ? Finding::equivalent : Finding::inconclusive;
}

struct Pairing {
  Traffic traffic;
  Metric metric;
  MetricRuns a;
  MetricRuns b;
  std::vector<std::string> workload_differences;
};

Comparison compare(const Pairing& pairing, double level, double min_effect) {
  const auto& [traffic, metric, a, b, differences] = pairing;
  Comparison comparison{.traffic = traffic,
                        .metric = metric.name,
                        .runs_a = static_cast<int>(a.count()),
                        .runs_b = static_cast<int>(b.count()),
                        .a = std::exp(a.mean_log()),
                        .b = std::exp(b.mean_log()),
                        .run_to_run_known = a.count() + b.count() > 2,
                        .workload_differences = differences};
  const std::optional<double> margin = widest_margin(errors_of_change(a, b), level);
  if (!margin) return comparison;
  const double shift = std::log(comparison.b / comparison.a);
  comparison.change = {std::expm1(shift), std::expm1(shift - *margin), std::expm1(std::min(shift + *margin, 700.0))};
  comparison.finding = finding_of(*comparison.change, min_effect, metric.higher_is_better);
  return comparison;
}

/// Every level of `repeats` against the first of `reference`. Each subject is named once.
std::vector<std::string> warn_of_other_workloads(Disclosure& disclosure, const Traffic& traffic,
                                                 const Repeats& reference, const Repeats& repeats,
                                                 const std::string& whose) {
  std::set<std::string> said;
  std::vector<std::string> texts;
  for (const auto& [segment, levels] : repeats) {
    for (const MeasuredLevel& level : levels) {
      for (const WorkloadDifference& difference : workload_differences(reference.begin()->second.front(), level)) {
        if (!said.insert(difference.subject).second) continue;
        texts.push_back(difference.text);
        disclosure.warnings.push_back({"workloads_differ", formatted("At {}, {} requests differ in {}.",
                                                                     traffic_name(traffic), whose, difference.text)});
      }
    }
  }
  return texts;
}

std::vector<Pairing> pair_up(const DiffSide& a, const DiffSide& b, const DiffRules& rules, Disclosure& disclosure) {
  std::vector<Metric> metrics;
  for (const std::string& name : rules.metrics) metrics.push_back(metric_named(name));
  disclose_levels(a, disclosure);
  disclose_levels(b, disclosure);
  std::vector<Pairing> pairings;
  for (const auto& [traffic, of_a, of_b] : paired_loads(a, b)) {
    if (of_a.empty() || of_b.empty()) {
      disclosure.warnings.push_back(
          {"level_unmatched", formatted("{} is on one side only, and is left out.", traffic_name(traffic))});
      continue;
    }
    const auto differences = warn_of_other_workloads(disclosure, traffic, of_a, of_b, "the two sides'");
    warn_of_other_workloads(disclosure, traffic, of_a, of_a, "side A's own");
    warn_of_other_workloads(disclosure, traffic, of_b, of_b, "side B's own");
    for (const Metric& metric : metrics) {
      Pairing pairing{traffic, metric, runs_of(of_a, metric), runs_of(of_b, metric), differences};
      if (pairing.a.logs.empty() || pairing.b.logs.empty()) {
        disclosure.warnings.push_back(
            {"metric_unknown", formatted("At {}, a side has no {}.", traffic_name(traffic), metric.name)});
      } else {
        pairings.push_back(std::move(pairing));
      }
    }
  }
  return pairings;
}

}  // namespace

void DiffSide::add(LevelResult level, const RunInfo& info, int source) {
  origins.push_back({source, recording::segment_for(info, level.level).settings_in_force_json, info.simulated});
  levels.push_back(std::move(level));
}

std::vector<std::string> diff_metric_names() {
  std::vector<std::string> names;
  for (const Metric& metric : all_metrics()) names.push_back(metric.name);
  return names;
}

const char* finding_name(Finding finding) {
  return std::array{"worse", "better", "equivalent", "inconclusive"}.at(static_cast<std::size_t>(finding));
}

bool Diff::any(Finding finding) const { return std::ranges::count(comparisons, finding, &Comparison::finding) > 0; }

std::vector<std::string> Diff::workload_differences() const {
  std::vector<std::string> all;
  for (const Comparison& comparison : comparisons) {
    for (const std::string& difference : comparison.workload_differences) {
      if (std::ranges::count(all, difference) == 0) all.push_back(difference);
    }
  }
  return all;
}

bool Diff::partial() const {
  return std::ranges::any_of(disclosure.warnings, [](const Warning& warning) {
    return warning.code == "level_unmatched" || warning.code == "metric_unknown";
  });
}

Diff diff_of_any(const DiffSide& a, const DiffSide& b, const DiffRules& rules) {
  Diff result{.rules = rules, .name_a = a.name, .name_b = b.name};
  if (rules.metrics == DiffRules().metrics && std::ranges::all_of(a.levels, &LevelResult::embeddings))
    result.rules.metrics = {"j_per_input_token", "e2e_p50_ms"};
  const std::vector<Pairing> pairings = pair_up(a, b, result.rules, result.disclosure);
  if (pairings.empty()) return result;
  // Bonferroni: the more comparisons, the surer each must be, so that equal servers differ at most one time in twenty.
  const double level = 1 - (1 - confidence) / static_cast<double>(pairings.size());
  for (const Pairing& pairing : pairings) result.comparisons.push_back(compare(pairing, level, rules.min_effect));
  if (std::ranges::any_of(result.comparisons, [](const Comparison& one) { return !one.run_to_run_known; })) {
    result.disclosure.warnings.push_back(
        {"run_to_run_unknown",
         "With one run a side, run-to-run variation is unknown: the intervals hold only each run's own noise, "
         "and a host can move by a few percent. Take three interleaved runs a side."});
  }
  return result;
}

Diff diff(const DiffSide& a, const DiffSide& b, const DiffRules& rules) {
  Diff result = diff_of_any(a, b, rules);
  if (!result.comparisons.empty()) return result;
  throw InputError(
      "the two sides have no level and metric in common. Measure both at the same rates or concurrencies.");
}

}  // namespace tokwatt::analysis
