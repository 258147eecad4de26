#include "tune/conclusion.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/diff.hpp"
#include "analysis/run.hpp"
#include "analysis/student.hpp"
#include "base/format.hpp"
#include "recording/segments.hpp"
#include "stats/summary.hpp"
#include "tune/confirmation.hpp"

namespace tokwatt::tune {
namespace {

using analysis::Figure;
using analysis::Interval;

constexpr double kwh_a_year_per_w = 365.25 * 24 / 1000;

/// The geometric mean. Its interval is the wider of what the runs' scatter and their own intervals give.
std::optional<Figure> energy_over(const Runs& runs) {
  if (runs.size() == 1) return runs.front()->j_per_token;
  std::vector<double> logs;
  double squares = 0;
  for (const Trial* run : runs) {
    if (!run->j_per_token || run->j_per_token->value <= 0) return std::nullopt;
    logs.push_back(std::log(run->j_per_token->value));
    if (run->j_per_token->interval) squares += std::pow(run->j_per_token->interval->relative_half_width(), 2);
  }
  const auto count = static_cast<double>(logs.size());
  const double margin = std::max(std::sqrt(squares) / count,
                                 analysis::half_width({std::sqrt(*stats::sample_variance(logs) / count), count - 1}));
  const double value = std::exp(*stats::mean(logs));
  return Figure{value, Interval{value, value * std::exp(-margin), value * std::exp(margin)}};
}

std::optional<double> limit_in_force_w(const Segment& segment) {
  std::optional<double> limit_w;
  for (const Device& device : segment.devices) {
    if (!is_metered_gpu(device)) continue;
    if (!device.power_limit_w || (limit_w && limit_w != device.power_limit_w)) return std::nullopt;
    limit_w = device.power_limit_w;
  }
  return limit_w;
}

Measured measured_in(const Runs& runs, const Conclusion& conclusion) {
  std::vector<double> ttfts_ms;
  std::vector<double> tpots_ms;
  std::vector<double> rates;
  for (const Trial* run : runs) {
    const analysis::ServingFigures& service = run->level->service;
    if (service.latency.ttft) ttfts_ms.push_back(service.latency.ttft->p99.value);
    if (service.latency.tpot) tpots_ms.push_back(service.latency.tpot->p99.value);
    if (run->level->embeddings && service.input_tokens_per_s) rates.push_back(*service.input_tokens_per_s);
    if (!run->level->embeddings && service.output_tokens_per_s) rates.push_back(service.output_tokens_per_s->value);
  }
  const Trial& first = *runs.front();
  return {.candidate = first.candidate,
          .power_limit_w = conclusion.limit_w_of(first),
          .meets_targets = can_meet_targets(runs, conclusion.info.targets),
          .attainment = attainment_of(runs),
          .j_per_token = energy_over(runs),
          .ttft_p99_ms = stats::mean(ttfts_ms),
          .tpot_p99_ms = stats::mean(tpots_ms),
          .tokens_per_s = stats::mean(rates),
          .confirming_runs = first.stage == Stage::confirm ? static_cast<int>(runs.size()) : 0};
}

/// Each kind once, since the runs are alike.
void add_run_warnings(std::vector<Warning>& warnings, const Runs& runs) {
  for (const Trial* run : runs) {
    for (const Warning& warning : run->level->warnings) {
      if (std::ranges::count(warnings, warning.code, &Warning::code) == 0)
        warnings.push_back({warning.code, formatted("In a confirming run: {}.", warning.message)});
    }
  }
}

/// Returns whether every run was valid.
bool add_saving(Conclusion& conclusion, const Attempt& attempt) {
  analysis::DiffSide baseline{.name = "the baseline"};
  analysis::DiffSide finalist{.name = "the finalist"};
  for (const Trial* run : attempt.of_baseline) baseline.add(*run->level, conclusion.info);
  for (const Trial* run : attempt.of_finalist) finalist.add(*run->level, conclusion.info);
  for (const Runs* runs : {&attempt.of_baseline, &attempt.of_finalist}) add_run_warnings(conclusion.warnings, *runs);
  const char* metric = baseline.levels.front().embeddings ? "j_per_input_token" : "j_per_token";
  try {
    const analysis::Diff diff = analysis::diff(baseline, finalist, {.min_effect = 0, .metrics = {metric}});
    std::ranges::copy(diff.disclosure.warnings, std::back_inserter(conclusion.warnings));
    if (const std::optional<Interval>& change = diff.comparisons.front().change)
      conclusion.saving = {-change->value, -change->high, -change->low};
    return diff.disclosure.valid;
  } catch (const InputError&) {
    conclusion.warnings.push_back({"metric_unknown", "The confirming runs gave no J/token to compare."});
    return false;
  }
}

Yearly yearly_of(const Conclusion& conclusion) {
  const double baseline_w = conclusion.baseline->j_per_token->value * conclusion.baseline->tokens_per_s.value();
  Yearly yearly{conclusion.saving->scaled(baseline_w * kwh_a_year_per_w)};
  if (conclusion.info.price_per_kwh) yearly.money = yearly.kwh.scaled(*conclusion.info.price_per_kwh);
  if (conclusion.info.co2_g_per_kwh) yearly.co2_kg = yearly.kwh.scaled(*conclusion.info.co2_g_per_kwh / 1000);
  return yearly;
}

Verdict judge_attempt(Conclusion& conclusion, const Attempt& attempt) {
  Measured& finalist = conclusion.finalist.emplace(measured_in(attempt.of_finalist, conclusion));
  finalist.meets_targets = finalist.meets_targets && !attempt.server_failed;
  if (!attempt.of_baseline.empty()) conclusion.baseline = measured_in(attempt.of_baseline, conclusion);
  const bool baseline_meets = conclusion.baseline->meets_targets;
  if (!finalist.meets_targets || attempt.of_baseline.empty())
    return baseline_meets ? Verdict::no_saving : Verdict::targets_missed;
  if (!add_saving(conclusion, attempt)) {
    // An overloaded baseline has no J/token at this load, but the finalist is still the answer.
    const bool sound = std::ranges::all_of(attempt.of_finalist, [](const Trial* run) { return run->level->valid(); });
    if (!sound || std::ranges::all_of(attempt.of_baseline, &Trial::keeps_up)) return Verdict::not_valid;
    conclusion.saving.reset();
  }
  if (conclusion.saving && conclusion.saving->low > 0) return Verdict::saving;
  return baseline_meets ? Verdict::no_saving : Verdict::targets_met;
}

}  // namespace

const char* verdict_name(Verdict verdict) {
  return std::array{"saving", "no_saving", "targets_met", "targets_missed", "not_valid", "unfinished"}.at(
      static_cast<std::size_t>(verdict));
}

std::optional<double> Conclusion::limit_w_of(const Trial& trial) const {
  if (!trial.level) return std::nullopt;
  const std::optional<double> limit_w = space.limit_w(trial.candidate.limit);
  return limit_w ? limit_w : limit_in_force_w(recording::segment_for(info, trial.level->level));
}

Words Conclusion::serve_command() const {
  if (!recommends_a_change()) return {};
  Words command = space.applied(space.serve, finalist->candidate.variant);
  const bool demo = info.url.empty();
  if (demo && finalist->power_limit_w && !space.limits_w.empty())
    set_value(command, "--demo-power-limit", formatted("{:g}", *finalist->power_limit_w));
  return demo || finalist->candidate.variant != 0 ? command : Words();
}

Words Conclusion::limit_command() const {
  if (!recommends_a_change() || finalist->candidate.limit == space.found_limit || info.url.empty()) return {};
  Words uuids;
  for (const Device& device : info.devices) {
    if (is_metered_gpu(device)) uuids.push_back(device.uuid);
  }
  return {"sudo", "nvidia-smi", "-i", joined(uuids, ","), "-pl", formatted("{:g}", *finalist->power_limit_w)};
}

std::string Conclusion::summary() const {
  const std::string name = finalist ? space.name(finalist->candidate) : "";
  const std::string share = saving ? formatted("{:.1f} % (95 % interval {:.1f} to {:.1f})", 100 * saving->value,
                                               100 * saving->low, 100 * saving->high)
                                   : "";
  switch (verdict) {
    case Verdict::saving:
      return formatted("The best setting ({}) saves {} of the energy for each token, and {}.", name, share,
                       info.targets.any() ? "meets the targets" : "keeps up with the load");
    case Verdict::targets_met:
      return formatted("No saving found, but one setting ({}) meets the targets, which the baseline misses.", name);
    case Verdict::targets_missed:
      return "No saving found: no setting that was tried meets the targets at this load.";
    case Verdict::not_valid:
      return formatted("No saving is claimed for the finalist ({}), because a confirming run is not valid.", name);
    case Verdict::unfinished:
      return "The search is not finished, so no saving is claimed.";
    case Verdict::no_saving:
      break;
  }
  if (!finalist) return "No saving found: no trial beat the baseline within the targets.";
  if (!finalist->meets_targets)
    return formatted("No saving found: the finalist ({}) missed the targets when it was measured afresh.", name);
  return formatted("No saving found: measured afresh, the finalist ({}) saves {}.", name,
                   saving ? share : "an amount that these runs are too short to bound");
}

std::optional<Conclusion> conclude(const recording::Recording& recording) {
  const std::optional<Registration> registered = registration_of(recording.info());
  if (!registered) return std::nullopt;
  Conclusion conclusion{.space = registered->space,
                        .info = recording.info(),
                        .trials = read_trials(recording, registered->space),
                        .spent_s = seconds_spent(recording),
                        .deviations = analysis::run_deviations(recording),
                        .warnings = analysis::run_warnings(recording)};
  // A resume with a larger budget has put that right.
  if (conclusion.trials.size() > 1)
    std::erase_if(conclusion.warnings, [](const Warning& old) { return old.code == "budget_too_short"; });
  if (conclusion.info.simulated) conclusion.warnings.push_back(analysis::simulated_warning());
  if (!conclusion.info.targets.any())
    conclusion.warnings.push_back(
        {"no_targets", "Without --goodput, any latency passes so long as the server keeps up."});
  if (conclusion.trials.empty() || !conclusion.trials.front().level) return conclusion;
  conclusion.baseline = measured_in({&conclusion.trials.front()}, conclusion);
  if (!is_finished(conclusion.info, conclusion.trials)) return conclusion;

  const std::vector<Attempt> attempts = attempts_in(conclusion.space, conclusion.trials);
  if (attempts.empty() || attempts.back().of_finalist.empty()) {
    conclusion.verdict = conclusion.baseline->meets_targets ? Verdict::no_saving : Verdict::targets_missed;
  } else {
    conclusion.verdict = judge_attempt(conclusion, attempts.back());
  }
  if (conclusion.verdict == Verdict::saving && conclusion.baseline->j_per_token && conclusion.baseline->tokens_per_s)
    conclusion.yearly = yearly_of(conclusion);
  return conclusion;
}

}  // namespace tokwatt::tune
