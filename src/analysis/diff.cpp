#include "analysis/diff.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "analysis/caveats.hpp"
#include "analysis/student.hpp"
#include "analysis/workload_difference.hpp"
#include "base/format.hpp"
#include "recording/segments.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

/// The levels of one traffic, by the source and segment that they are of.
using Repeats = std::map<std::pair<int, int>, std::vector<MeasuredLevel>>;
using TrafficKey = std::pair<std::optional<double>, std::optional<int>>;

struct Metric {
  std::string name;
  std::function<std::optional<Figure>(const LevelResult&)> of;
  bool higher_is_better = false;
};

std::optional<Figure> j_per_token(const LevelResult& level) {
  return level.energy ? level.energy->published() : std::nullopt;
}

std::optional<Figure> j_per_input_token(const LevelResult& level) {
  return level.energy ? level.energy->published_per_input_token() : std::nullopt;
}

std::optional<Figure> j_per_request(const LevelResult& level) {
  return level.energy ? level.energy->published_per_request() : std::nullopt;
}

std::optional<Figure> j_per_turn(const LevelResult& level) {
  return level.conversations ? j_per_request(level) : std::nullopt;
}

std::optional<Figure> j_per_conversation(const LevelResult& level) {
  if (!level.conversations || !level.conversations->j_per_conversation) return std::nullopt;
  const std::optional<Interval>& at_rate = level.conversations->j_per_conversation_at_rate;
  return Figure{at_rate ? at_rate->value : *level.conversations->j_per_conversation, at_rate};
}

std::vector<Metric> all_metrics() {
  std::vector<Metric> metrics{
      {"j_per_token", j_per_token},
      {"j_per_input_token", j_per_input_token},
      {"j_per_request", j_per_request},
      {"j_per_turn", j_per_turn},
      {"j_per_conversation", j_per_conversation},
      {"output_tokens_per_s", [](const LevelResult& level) { return level.service.output_tokens_per_s; }, true}};
  for (const auto& latency : {std::pair{"ttft", &Latencies::ttft},
                              {"tpot", &Latencies::tpot},
                              {"itl", &Latencies::itl},
                              {"e2e", &Latencies::e2e}}) {
    for (const auto& statistic :
         {std::pair{"mean", &Latency::mean}, {"p50", &Latency::p50}, {"p90", &Latency::p90}, {"p99", &Latency::p99}}) {
      metrics.push_back(
          {formatted("{}_{}_ms", latency.first, statistic.first), [latency, statistic](const LevelResult& level) {
             const std::optional<Latency>& summary = level.service.latency.*latency.second;
             return summary ? std::optional((*summary).*statistic.second) : std::nullopt;
           }});
    }
  }
  return metrics;
}

Metric metric_named(const std::string& name) {
  for (const Metric& metric : all_metrics()) {
    if (metric.name == name) return metric;
  }
  throw InputError(
      formatted("there is no metric '{}'. Choose from {}.", printable(name), joined(diff_metric_names(), ", ")));
}

