#include <algorithm>
#include <cctype>
#include <ranges>

#include "analysis/caveats.hpp"
#include "analysis/conditions.hpp"
#include "base/format.hpp"
#include "report/cells.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

using analysis::Latency;
using analysis::LevelResult;

constexpr std::ptrdiff_t max_findings = 4;

bool misses_targets(const LevelResult& level) { return level.service.goodput && !level.service.goodput->met; }

/// Of the valid levels, the one that serves the most within the latency targets, or failing that, at all.
const LevelResult* busiest_valid_level(const std::vector<LevelResult>& levels) {
  const LevelResult* best = nullptr;
  const auto throughput = [](const LevelResult& level) {
    return level.embeddings ? level.service.requests_per_s : figure_cell(level.service.output_tokens_per_s).value;
  };
  const auto merit = [&](const LevelResult& level) { return std::pair(!misses_targets(level), throughput(level)); };
  for (const LevelResult& level : levels) {
    if (level.valid() && (best == nullptr || merit(level) > merit(*best))) best = &level;
  }
  return best;
}

Cell with_tail(const std::optional<Latency>& latency) {
  Cell median = number_cell(latency_cell(latency, &Latency::p50).value);
  if (latency) median.detail = formatted("p99 {} ms", rounded_text(latency->p99.value));
  return median;
}

std::vector<Headline> headlines(const LevelResult& level) {
  std::vector<Headline> figures;
  if (level.energy) {
    const auto add_energy = [&](const char* unit, Cell energy) {
      if (energy.low) energy.detail = "95 %: " + energy.detail;
      if (level.energy_is_as_it_happened()) {
        energy = number_cell(energy.value);
        energy.detail = "as it happened, with no interval";
      }
      figures.push_back({formatted("Energy at {}{}", analysis::level_name(level.level),
                                   level.energy->projection ? ", projected" : ""),
                         unit, energy});
    };
    if (level.embeddings) {
      add_energy("J/request", figure_cell(level.energy->published_per_request()));
      add_energy("J/input token", figure_cell(level.energy->published_per_input_token()));
    } else {
      add_energy("J/token", j_per_token_cell(level));
    }
    Cell power = number_cell(level.energy->mean_power_w);
    if (level.energy->idle_power_w) power.detail = formatted("{} W idle", rounded_text(*level.energy->idle_power_w));
    figures.push_back({"Mean power", "W", power});
  }
  Cell throughput = number_cell(level.embeddings ? level.service.input_tokens_per_s
                                                 : figure_cell(level.service.output_tokens_per_s).value);
  throughput.detail = rounded_text(static_cast<double>(level.service.requests.ok)) + " requests";
  figures.push_back({level.embeddings ? "Input" : "Output", "tok/s", throughput});
  if (level.embeddings) {
    figures.push_back({"Latency, median", "ms", with_tail(level.service.latency.e2e)});
    return figures;
  }
  figures.push_back({"First token, median", "ms", with_tail(level.service.latency.ttft)});
  figures.push_back({"Per token, median", "ms", with_tail(level.service.latency.tpot)});
  return figures;
}

std::string headline_note(const analysis::RunResult& result, const LevelResult& level) {
  std::string note = "These figures are for " + analysis::level_name(level.level);
  if (result.levels.size() > 1)
    note += level.embeddings ? ", the busiest valid level" : ", the valid level with the most output";
  if (result.levels.size() > 1 && level.service.goodput && !misses_targets(level))
    note += " that meets the latency targets";
  note += ".";
  if (!level.equilibrium) note += " The GPU may not have been fully warm.";
  if (!level.energy) return note + " No energy was measured.";
  const auto is_gpu = [](const Device& device) { return device.metered && device.kind == DeviceKind::gpu; };
  if (std::none_of(result.info.devices.begin(), result.info.devices.end(), is_gpu)) {
    return note + " Energy is the CPUs': no GPU was metered. " + analysis::sensor_caveat;
  }
  return note + " Energy is the GPUs' alone. " + analysis::sensor_caveat;
}

