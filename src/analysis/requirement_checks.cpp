#include "analysis/requirement_checks.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "analysis/repeats.hpp"
#include "analysis/student.hpp"
#include "base/format.hpp"

namespace tokwatt::analysis {
namespace {

constexpr int most_further_runs = 10'000;

/// A figure from `runs` runs, and the interval that it would have from `growth` times as many.
struct Evidence {
  double value = 0;
  double runs = 1;
  std::function<std::optional<Interval>(double growth)> interval;
};

Evidence evidence_of_level(const Figure& figure) {
  return {figure.value, 1, [own = figure.interval](double growth) -> std::optional<Interval> {
            if (!own) return std::nullopt;
            const auto nearer = [&](double end) { return std::lerp(own->value, end, 1 / std::sqrt(growth)); };
            return Interval{own->value, nearer(own->low), nearer(own->high)};
          }};
}

/// `less` is 1 for a change, and 0 for a mean.
Evidence evidence_of_logs(double log, const ErrorEstimates& errors, double runs, double less) {
  const auto plain = [less](double of) { return std::exp(std::min(of, 700.0)) - less; };
  return {plain(log), runs, [=](double growth) -> std::optional<Interval> {
            const std::optional<double> margin = widest_margin(errors, confidence, growth);
            if (!margin) return std::nullopt;
            return Interval{plain(log), plain(log - *margin), plain(log + *margin)};
          }};
}

std::optional<Evidence> evidence_for(const Requirement& requirement, const PairedLoad& load) {
  const Metric metric = metric_named(requirement.metric);
  const MetricRuns a = runs_of(load.a, metric);
  const MetricRuns b = runs_of(load.b, metric);
  // A run that lacks the figure may be the very one that would have failed.
  if (b.logs.size() < std::max<std::size_t>(1, load.b.size())) return std::nullopt;
  if (requirement.relative) {
    if (a.logs.size() < std::max<std::size_t>(1, load.a.size())) return std::nullopt;
    return evidence_of_logs(b.mean_log() - a.mean_log(), errors_of_change(a, b), std::min(a.count(), b.count()), 1);
  }
  const std::vector<MeasuredLevel>& first = load.b.begin()->second;
  if (load.b.size() == 1 && first.size() == 1) return evidence_of_level(*metric.of(*first.front().result));
  return evidence_of_logs(b.mean_log(), errors_of_mean(b), b.count(), 0);
}

Decision decision_on(const Requirement& requirement, const Interval& interval) {
  const auto within = [&](double end) {
    return requirement.at_most ? end <= requirement.limit : end >= requirement.limit;
  };
  if (within(interval.low) != within(interval.high)) return Decision::undecided;
  return within(interval.low) ? Decision::passed : Decision::failed;
}

std::optional<int> runs_to_decide(const Requirement& requirement, const Evidence& evidence) {
  const auto undecided = [&](int more) {
    return decision_on(requirement, *evidence.interval(1 + more / evidence.runs)) == Decision::undecided;
  };
  if (undecided(most_further_runs)) return std::nullopt;
  int too_few = 0;
  int enough = most_further_runs;
  while (enough - too_few > 1) {
    const int middle = (too_few + enough) / 2;
    (undecided(middle) ? too_few : enough) = middle;
  }
  return enough;
}

std::string undecided_detail(const Requirement& requirement, std::optional<int> more_runs, bool in_diff) {
  if (!more_runs) {
    return formatted("The figure is so near the limit that {} more runs would not decide it. Leave more room.",
                     most_further_runs);
  }
  return formatted(
      "The limit lies inside the interval. If the figure stays as it is, about {} more run{}{} would decide it{}.",
      *more_runs, more_runs == 1 ? "" : "s",
      requirement.relative ? " a side"
      : in_diff            ? " of B"
                           : "",
      in_diff ? "" : formatted(", or one that measures {} times as long", *more_runs + 1));
}

void check_limit(Check& check, const Requirement& requirement, const PairedLoad& load, bool in_diff) {
  check.kind = requirement.relative ? Check::Kind::change : Check::Kind::absolute;
  const std::optional<Evidence> evidence = evidence_for(requirement, load);
  if (!evidence) {
    check.detail = formatted("A run has no {}.", requirement.metric);
    return;
  }
  check.figure = {evidence->value, evidence->interval(1)};
  if (!check.figure->interval) {
    check.decision = Decision::undecided;
    check.detail =
        "The run has too few requests or seconds to give this figure an interval. Measure for longer, or give `tokwatt "
        "diff` three runs a side.";
    return;
  }
  check.decision = decision_on(requirement, *check.figure->interval);
  if (check.decision == Decision::failed) check.detail = "The whole interval is beyond the limit.";
  if (check.decision != Decision::undecided) return;
  check.more_runs = runs_to_decide(requirement, *evidence);
  check.detail = undecided_detail(requirement, check.more_runs, in_diff);
}

/// The share that --attainment asks for is itself the allowance for chance, so every run must simply reach it.
void check_targets(Check& check, const Repeats& repeats) {
  check.kind = Check::Kind::share;
  double lowest = 1;
  bool met = !repeats.empty();
  for (const auto& [segment, levels] : repeats) {
    for (const MeasuredLevel& level : levels) {
      const std::optional<Goodput>& goodput = level.result->service.goodput;
      if (!goodput) {
        check.detail = "A run has no targets. Give them, as in --goodput ttft:500 tpot:50.";
        return;
      }
      lowest = std::min(lowest, goodput->attainment);
      met = met && goodput->met;
    }
  }
  if (!repeats.empty()) check.figure = {lowest};
  check.decision = met ? Decision::passed : Decision::failed;
  if (!met) check.detail = "Too few requests were within the latency targets.";
}

/// Any of `bars` fails every check.
Checks check_loads(const std::vector<Requirement>& requirements, const std::vector<PairedLoad>& loads,
                   const std::vector<std::string>& bars, bool in_diff) {
  Checks checks;
  for (const Requirement& requirement : requirements) {
    if (loads.empty()) checks.push_back({.requirement = requirement.text, .detail = "No level was measured."});
    for (const PairedLoad& load : loads) {
      Check& check = checks.emplace_back(Check{.requirement = requirement.text, .traffic = load.traffic});
      requirement.is_targets() ? check_targets(check, load.b) : check_limit(check, requirement, load, in_diff);
      if (bars.empty()) continue;
      check.decision = Decision::failed;
      check.more_runs.reset();
      check.detail = joined(bars, " ");
    }
  }
  return checks;
}

constexpr const char* not_valid_bar = "A run is not valid.";

}  // namespace

const char* decision_name(Decision decision) {
  return std::array{"passed", "failed", "undecided"}.at(static_cast<std::size_t>(decision));
}

std::string Check::name() const {
  return traffic ? requirement + " at " + level_name({.traffic = *traffic, .label = label}) : requirement;
}

bool all_passed(const Checks& checks) {
  return std::ranges::count(checks, Decision::passed, &Check::decision) == std::ssize(checks);
}

Checks check_run(const std::vector<Requirement>& requirements, const RunResult& run) {
  std::vector<PairedLoad> loads;
  for (const LevelResult& level : run.levels) {
    loads.push_back({.traffic = level.level.traffic});
    loads.back().b[{}].push_back({&level});
  }
  std::vector<std::string> bars;
  if (!run.valid()) bars.emplace_back(not_valid_bar);
  Checks checks = check_loads(requirements, loads, bars, false);
  for (std::size_t at = 0; at < checks.size() && !loads.empty(); ++at)
    checks[at].label = run.levels[at % loads.size()].level.label;
  return checks;
}

Checks check_diff(const std::vector<Requirement>& requirements, const DiffSide& a, const DiffSide& b,
                  const Disclosure& disclosure) {
  std::vector<std::string> bars;
  if (!disclosure.valid) bars.emplace_back(not_valid_bar);
  const std::set<std::string> barring{"workloads_differ", "level_unmatched", "levels_missing", "run_on_both_sides"};
  for (const Warning& warning : disclosure.warnings) {
    if (barring.contains(warning.code)) bars.push_back(warning.message);
  }
  std::set<bool> simulated;
  for (const DiffSide* side : {&a, &b}) {
    for (const LevelOrigin& origin : side->origins) simulated.insert(origin.simulated);
  }
  if (simulated.size() > 1) bars.emplace_back("Some of the runs are simulated, and some are real.");
  return check_loads(requirements, paired_loads(a, b), bars, true);
}

}  // namespace tokwatt::analysis