std::map<TrafficKey, Repeats> by_traffic(const DiffSide& side, Disclosure& disclosure) {
  std::map<TrafficKey, Repeats> groups;
  for (int at = 0; at < std::ssize(side.levels); ++at) {
    const LevelResult& level = side.levels[at];
    const LevelOrigin origin = at < std::ssize(side.origins) ? side.origins[at] : LevelOrigin{.source = -1 - at};
    if (!level.windows.empty()) {
      Repeats& repeats = groups[{level.level.traffic.rate, level.level.traffic.concurrency}];
      repeats[{origin.source, level.level.segment}].push_back({&level, origin.settings_in_force_json});
    }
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
  return groups;
}

/// One side's runs of one metric, as logarithms, so that a difference is a ratio.
struct Runs {
  std::vector<double> logs;
  /// The error of their mean that each run's own interval implies. Unknown if one has none.
  std::optional<stats::StandardError> own_error;

  [[nodiscard]] double count() const { return static_cast<double>(logs.size()); }
  [[nodiscard]] double squares() const { return stats::sample_variance(logs).value_or(0) * (count() - 1); }
  [[nodiscard]] stats::StandardError scatter_error() const {
    return {std::sqrt(*stats::sample_variance(logs) / count()), count() - 1};
  }
};

Runs runs_of(const Repeats& repeats, const Metric& metric) {
  // A run's own interval rests on up to ten batches.
  constexpr double own_freedom = 9;
  Runs runs;
  double squares = 0;
  bool all_have_intervals = true;
  for (const auto& [segment, levels] : repeats) {
    std::vector<double> logs;
    std::vector<double> errors;
    for (const MeasuredLevel& level : levels) {
      const std::optional<Figure> figure = metric.of(*level.result);
      if (!figure || figure->value <= 0) continue;
      logs.push_back(std::log(figure->value));
      all_have_intervals = all_have_intervals && figure->interval;
      if (figure->interval) errors.push_back(figure->interval->relative_half_width() / half_width({1, own_freedom}));
    }
    if (logs.empty()) continue;
    runs.logs.push_back(*stats::mean(logs));
    // Levels in a row share their drift, so their mean is taken to be no surer than one of them.
    squares += std::pow(stats::mean(errors).value_or(0), 2);
  }
  if (all_have_intervals && !runs.logs.empty())
    runs.own_error = {std::sqrt(squares) / runs.count(), own_freedom * runs.count()};
  return runs;
}

/// Student's margin, from the scatter between runs. A side with one run is taken to scatter as the other does.
std::optional<double> run_to_run_margin(const Runs& a, const Runs& b, double level) {
  const double freedom = a.count() + b.count() - 2;
  if (freedom < 1) return std::nullopt;
  const double variance = (a.squares() + b.squares()) / freedom;
  const double pooled = half_width({std::sqrt(variance / a.count() + variance / b.count()), freedom}, level);
  if (a.count() == b.count() || std::min(a.count(), b.count()) < 2) return pooled;
  // Pooling fails if the side with fewer runs scatters more, and Welch's margin if its few happen to agree.
  return std::max(pooled, half_width(combined(a.scatter_error(), b.scatter_error()), level));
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
  Runs a;
  Runs b;
};

Comparison compare(const Pairing& pairing, double level, double min_effect) {
  const auto& [traffic, metric, a, b] = pairing;
  std::optional<double> margin = run_to_run_margin(a, b, level);
  Comparison comparison{traffic,
                        metric.name,
                        static_cast<int>(a.count()),
                        static_cast<int>(b.count()),
                        std::exp(*stats::mean(a.logs)),
                        std::exp(*stats::mean(b.logs)),
                        std::nullopt,
                        margin.has_value()};
  // Runs that happen to agree closely, or share a seed, are no surer than their own intervals.
  if (a.own_error && b.own_error)
    margin = std::max(margin.value_or(0), half_width(combined(*a.own_error, *b.own_error), level));
  if (!margin) return comparison;
  const double shift = std::log(comparison.b / comparison.a);
  comparison.change = {std::expm1(shift), std::expm1(shift - *margin), std::expm1(std::min(shift + *margin, 700.0))};
  comparison.finding = finding_of(*comparison.change, min_effect, metric.higher_is_better);
  return comparison;
}

/// Every level of `repeats` against `first`. Each subject is named once.
void warn_of_other_workloads(Disclosure& disclosure, const Traffic& traffic, const MeasuredLevel& first,
                             const Repeats& repeats, const std::string& whose) {
  std::set<std::string> said;
  for (const auto& [segment, levels] : repeats) {
    for (const MeasuredLevel& level : levels) {
      for (const WorkloadDifference& difference : workload_differences(first, level)) {
        if (!said.insert(difference.subject).second) continue;
        disclosure.warnings.push_back({"workloads_differ", formatted("At {}, {} requests differ in {}.",
                                                                     traffic_name(traffic), whose, difference.text)});
      }
    }
  }
}

std::vector<Pairing> pair_up(const DiffSide& a, const DiffSide& b, const DiffRules& rules, Disclosure& disclosure) {
  std::vector<Metric> metrics;
  for (const std::string& name : rules.metrics) metrics.push_back(metric_named(name));
  std::map<TrafficKey, std::pair<Repeats, Repeats>> groups;
  for (auto& [key, repeats] : by_traffic(a, disclosure)) groups[key].first = std::move(repeats);
  for (auto& [key, repeats] : by_traffic(b, disclosure)) groups[key].second = std::move(repeats);
  std::vector<Pairing> pairings;
  for (const auto& [key, sides] : groups) {
    const auto first_of = [](const Repeats& repeats) { return repeats.begin()->second.front(); };
    const Traffic traffic = first_of(sides.first.empty() ? sides.second : sides.first).result->level.traffic;
    if (sides.first.empty() || sides.second.empty()) {
      disclosure.warnings.push_back(
          {"level_unmatched", formatted("{} is on one side only, and is left out.", traffic_name(traffic))});
      continue;
    }
    warn_of_other_workloads(disclosure, traffic, first_of(sides.first), sides.second, "the two sides'");
    warn_of_other_workloads(disclosure, traffic, first_of(sides.first), sides.first, "side A's own");
    warn_of_other_workloads(disclosure, traffic, first_of(sides.second), sides.second, "side B's own");
    for (const Metric& metric : metrics) {
      Pairing pairing{traffic, metric, runs_of(sides.first, metric), runs_of(sides.second, metric)};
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
  origins.push_back({source, recording::segment_for(info, level.level).settings_in_force_json});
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

bool Diff::partial() const {
  return std::ranges::any_of(disclosure.warnings, [](const Warning& warning) {
    return warning.code == "level_unmatched" || warning.code == "metric_unknown";
  });
}

Diff diff(const DiffSide& a, const DiffSide& b, const DiffRules& rules) {
  Diff result{.rules = rules, .name_a = a.name, .name_b = b.name};
  if (rules.metrics == DiffRules().metrics && std::ranges::all_of(a.levels, &LevelResult::embeddings))
    result.rules.metrics = {"j_per_input_token", "e2e_p50_ms"};
  const std::vector<Pairing> pairings = pair_up(a, b, result.rules, result.disclosure);
  if (pairings.empty()) {
    throw InputError(
        "the two sides have no level and metric in common. Measure both at the same rates or concurrencies.");
  }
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

}  // namespace tokwatt::analysis