std::string tally(const analysis::RunResult& result, std::ptrdiff_t valid) {
  const auto levels = std::ssize(result.levels);
  if (levels == 0) return "No level was measured";
  const std::string unbegun = result.whole
                                  ? ""
                                  : formatted(", and {} of the {} planned never began",
                                              *result.info.planned_levels - levels, *result.info.planned_levels);
  if (levels == 1)
    return (valid == 1 ? "The level met every condition checked" : "The level failed a condition") + unbegun;
  if (valid == levels)
    return formatted("{} levels met every condition checked{}", levels == 2 ? "Both" : formatted("All {}", levels),
                     unbegun);
  return formatted("{} of {} levels failed a condition{}", levels - valid, levels, unbegun);
}

/// A condition's detail is a clause.
std::string sentence(std::string clause) {
  if (clause.empty()) return clause;
  clause.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(clause.front())));
  return clause.ends_with('.') ? clause : clause + ".";
}

/// Why the run stopped early, which may be between levels, where no level's condition says so.
std::optional<Finding> early_stop(const analysis::RunResult& result) {
  const bool cut = std::ranges::any_of(result.levels, [](const LevelResult& one) { return cut_short(one.level); });
  if (result.whole && !cut && !result.levels.empty()) return std::nullopt;
  const std::string remedy = "Run the same command with --resume to measure the rest.";
  for (const analysis::Deviation& last : result.deviations | std::views::reverse) {
    if (last.code == "resumed") break;
    if (last.code == "run_error")
      return Finding{"An error stopped the run", sentence(printable(last.message, 1000)), remedy};
    if (last.code == "interrupted")
      return Finding{"The run was interrupted", result.levels.empty() ? "No traffic had been sent yet." : "", remedy};
  }
  return result.whole ? std::nullopt : std::optional(Finding{"The run ended before its last level", "", remedy});
}

Finding missed_targets(const LevelResult& level, const Targets& targets) {
  return {analysis::level_name(level.level) + ": latency targets missed",
          formatted("{:.1f} % of requests met them, and {:g} % must.", 100 * level.service.goodput->attainment,
                    100 * targets.attainment),
          "Lower the load, or relax the targets."};
}

}  // namespace

Verdict unless_invalid(Verdict verdict, const analysis::Disclosure& disclosure) {
  if (disclosure.valid) return verdict;
  verdict.tone = Tone::bad;
  verdict.word = "Not valid";
  verdict.findings.push_back({"Do not adopt these figures", "A cell that they rely on failed a condition.",
                              "The deviations, further down, say which and why."});
  return verdict;
}

Verdict run_verdict(const ReportedRun& run, bool named) {
  const std::vector<LevelResult>& levels = run.result.levels;
  const auto valid = std::count_if(levels.begin(), levels.end(), [](const LevelResult& one) { return one.valid(); });
  Verdict verdict{.tone = Tone::good, .word = "Valid", .title = tally(run.result, valid)};
  if (!run.result.valid()) {
    verdict.tone = valid > 0 ? Tone::warn : Tone::bad;
    verdict.word = valid > 0 ? "Partly valid" : "Not valid";
  }
  if (named) verdict.title = run.name + " · " + verdict.title;
  if (const auto stop = early_stop(run.result)) verdict.findings.push_back(*stop);
  if (const LevelResult* best = busiest_valid_level(levels)) {
    verdict.figures = headlines(*best);
    verdict.note = headline_note(run.result, *best);
    if (misses_targets(*best)) {
      verdict.tone = Tone::warn;
      verdict.title += ", but no valid level met the latency targets";
      verdict.findings.push_back(missed_targets(*best, run.result.info.targets));
    }
  } else if (!levels.empty()) {
    verdict.note = "The figures below are for finding the cause, not for publishing.";
  }
  if (run.result.highest_rate) {
    verdict.note = formatted("The search's highest sustained rate was {:g} {}. {}", *run.result.highest_rate,
                             analysis::rate_unit(run.result.search.front().level.traffic), verdict.note);
  }
  for (const LevelResult& level : levels) {
    for (const analysis::Condition& condition : level.conditions) {
      if (condition.met) continue;
      verdict.findings.push_back(
          {formatted("{}: {}", analysis::level_name(level.level), analysis::failure_name(condition.name)),
           sentence(condition.detail), condition.remedy});
    }
  }
  if (const auto more = std::ssize(verdict.findings) - max_findings; more > 1) {
    verdict.findings.resize(max_findings);
    verdict.findings.push_back({formatted("{} more", more), "They are under Conditions."});
  }
  return verdict;
}

}  // namespace tokwatt::report
