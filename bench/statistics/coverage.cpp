// How often the intervals hold the truth, over seeded simulated runs: coverage [RUNS [FIRST-SEED [SCENARIO]]]
#include <cstdio>
#include <string>

#include "analysis/gate.hpp"
#include "base/format.hpp"
#include "base/text_table.hpp"
#include "stats/summary.hpp"
#include "support/protocol_replay.hpp"
#include "support/simulated_level.hpp"

namespace tokwatt {
namespace {

constexpr double ramp_s = 30;
constexpr double latest_gate_s = 400;

struct Case {
  std::string name;
  support::Scenario scenario;
  /// Where the floor on time already gives 2 %: one that it does not, so that the stopping rule is at work.
  std::optional<double> tight_precision;
};

std::vector<Case> cases() {
  return {{"low load", {.rate = 2}},
          {"near saturation", {.rate = 42}, 0.005},
          {"power-capped", {.rate = 14, .gpu = {.power_limit_w = 520}}, 0.005},
          {"drifting 0 C", {.rate = 10}, 0.005},
          {"drifting 1 C", {.rate = 10, .gpu = {.ambient_wander_c = 1}}},
          {"drifting 3 C", {.rate = 10, .gpu = {.ambient_wander_c = 3}}},
          {"drifting 3 C, leaky", {.rate = 10, .gpu = {.leakage_w_per_c = 1.33, .ambient_wander_c = 3}}},
          {"variable-length", {.rate = 10, .output_spread = 0.9}, 0.005},
          {"closed loop", {.concurrency = 16, .output_spread = 0.9}, 0.005}};
}

class Tally {
 public:
  void add(const std::optional<analysis::Interval>& interval, Span span, double truth) {
    if (!interval) return;
    covered_ += support::holds(*interval, truth) ? 1 : 0;
    half_widths_.push_back(interval->relative_half_width());
    seconds_.push_back(span.seconds());
  }

  [[nodiscard]] TextRow row(const std::string& scenario, const std::string& rule) const {
    return {scenario,
            rule,
            std::to_string(seconds_.size()),
            formatted("{:.1f}", 100 * covered_ / static_cast<double>(seconds_.size())),
            figure_text(100 * stats::percentile(half_widths_, 0.5).value_or(NAN)),
            figure_text(stats::percentile(seconds_, 0.5))};
  }

 private:
  double covered_ = 0;
  std::vector<double> half_widths_;
  std::vector<double> seconds_;
};

std::vector<TextRow> rows_of(Case one, int runs, std::uint64_t first_seed) {
  const std::vector<double> windows_s{30, 180, 720};
  std::vector<double> precisions{0.02};
  if (one.tight_precision) precisions.push_back(*one.tight_precision);
  const double truth = support::true_j_per_token(one.scenario, 200'000);
  one.scenario.seconds = latest_gate_s + ramp_s + windows_s.back();
  std::vector<Tally> fixed(windows_s.size());
  std::vector<Tally> stopped(precisions.size());
  for (int run = 0; run < runs; ++run) {
    const LevelData data = support::simulated_level(one.scenario, first_seed + run);
    const double gate_s = analysis::read_gate(data, {.timeout_s = latest_gate_s, .kind = GateKind::load_adjusted})
                              .opened_s.value_or(latest_gate_s);
    for (std::size_t at = 0; at < windows_s.size(); ++at) {
      const Span span{gate_s + ramp_s, gate_s + ramp_s + windows_s[at]};
      fixed[at].add(support::at_rate(data, span), span, truth);
    }
    for (std::size_t at = 0; at < precisions.size(); ++at) {
      const Span span = support::span_to_precision(data, gate_s, {.half_width = precisions[at]});
      stopped[at].add(support::at_rate(data, span, {.precision = precisions[at]}), span, truth);
    }
  }
  std::vector<TextRow> rows;
  for (std::size_t at = 0; at < windows_s.size(); ++at)
    rows.push_back(fixed[at].row(one.name, formatted("{:g} s", windows_s[at])));
  for (std::size_t at = 0; at < precisions.size(); ++at)
    rows.push_back(stopped[at].row(one.name, formatted("--precision {:g}%", 100 * precisions[at])));
  return rows;
}

}  // namespace
}  // namespace tokwatt

int main(int count, char** words) {
  using namespace tokwatt;
  const int runs = count > 1 ? std::stoi(words[1]) : 300;
  const std::uint64_t first_seed = count > 2 ? std::stoull(words[2]) : 1'000'000;
  std::vector<TextRow> table{{"Scenario (simulated)", "Rule", "Intervals", "Coverage %", "Half-width %", "Time s"}};
  for (const Case& one : cases()) {
    if (count > 3 && !one.name.starts_with(words[3])) continue;
    for (TextRow& row : rows_of(one, runs, first_seed)) table.push_back(std::move(row));
  }
  std::fputs(text_table(table, "llrrrr").c_str(), stdout);
}
