#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>
#include <utility>

#include "analysis/diff.hpp"
#include "analysis/fingerprint.hpp"
#include "analysis/run.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/csv_flag.hpp"
#include "cli/output.hpp"
#include "cli/results.hpp"
#include "cli/source_options.hpp"
#include "cli/terms_options.hpp"
#include "report/checks.hpp"
#include "report/study_json.hpp"
#include "text/checks_text.hpp"
#include "text/study_text.hpp"

namespace tokwatt::cli {
namespace {

using analysis::Finding;

struct DiffOptions {
  std::vector<std::string> sides;
  std::vector<std::string> a;
  std::vector<std::string> b;
  std::string min_effect = "2%";
  std::string metrics = joined(analysis::DiffRules().metrics, ",");
  std::string fail_on;
  SpanOptions span;
  bool json = false;
  TermsOptions terms;
  GateOptions gate;
  SourceOptions reading;
};

std::vector<std::string> sources_in(const std::string& side) {
  return std::filesystem::exists(side) ? std::vector{side} : comma_separated(side);
}

using SeenRuns = std::vector<std::pair<std::string, analysis::Fingerprint>>;

/// A run that is there twice would pass for two that agree.
void add_unless_seen(SeenRuns& seen, const std::string& source, analysis::Fingerprint fingerprint) {
  for (const auto& [name, other] : seen) {
    if (!fingerprint.matches(other)) continue;
    throw InputError(
        formatted("{} and {} hold the same run, which is on one side twice. Each repeat must be a run of its own, not "
                  "a copy or an export.",
                  printable(name), printable(source)));
  }
  seen.emplace_back(source, std::move(fingerprint));
}

analysis::DiffSide read_side(const std::vector<std::string>& sources, const DiffOptions& options, SeenRuns& seen,
                             analysis::Disclosure& disclosure) {
  analysis::DiffSide side{.name = joined(sources, ", ")};
  std::set<std::string> labels;
  for (const std::string& source : sources) {
    const auto recording = options.terms.applied_to(options.reading.open(source));
    add_unless_seen(seen, source, analysis::fingerprint_of(*recording));
    analysis::RunResult run = analysis::analyze_recording(*recording, options.span.span());
    for (analysis::Deviation& deviation : run.deviations) deviation.message = source + ": " + deviation.message;
    std::erase_if(run.warnings, [](const Warning& warning) { return warning.code == "simulated"; });
    if (!options.gate.requirements.empty() && run.info.settings_in_force_json == "{}") {
      run.warnings.push_back(
          {"workload_unknown", "It records no settings, so only its load and mean lengths were compared."});
    }
    for (Warning& warning : run.warnings) warning.message = printable(source) + ": " + warning.message;
    disclosure.add({.simulated = run.info.simulated,
                    .valid = !run.levels.empty(),
                    .deviations = run.deviations,
                    .warnings = run.warnings});
    for (analysis::LevelResult& level : run.levels) {
      if (level.level.label == "probe") continue;
      labels.insert(level.level.label);
      side.add(std::move(level), run.info, static_cast<int>(&source - sources.data()));
    }
  }
  if (labels.size() > 1) {
    throw InputError(
        formatted("{} holds levels of several server settings, which are no repeats of each other. "
                  "`tokwatt study run` compares those.",
                  printable(side.name)));
  }
  return side;
}

/// Such a run agrees with itself, so it would hide a change.
void warn_of_shared_runs(const SeenRuns& in_a, const SeenRuns& in_b, analysis::Disclosure& disclosure) {
  for (const auto& [name, fingerprint] : in_a) {
    for (const auto& [other_name, other] : in_b) {
      if (!fingerprint.matches(other)) continue;
      disclosure.warnings.push_back({"run_on_both_sides", formatted("{} of side A and {} of side B hold the same run.",
                                                                    printable(name), printable(other_name))});
    }
  }
}

bool fails(const analysis::Diff& diff, const std::string& fail_on) {
  if (fail_on == "worse") return diff.any(Finding::worse);
  if (fail_on == "unproven") return diff.different() || diff.any(Finding::inconclusive) || diff.partial();
  return fail_on == "different" && diff.different();
}

/// Requirements take the place of the default, which would fail an improvement too.
analysis::Checks with_fail_on(analysis::Checks checks, const analysis::Diff& diff, std::string fail_on) {
  if (fail_on.empty()) fail_on = checks.empty() ? "different" : "never";
  if (fail_on == "never") return checks;
  const bool failed = fails(diff, fail_on);
  checks.push_back({.requirement = "--fail-on " + fail_on,
                    .decision = failed ? analysis::Decision::failed : analysis::Decision::passed,
                    .detail = failed ? formatted("A comparison is {}.", fail_on) : ""});
  return checks;
}

Exit run_diff(const DiffOptions& options) {
  const bool by_flags = options.sides.empty() && !options.a.empty() && !options.b.empty();
  if (!by_flags && (options.sides.size() != 2 || !options.a.empty() || !options.b.empty())) {
    throw InputError("diff takes two sides: `diff A B`, `diff A1,A2 B1,B2` or `diff --a A1 A2 --b B1 B2`.");
  }
  const analysis::DiffRules rules{fraction_for("--min-effect", options.min_effect, {0, 0.99}),
                                  comma_separated(options.metrics)};
  analysis::Disclosure of_runs;
  SeenRuns in_a;
  SeenRuns in_b;
  const analysis::DiffSide a = read_side(by_flags ? options.a : sources_in(options.sides[0]), options, in_a, of_runs);
  const analysis::DiffSide b = read_side(by_flags ? options.b : sources_in(options.sides[1]), options, in_b, of_runs);
  const GateOptions& gate = options.gate;
  if (!gate.requirements.empty()) warn_of_shared_runs(in_a, in_b, of_runs);
  if (of_runs.simulated) of_runs.warnings.push_back(analysis::simulated_warning());
  analysis::Diff diff = (gate.requirements.empty() ? analysis::diff : analysis::diff_of_any)(a, b, rules);
  diff.disclosure.add(of_runs);
  const analysis::Checks checks = analysis::check_diff(gate.requirements, a, b, diff.disclosure);
  if (options.json) {
    print_json(report::with_checks(report::diff_json(diff), checks), diff.disclosure.warnings);
  } else {
    print_text(gate.markdown ? report::diff_comment(diff, checks) : text::diff_text(diff) + text::checks_text(checks),
               diff.disclosure.warnings);
  }
  const analysis::Checks all = with_fail_on(checks, diff, options.fail_on);
  gate.save_junit(all, diff.disclosure.valid);
  if (!diff.disclosure.valid) return Exit::not_valid;
  return analysis::all_passed(all) ? Exit::done : Exit::different;
}

}  // namespace

void add_diff_command(Command& root) {
  const auto options = std::make_shared<DiffOptions>();
  Command command = root.subcommand("diff", "Is B's J/token or latency really different from A's?");
  command.option("sides", options->sides, "A and B: each a run or a capture, or several with commas between");
  command.option("--a", options->a, "A's runs, in place of the first word");
  command.option("--b", options->b, "B's runs, in place of the second");
  command.option("--min-effect", options->min_effect, "The smallest change that matters");
  command.option("--metrics", options->metrics,
                 "j_per_token, output_tokens_per_s, or the likes of ttft_p99_ms and e2e_mean_ms");
  command.choice("--fail-on", options->fail_on, {"different", "worse", "unproven", "never"},
                 "When to exit with status 4 (different; with --require, never)");
  options->span.add_to(command);
  command.flag("--json", options->json, "Print the comparison as JSON");
  add_csv_flag(command, options->json, {"comparisons"});
  options->terms.add_targets_to(command);
  options->gate.add_to(command);
  options->gate.overwrite.add_to(command);
  options->reading.add_to(command);
  command.action([options] {
    options->gate.prepare(GateOptions::Subject::two_sides);
    return run_diff(*options);
  });
}

}  // namespace tokwatt::cli
