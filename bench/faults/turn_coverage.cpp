// How often the interval on J/turn holds the truth, over seeded simulated runs: turn_coverage [RUNS [FIRST-SEED
// [LOAD]]]
#include <array>
#include <cstdio>
#include <map>

#include "analysis/level.hpp"
#include "base/format.hpp"
#include "base/text_table.hpp"
#include "faults/trial.hpp"
#include "stats/summary.hpp"

namespace tokwatt::faults {
namespace {

constexpr std::array windows_s{60.0, 180.0, 720.0};
constexpr double truth_s = 60'000;
constexpr double least_coverage = 0.92;

struct Tally {
  double covered = 0;
  std::vector<double> half_widths;
  std::vector<double> errors;
  std::map<std::string, int> failures;

  void add(const analysis::LevelResult& result, double truth) {
    for (const analysis::Condition& condition : result.conditions) {
      if (!condition.met) ++failures[condition.name];
    }
    const std::optional<analysis::Interval>& interval = result.conversations.value().j_per_turn_at_rate;
    if (!interval) return;
    covered += interval->low <= truth && truth <= interval->high ? 1 : 0;
    half_widths.push_back(interval->relative_half_width());
    errors.push_back(interval->value / truth - 1);
  }

  [[nodiscard]] double coverage() const { return covered / static_cast<double>(errors.size()); }

  [[nodiscard]] TextRow row(const std::string& load, double window_s) const {
    std::vector<std::string> failed;
    for (const auto& [name, count] : failures) failed.push_back(formatted("{} {}", name, count));
    return {load,
            figure_text(window_s),
            std::to_string(errors.size()),
            formatted("{:.1f}", 100 * coverage()),
            figure_text(100 * stats::percentile(half_widths, 0.5).value_or(NAN)),
            formatted("{:+.2f}", 100 * stats::mean(errors).value_or(NAN)),
            joined(failed, ", ")};
  }
};

std::array<Tally, windows_s.size()> tallies_of(const Job& job, int runs, std::uint64_t first_seed) {
  const double truth = steady_j_per_token(job, truth_s) * Setting{.job = &job}.workload().output.mean();
  std::array<Tally, windows_s.size()> tallies;
  for (int run = 0; run < runs; ++run) {
    const LevelData data = recorded({.job = &job, .seed = first_seed + run}, {});
    const double from_s = data.level.windows.front().from_s;
    for (std::size_t at = 0; at < windows_s.size(); ++at)
      tallies.at(at).add(analysis::analyze_level(data, {}, Span{from_s, from_s + windows_s.at(at)}), truth);
  }
  return tallies;
}

}  // namespace
}  // namespace tokwatt::faults

int main(int count, char** words) {
  using namespace tokwatt;
  using namespace faults;
  const int runs = count > 1 ? std::stoi(words[1]) : 100;
  const std::uint64_t first_seed = count > 2 ? std::stoull(words[2]) : 1'000'000;
  std::vector<TextRow> table{
      {"Load (simulated)", "Window s", "Intervals", "Coverage %", "Half-width %", "Bias %", "Not valid"}};
  bool met = true;
  for (const Job& job : conversation_jobs()) {
    if (count > 3 && !job.name.starts_with(words[3])) continue;
    const auto tallies = tallies_of(job, runs, first_seed);
    for (std::size_t at = 0; at < windows_s.size(); ++at) {
      table.push_back(tallies.at(at).row(job.name, windows_s.at(at)));
      met = met && (tallies.at(at).errors.empty() || tallies.at(at).coverage() >= least_coverage);
    }
  }
  std::fputs(text_table(table, "lrrrrrl").c_str(), stdout);
  return met ? 0 : 1;
}
