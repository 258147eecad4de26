#include "faults/campaign.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"

namespace tokwatt::faults {
namespace {

constexpr double tolerated_error = 0.03;

Score score_of(double value, const std::optional<analysis::Interval>& interval, double truth) {
  return {value / truth - 1, interval && interval->low <= truth && truth <= interval->high};
}

std::string score_text(const std::optional<Score>& score) {
  if (!score) return "none";
  return formatted("{:+.1f} % {}", 100 * score->error, score->in_interval ? "inside" : "outside");
}

/// A fault of the counter needs a sensor that has one.
bool applies(const KindInfo& info, const Setting& setting) {
  return setting.has_counter() || !info.name.starts_with("counter");
}

bool is_unlucky(const Run& run, const Run& fault_free) {
  constexpr double same_within = 0.01;
  return run.setting.job->level.load.rate && run.is_wrong() && !run.seen->is_wrong() && fault_free.published &&
         std::abs(run.published->error - fault_free.published->error) <= same_within;
}

}  // namespace

bool Score::is_off() const { return std::abs(error) > tolerated_error; }

std::string Run::story() const {
  const auto info = std::ranges::find(kinds, fault.kind, &KindInfo::kind);
  std::string text =
      formatted("seed {}, {}, sensor {}", setting.seed, setting.job->name, static_cast<int>(setting.sensor));
  if (!result.windows.empty())
    text += formatted(", {:.0f} to {:.0f} s", result.measured().from_s, result.measured().to_s);
  if (info != kinds.end()) {
    text += formatted("; {}, size {:.3g}, {:.1f} to {:.1f} s", info->name, fault.sign * fault.size, fault.span.from_s,
                      fault.span.to_s);
  }
  text += formatted("; seen {}, published {}", score_text(seen), score_text(published));
  for (const analysis::Condition& condition : result.conditions) {
    if (!condition.met) text += formatted("; {}: {}", condition.name, condition.detail);
  }
  return text;
}

std::vector<Run> Campaign::round(std::uint64_t seed, int faults) {
  const Setting setting = draw_setting(jobs()[seed % jobs().size()], seed);
  std::vector<Run> runs{{setting, {}, measure(setting, {})}};
  const Span windows = runs.front().result.measured();
  stats::Random random(stats::mix_seed(seed, 2));
  for (std::uint64_t turn = seed * faults; std::ssize(runs) <= faults; ++turn) {
    const KindInfo& info = kinds[turn % kinds.size()];
    if (!applies(info, setting)) continue;
    const Fault fault = draw_fault(info, {windows.from_s - setting.job->level.ramp_s, windows.to_s}, random);
    runs.push_back({setting, fault, measure(setting, fault)});
  }
  score(runs);
  for (Run& run : runs) run.unlucky = is_unlucky(run, runs.front());
  return runs;
}

Run Campaign::with_lasting_fault(std::uint64_t seed) {
  std::vector<KindInfo> silent;
  std::ranges::copy_if(kinds, std::back_inserter(silent), &KindInfo::only_by_change);
  const Setting setting = draw_setting(jobs()[seed % jobs().size()], seed);
  stats::Random random(stats::mix_seed(seed, 3));
  Fault fault = draw_fault(silent[seed % silent.size()], {0, 1}, random);
  fault.span = {-10, 1e6};
  return with_fault(setting, fault);
}

Run Campaign::with_fault(const Setting& setting, const Fault& fault) {
  std::vector<Run> runs{{setting, fault, measure(setting, fault)}};
  score(runs);
  return runs.front();
}

void Campaign::score(std::vector<Run>& runs) {
  const Setting& setting = runs.front().setting;
  const auto has_figure = [](const Run& run) { return run.result.energy && run.result.energy->j_per_token; };
  double until_s = 0;
  for (const Run& run : runs) until_s = std::max(until_s, has_figure(run) ? run.result.measured().to_s : 0);
  const Truth twin = twin_of(setting, until_s);
  const Job& job = *setting.job;
  if (job.level.load.rate && !steady_j_per_token_.contains(&job))
    steady_j_per_token_[&job] = steady_j_per_token(job, steady_s_);
  for (Run& run : runs) {
    if (!has_figure(run)) continue;
    const analysis::Energy& energy = *run.result.energy;
    const double truth = twin.j_per_token(run.result.measured());
    run.seen = score_of(energy.j_per_token->value, energy.j_per_token->interval, truth);
    run.published = run.seen;
    if (const std::optional<analysis::Interval>& at_rate = energy.at_rate.j_per_token)
      run.published = score_of(at_rate->value, at_rate, job.level.load.rate ? steady_j_per_token_[&job] : truth);
  }
}

}  // namespace tokwatt::faults
